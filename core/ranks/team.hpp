// The processes of one `mpirun`, as one of them sees it.
#pragma once

#include <functional>
#include <span>

#include "base/error.hpp"
#include "plan/ranks.hpp"
#include "ranks/mpi/transport.h"

namespace kp::host {

/// Thrown on every rank at once. One of them has the error, to report it.
struct TeamStopped {
  std::optional<Error> error;
};

class Team {
public:
  /// Loads and starts MPI, which a process can do only once.
  Team();

  Ranks ranks() const { return {transport_->rank, transport_->ranks}; }
  Ranks ranks_on_machine() const {
    return {transport_->rank_on_machine, transport_->ranks_on_machine};
  }
  bool is_first() const { return transport_->rank == 0; }
  bool takes_device_pointers() const { return transport_->takes_device_pointers() != 0; }
  bool shares_gpus() const { return shares_gpus_; }
  static std::string machine_name();
  /// Such as "rank 3 on node17".
  std::string name() const;
  /// The error, as this rank's alone.
  Error blamed(const Error& error) const;

  /// The bytes are in use until wait() returns.
  void post(int peer, bool is_outgoing, std::span<std::byte> bytes);
  void wait() { transport_->wait(); }

  // Every rank must call these, in the same order.

  using Joiner = std::function<void(std::span<std::byte> into, std::span<const std::byte> later)>;
  /// Joins the ranks' bytes in a tree that their number fixes, into those of the first. A rank
  /// that `has_any` false has bytes that change nothing, and does not send them.
  void reduce(std::span<std::byte> bytes, bool has_any, const Joiner& join);
  void broadcast(std::span<std::byte> bytes);
  bool holds_on_all(bool own) { return least(own ? 1 : 0) == 1; }
  /// Each rank says whether its own GPU serves others too.
  void agree_on_gpus(bool is_shared) { shares_gpus_ = !holds_on_all(!is_shared); }
  /// The first rank's.
  std::string broadcast(std::string text);
  /// Each rank's on the first, and nothing on the others.
  std::vector<std::string> gather(std::string text);
  /// `work` must not talk to other ranks. If it throws on any, all throw TeamStopped.
  void together(const std::function<void()>& work);
  /// Until the team has finished, since other ranks may be reading it.
  void keep(std::shared_ptr<void> memory) { kept_.push_back(std::move(memory)); }
  void finish() { transport_->finish(); }

  /// Ends every rank.
  [[noreturn]] void abort(Exit exit);

private:
  Int64 least(Int64 value);
  void pass(int peer, bool is_outgoing, std::span<std::byte> bytes);

  const kp_transport* transport_;
  bool shares_gpus_ = false;
  std::vector<std::byte> later_;
  std::vector<std::shared_ptr<void>> kept_;
};

// With no team, the process stands for all.
bool holds_on_all(Team* team, bool own);
void together(Team* team, const std::function<void()>& work);

}  // namespace kp::host
