// Runs a plan's Transfer actions.
#pragma once

#include "execute/storage.hpp"
#include "ranks/peer_route.hpp"

namespace kp::host {

class Courier {
public:
  Courier(const Plan& plan, Device& device, const Storage& storage, Team& team, Notes notes);

  void perform(const Transfer& transfer);

private:
  bool goes_by_peer_route(const Transfer::Message& message) const {
    return sent_->is_exchange && peers_->serves(message.peer);
  }
  std::byte* address(const Transfer::Spot& spot) const;
  void pack(const Transfer& transfer);
  void unpack(const Transfer& transfer);
  void post();

  const Plan& plan_;
  Device& device_;
  const Storage& storage_;
  Team& team_;
  Notes notes_;
  Memory buffer_;
  std::optional<PeerRoute> peers_;  ///< made by the first exchange, which all ranks come to
  const Transfer* sent_ = nullptr;
  bool is_posted_ = false;
  Mark packed_;
};

}  // namespace kp::host
