#include "ranks/courier.hpp"

namespace kp::host {

Courier::Courier(const Plan& plan, Device& device, const Storage& storage, Team& team, Notes notes)
    : plan_(plan), device_(device), storage_(storage), team_(team), notes_(std::move(notes)) {
  const std::size_t bytes = std::max(message_buffer_bytes(plan), alignment);
  const bool is_direct = !device.shares_host_memory() && team.takes_device_pointers();
  buffer_ = is_direct ? device.allocate(bytes) : device.allocate_mapped(bytes);
}

std::byte* Courier::address(const Transfer::Spot& spot) const {
  return (spot.value ? static_cast<std::byte*>(storage_.data(*spot.value)) : buffer_.get()) +
         spot.offset;
}

// What several ranks want is packed once for each way that it goes.
void Courier::pack(const Transfer& transfer) {
  std::byte* const outbox = transfer.is_exchange ? peers_->next_outbox() : nullptr;
  std::set<std::pair<std::size_t, bool>> ways;
  for (const Transfer::Message& message : transfer.messages) {
    if (message.is_outgoing) ways.emplace(message.offset, goes_by_peer_route(message));
  }
  std::vector<CopiedPiece> on_device;
  for (const auto& [from, to, bytes] : transfer.pieces) {
    const std::byte* const source = from ? address(*from) : nullptr;
    if (to.value) {
      on_device.push_back({address(to), source, bytes});
      continue;
    }
    if (ways.contains({to.offset, true})) on_device.push_back({outbox + to.offset, source, bytes});
    if (ways.contains({to.offset, false})) device_.copy(address(to), source, bytes);
  }
  device_.copy_pieces(on_device);
}

void Courier::unpack(const Transfer& transfer) {
  std::vector<CopiedPiece> on_device;
  for (const auto& [from, to, bytes] : transfer.pieces) {
    const std::byte* const at_peer = sent_->is_exchange ? peers_->arrived(from->offset) : nullptr;
    if (at_peer != nullptr) {
      on_device.push_back({address(to), at_peer, bytes});
    } else {
      device_.copy(address(to), address(*from), bytes);
    }
  }
  device_.copy_pieces(on_device);
}

void Courier::post() {
  device_.wait_for(packed_);
  if (sent_->is_exchange) peers_->post(*sent_);
  for (const Transfer::Message& message : sent_->messages) {
    if (!goes_by_peer_route(message))
      team_.post(message.peer, message.is_outgoing,
                 {buffer_.get() + message.offset, message.bytes});
  }
  is_posted_ = true;
}

// A GPU is given the rank's own work before the host turns to the messages, so the two overlap.
// One buffer serves every transfer: the device has emptied it by the time that it has packed it.
void Courier::perform(const Transfer& transfer) {
  if (transfer.phase == Transfer::Phase::receive) {
    if (!is_posted_) post();
    team_.wait();
    return unpack(transfer);
  }
  if (transfer.phase == Transfer::Phase::local) return pack(transfer);
  if (transfer.is_exchange && !peers_) peers_.emplace(plan_, device_, team_, notes_);
  sent_ = &transfer;
  is_posted_ = false;
  pack(transfer);
  packed_ = device_.mark();
  if (device_.shares_host_memory()) post();
}

}  // namespace kp::host
