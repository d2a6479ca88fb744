#include "base/host_tensor.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.hpp"
#include "base/text.hpp"

namespace kp::host {

Memory allocate_host(std::size_t bytes) {
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  const bool large = bytes >= 2 * huge_page;
  void* memory = nullptr;
  if (posix_memalign(&memory, large ? huge_page : alignment, std::max(bytes, alignment)) != 0) {
    fail(fmt::format("out of host memory: cannot allocate {}",
                     format_bytes(static_cast<double>(bytes))));
  }
  if (large) madvise(memory, bytes, MADV_HUGEPAGE);  // far fewer faults on first touch
  return {static_cast<std::byte*>(memory), [](std::byte* owned) { std::free(owned); }};
}

double value_at(const Tensor& tensor, Int64 index) {
  return visit(tensor.dtype, [&]<class T>(T) { return cast<double>(tensor.as<T>()[index]); });
}

std::string format_element(const Tensor& tensor, Int64 index) {
  return visit(tensor.dtype, [&]<class T>(T) {
    using Shown = std::conditional_t<is_16_bit<T>, float, T>;
    return fmt::to_string(cast<Shown>(tensor.as<T>()[index]));
  });
}

bool is_addressable(const Shape& shape) {
  Int64 room = Int64{1} << 56U;
  for (const Int64 extent : shape) {
    if (extent < 0 || extent > room) return false;
    room /= std::max<Int64>(extent, 1);
  }
  return true;
}

}  // namespace kp::host
