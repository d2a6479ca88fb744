// The six dtypes, and the step from a run-time dtype to a C++ type.
#pragma once

#include <dlpack/dlpack.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <kernelpipe/scalar.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace kp {

enum class DType : std::uint8_t { float32, float64, float16, bfloat16, int32, int64 };

inline constexpr std::array all_dtypes{DType::float32,  DType::float64, DType::float16,
                                       DType::bfloat16, DType::int32,   DType::int64};

namespace detail {
struct DTypeFacts {
  const char* name;
  DLDataType dlpack;
  double roundoff;
};

inline constexpr std::array<DTypeFacts, 6> dtype_facts{{
    {"float32", {kDLFloat, 32, 1}, 0x1p-24},
    {"float64", {kDLFloat, 64, 1}, 0x1p-53},
    {"float16", {kDLFloat, 16, 1}, 0x1p-11},
    {"bfloat16", {kDLBfloat, 16, 1}, 0x1p-8},
    {"int32", {kDLInt, 32, 1}, 0},
    {"int64", {kDLInt, 64, 1}, 0},
}};

constexpr const DTypeFacts& facts(DType dtype) {
  return dtype_facts[static_cast<std::size_t>(dtype)];
}
}  // namespace detail

inline std::string to_string(DType dtype) { return detail::facts(dtype).name; }
constexpr DLDataType to_dlpack(DType dtype) { return detail::facts(dtype).dlpack; }
constexpr std::size_t size_of(DType dtype) { return to_dlpack(dtype).bits / 8U; }
constexpr bool is_float(DType dtype) { return to_dlpack(dtype).code != kDLInt; }

/// The largest relative error of one rounding; 0 for integers.
constexpr double roundoff(DType dtype) { return detail::facts(dtype).roundoff; }

constexpr std::optional<DType> from_dlpack(DLDataType type) {
  for (const DType dtype : all_dtypes) {
    const DLDataType known = to_dlpack(dtype);
    if (known.code == type.code && known.bits == type.bits && type.lanes == 1) return dtype;
  }
  return std::nullopt;
}

constexpr std::optional<DType> dtype_named(std::string_view name) {
  for (const DType dtype : all_dtypes) {
    if (name == detail::facts(dtype).name) return dtype;
  }
  return std::nullopt;
}

/// Calls `visitor` with a value of the dtype's C++ type: `visit(dtype, [&]<class T>(T) {...})`.
template <class Visitor>
decltype(auto) visit(DType dtype, Visitor&& visitor) {
  switch (dtype) {
    case DType::float64: return visitor(double{});
    case DType::float16: return visitor(Half{});
    case DType::bfloat16: return visitor(BFloat16{});
    case DType::int32: return visitor(Int32{});
    case DType::int64: return visitor(Int64{});
    default: return visitor(float{});
  }
}

}  // namespace kp
