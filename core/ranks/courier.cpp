#include "ranks/courier.hpp"

namespace kp::host {

Courier::Courier(const Plan& plan, Device& device, const Storage& storage, Team& team)
    : plan_(plan), device_(device), storage_(storage), team_(team) {
  const std::size_t bytes = std::max(message_buffer_bytes(plan), alignment);
  const bool is_direct = !device.shares_host_memory() && team.takes_device_pointers();
  buffer_ = is_direct ? device.allocate(bytes) : device.allocate_mapped(bytes);
}

std::byte* Courier::address(const Transfer::Spot& spot) const {
  return (spot.value ? static_cast<std::byte*>(storage_.data(*spot.value)) : buffer_.get()) +
         spot.offset;
}

void Courier::copy(const Transfer& transfer) {
  for (const auto& [from, to, bytes] : transfer.pieces)
    from ? device_.copy(address(to), address(*from), bytes) : device_.fill(address(to), 0, bytes);
}

void Courier::post() {
  device_.wait_for(packed_);
  for (const auto& [peer, is_outgoing, offset, bytes] : std::exchange(unposted_, nullptr)->messages)
    team_.post(peer, is_outgoing, {buffer_.get() + offset, bytes});
}

// A GPU is given the rank's own work before the host turns to the messages, so the two overlap.
// One buffer serves every transfer: the device has emptied it by the time that it has packed it.
void Courier::perform(const Transfer& transfer) {
  if (transfer.phase == Transfer::Phase::receive) {
    if (unposted_ != nullptr) post();
    team_.wait();
  }
  copy(transfer);
  if (transfer.phase != Transfer::Phase::send) return;
  unposted_ = &transfer;
  packed_ = device_.mark();
  if (device_.shares_host_memory()) post();
}

}  // namespace kp::host
