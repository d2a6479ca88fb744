#include "ranks/courier.hpp"

#include <kernelpipe/arithmetic.hpp>
#include <kernelpipe/rounding.hpp>

namespace kp::host {
namespace {

template <class Total>
Total joined_by(Join join, Total a, Total b) {
  if (join == Join::sum) return arithmetic::add(a, b);
  return join == Join::min ? arithmetic::minimum(a, b) : arithmetic::maximum(a, b);
}

// As the operations convert: a float goes toward zero, and saturates.
template <class T, class Total>
T narrowed(Total total) {
  if constexpr (is_integer<T> && !is_integer<Total>) {
    using Limits = std::numeric_limits<T>;
    return std::isnan(total)
               ? 0
               : static_cast<T>(std::clamp<long double>(total, Limits::min(), Limits::max()));
  } else {
    return round_to<T>(total);
  }
}

// Parts are joined in 64 bits, first this rank's and then the ranks'.
template <class Total>
void total_into(const Tensor& result, const std::vector<HostTensor>& parts, const Combine& combine,
                Team& team) {
  std::vector<Total> totals(result.size());
  for (const Tensor& part : parts) {
    visit(part.dtype, [&]<class T>(T) {
      for (std::size_t i = 0; i < totals.size(); ++i) {
        const auto term = cast<Total>(part.as<T>()[i]);
        totals[i] = &part == &parts.front() ? term : joined_by(combine.join, totals[i], term);
      }
    });
  }
  team.all_reduce(std::as_writable_bytes(std::span(totals)),
                  [&](auto, std::span<const std::byte> later) {
                    const auto* terms = reinterpret_cast<const Total*>(later.data());
                    for (std::size_t i = 0; i < totals.size(); ++i)
                      totals[i] = joined_by(combine.join, totals[i], terms[i]);
                  });
  visit(result.dtype, [&]<class T>(T) {
    for (std::size_t i = 0; i < totals.size(); ++i) {
      if constexpr (!is_integer<Total>) totals[i] /= combine.divisor;
      result.as<T>()[i] = narrowed<T>(totals[i]);
    }
  });
}

void overlay(std::span<std::byte> into, std::span<const std::byte> part) {
  for (std::size_t i = 0; i < into.size(); ++i) into[i] |= part[i];
}

void overlay_into(const Tensor& result, const std::vector<HostTensor>& parts, Team& team) {
  const std::span bytes(result.as<std::byte>(), result.bytes());
  std::ranges::fill(bytes, std::byte{0});
  for (const Tensor& part : parts) overlay(bytes, {part.as<std::byte>(), part.bytes()});
  team.all_reduce(bytes, overlay);
}

}  // namespace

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

void Courier::perform(const Combine& combine) {
  std::vector<HostTensor> parts;
  parts.reserve(combine.parts.size());
  for (const ValueId part : combine.parts)
    parts.push_back(device_.download(plan_.values[part].type, storage_.data(part)));
  const HostTensor result(plan_.values[combine.to].type);
  if (combine.join == Join::one) {
    overlay_into(result, parts, team_);
  } else if (is_float(combine.part_dtype)) {
    total_into<double>(result, parts, combine, team_);
  } else {
    total_into<Int64>(result, parts, combine, team_);
  }
  device_.copy(storage_.data(combine.to), result.data, result.bytes());
  device_.synchronize();
}

}  // namespace kp::host
