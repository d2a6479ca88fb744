// Gets a table from the host into the workspace, as the arguments of a kernel. Unlike a copy from
// pageable memory, that can be recorded into any graph.
#pragma once

#include <kernelpipe/cuda.hpp>

#include "window.hpp"

namespace stencil::general {
namespace {

template <class Entry>
struct Parcel {
  static constexpr int capacity = 3072 / sizeof(Entry);
  Entry entries[capacity];
};

template <class Entry>
__global__ void unpack(const Parcel<Entry> parcel, int count, Entry* table) {
  for (int i = static_cast<int>(threadIdx.x); i < count; i += static_cast<int>(blockDim.x)) {
    table[i] = parcel.entries[i];
  }
}

template <class Entry>
void upload(const kp::Call& call, const std::vector<Entry>& entries, Entry* table) {
  for (std::size_t first = 0; first < entries.size(); first += Parcel<Entry>::capacity) {
    Parcel<Entry> parcel{};
    const auto count = std::min<std::size_t>(Parcel<Entry>::capacity, entries.size() - first);
    std::copy_n(&entries[first], count, parcel.entries);
    kp::launch(call, unpack<Entry>, {1, 32}, parcel, static_cast<int>(count), table + first);
  }
}

/// Tables follow the spare grid in the workspace.
inline std::size_t tables_offset(const Window& window) {
  return kp::round_up(static_cast<Int64>(spare_grid_bytes(window, window.iterations)), 16);
}

}  // namespace
}  // namespace stencil::general
