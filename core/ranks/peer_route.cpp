#include "ranks/peer_route.hpp"

#include <utility>

namespace kp::host {
namespace {

// Every rank's, on every rank.
std::vector<std::string> from_each(Team& team, const std::string& own) {
  constexpr std::size_t width = 512;
  std::string all;
  for (std::string& text : team.gather(own)) all += text.append(width - text.size(), '\0');
  all = team.broadcast(all);
  std::vector<std::string> each;
  for (std::size_t start = 0; start < all.size(); start += width)
    each.push_back(all.substr(start, width));
  return each;
}

}  // namespace

PeerRoute::PeerRoute(const Plan& plan, Device& device, Team& team, const Notes& notes)
    : team_(team) {
  std::set<int> neighbours;
  for (const Transfer* transfer : transfers_in(plan.actions)) {
    for (const Transfer::Message& message : transfer->messages) {
      if (!transfer->is_exchange) break;
      neighbours.insert(message.peer);
      outbox_bytes_ = std::max<std::size_t>(
          outbox_bytes_, round_up(static_cast<Int64>(message.offset + message.bytes), alignment));
    }
  }
  const bool is_wanted =
      !device.shares_host_memory() && std::getenv("KERNELPIPE_NO_PEER_COPIES") == nullptr;
  if (!team.holds_on_all(is_wanted)) return;

  std::string handle;
  if (!neighbours.empty() && team.ranks_on_machine().count > 1) {
    const Memory own = device.allocate(2 * outbox_bytes_);
    team.keep(own);
    own_outboxes_ = own.get();
    handle = device.share(own);
  }
  const std::string machine = Team::machine_name() + '\0';
  const std::vector<std::string> addresses = from_each(team, machine + handle);
  bool reaches_all = true;
  for (const int peer : neighbours) {
    if (own_outboxes_ == nullptr || !addresses[peer].starts_with(machine)) continue;
    outboxes_[peer] = device.open_shared(addresses[peer].substr(machine.size()));
    reaches_all = reaches_all && outboxes_[peer] != nullptr;
  }
  if (team.holds_on_all(reaches_all)) return;
  outboxes_.clear();
  notes("the GPUs of a machine cannot read each other's memory, so all edges pass through MPI");
}

std::byte* PeerRoute::next_outbox() {
  turn_ = 1 - turn_;
  return own_outboxes_ + turn_ * outbox_bytes_;
}

// The device has read the last exchange by the time that it has packed this one. The receipts say
// so, and free that outbox for the next.
void PeerRoute::post(const Transfer& exchange) {
  posted_receipts_.assign(receipts_.size(), {});
  std::byte* word = posted_receipts_.data();
  for (const auto& [peer, is_outgoing] : std::exchange(receipts_, {}))
    team_.post(peer, is_outgoing, {word++, 1});
  received_.clear();
  for (const auto& [peer, is_outgoing, offset, bytes] : exchange.messages) {
    if (!serves(peer)) continue;
    std::size_t& place = is_outgoing ? sent_[offset] = turn_ * outbox_bytes_ + offset
                                     : (received_[offset] = {peer, 0}).place;
    team_.post(peer, is_outgoing, std::as_writable_bytes(std::span(&place, 1)));
    receipts_.emplace(peer, !is_outgoing);
  }
}

const std::byte* PeerRoute::arrived(std::size_t offset) const {
  const auto found = received_.find(offset);
  if (found == received_.end()) return nullptr;
  return outboxes_.at(found->second.peer).get() + found->second.place;
}

}  // namespace kp::host
