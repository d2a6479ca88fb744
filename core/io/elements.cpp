#include "io/elements.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <kernelpipe/rounding.hpp>
#include <limits>

namespace kp::host {
namespace {

using Kind = StoredType::Kind;

// Every conversion goes through a run of Int64 or double, small enough to stay in the L1 cache.
constexpr std::size_t run_length = 1024;

template <class Stored, class Wide>
void widen(const std::byte* stored, std::span<Wide> run) {
  for (std::size_t i = 0; i < run.size(); ++i) {
    Stored element;
    std::memcpy(&element, stored + i * sizeof element, sizeof element);
    if constexpr (std::is_class_v<Stored>) {
      run[i] = cast<Wide>(element);
    } else {
      run[i] = static_cast<Wide>(element);  // NOLINT(bugprone-signed-char-misuse): int8
    }
  }
}

void widen(const std::byte* stored, StoredType type, std::span<double> run) {
  if (type.kind == Kind::natural) return widen<std::uint64_t>(stored, run);
  if (type.kind == Kind::bfloat) return widen<BFloat16>(stored, run);
  if (type.bytes == 2) return widen<Half>(stored, run);
  return type.bytes == 4 ? widen<float>(stored, run) : widen<double>(stored, run);
}

void widen(const std::byte* stored, StoredType type, std::span<Int64> run) {
  const bool is_signed = type.kind == Kind::integer;
  switch (type.bytes) {
    case 1: is_signed ? widen<std::int8_t>(stored, run) : widen<std::uint8_t>(stored, run); break;
    case 2: is_signed ? widen<std::int16_t>(stored, run) : widen<std::uint16_t>(stored, run); break;
    case 4: is_signed ? widen<std::int32_t>(stored, run) : widen<std::uint32_t>(stored, run); break;
    default: widen<Int64>(stored, run);
  }
  if (type.kind != Kind::boolean) return;
  for (Int64& value : run) value = value != 0 ? 1 : 0;
}

template <class T, class Wide>
bool holds(Wide value) {
  constexpr auto least = static_cast<Wide>(std::numeric_limits<T>::min());
  if constexpr (std::is_integral_v<Wide>) {
    return value == static_cast<T>(value);
  } else {
    return value >= least && value < -least && value == static_cast<Wide>(static_cast<T>(value));
  }
}

// Returns how many elements it converted.
template <class T, class Wide>
std::size_t narrow(std::span<const Wide> run, T* converted) {
  for (std::size_t i = 0; i < run.size(); ++i) {
    if constexpr (is_integer<T>) {
      if (!holds<T>(run[i])) return i;
    }
    converted[i] = round_to<T>(run[i]);
  }
  return run.size();
}

template <class Wide>
std::optional<Inexact> convert_through(std::span<const std::byte> stored, StoredType type,
                                       std::byte* converted, DType dtype) {
  std::array<Wide, run_length> buffer;
  const std::size_t count = stored.size() / type.bytes;
  for (std::size_t done = 0; done < count; done += run_length) {
    const std::span<Wide> run(buffer.data(), std::min(run_length, count - done));
    widen(stored.data() + done * type.bytes, type, run);
    if (std::is_integral_v<Wide> && type.kind == Kind::natural && type.bytes == 8) {
      const auto wrapped = std::ranges::find_if(run, [](Wide value) { return value < 0; });
      if (wrapped != run.end()) {
        return Inexact{done + (wrapped - run.begin()),
                       fmt::to_string(bits_as<std::uint64_t>(*wrapped))};
      }
    }
    const std::size_t exact = visit(dtype, [&]<class T>(T) {
      return narrow<T, Wide>(run, reinterpret_cast<T*>(converted) + done);
    });
    if (exact < run.size()) return Inexact{done + exact, fmt::to_string(run[exact])};
  }
  return std::nullopt;
}

}  // namespace

StoredType stored_as(DType dtype) {
  if (dtype == DType::bfloat16) return {Kind::bfloat, 2};
  return {is_float(dtype) ? Kind::real : Kind::integer, size_of(dtype)};
}

bool is_supported(StoredType type) {
  const bool several_bytes = type.bytes == 2 || type.bytes == 4 || type.bytes == 8;
  switch (type.kind) {
    case Kind::boolean: return type.bytes == 1;
    case Kind::integer:
    case Kind::natural: return type.bytes == 1 || several_bytes;
    case Kind::real: return several_bytes;
    case Kind::bfloat: return type.bytes == 2;
  }
  return false;
}

DType widened(StoredType type) {
  for (const DType dtype : all_dtypes) {
    if (stored_as(dtype) == StoredType{type.kind, type.bytes}) return dtype;
  }
  return type.bytes < 4 ? DType::int32 : DType::int64;
}

std::optional<Inexact> convert(std::span<std::byte> stored, StoredType type, std::byte* converted,
                               DType dtype) {
  if (type.big_endian) {
    for (auto element = stored.begin(); element != stored.end(); element += type.bytes) {
      std::reverse(element, element + type.bytes);
    }
    type.big_endian = false;
  }
  if (type == stored_as(dtype)) {
    std::ranges::copy(stored, converted);
    return std::nullopt;
  }
  const bool beyond_int64 = type.kind == Kind::natural && type.bytes == 8 && is_float(dtype);
  return is_float(widened(type)) || beyond_int64
             ? convert_through<double>(stored, type, converted, dtype)
             : convert_through<Int64>(stored, type, converted, dtype);
}

}  // namespace kp::host
