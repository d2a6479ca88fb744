// Between the GPUs of one machine, an exchange needs no MPI for its bytes. The sender leaves them
// in an outbox in its GPU's memory and says where, and the receiver's GPU reads them there.
#pragma once

#include <map>
#include <set>

#include "device/device.hpp"
#include "plan/plan.hpp"
#include "ranks/team.hpp"

namespace kp::host {

class PeerRoute {
public:
  /// Every rank must call this. If any cannot reach a neighbour on its machine, none takes this
  /// route.
  PeerRoute(const Plan& plan, Device& device, Team& team, const Notes& notes);

  bool serves(int peer) const { return outboxes_.contains(peer); }

  /// Starts an exchange, and gives the outbox for it.
  std::byte* next_outbox();
  /// Posts a word for each message to or from a peer, once the device has filled the outbox.
  void post(const Transfer& exchange);
  /// Where an incoming message lies once the team has waited; null if it came another way.
  const std::byte* arrived(std::size_t offset) const;

private:
  struct Notice {
    int peer;
    std::size_t place;  ///< in the sender's outboxes
  };

  Team& team_;
  // Two take turns, for a peer may still be reading the last one.
  std::size_t outbox_bytes_ = 0;
  std::byte* own_outboxes_ = nullptr;
  std::size_t turn_ = 0;
  std::map<int, Memory> outboxes_;

  std::map<std::size_t, std::size_t> sent_;  ///< places, by the offsets of their messages
  std::map<std::size_t, Notice> received_;
  std::set<std::pair<int, bool>> receipts_;  ///< the peer, and whether it is ours to send
  std::vector<std::byte> posted_receipts_;
};

}  // namespace kp::host
