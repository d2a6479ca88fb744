// Elements as files store them, and their conversion to a dtype.
#pragma once

#include <kernelpipe/tensor.hpp>
#include <span>

namespace kp::host {

struct StoredType {
  /// The first four have NumPy's letters.
  enum class Kind : char { boolean = 'b', integer = 'i', natural = 'u', real = 'f', bfloat = 'B' };

  Kind kind = Kind::real;
  std::size_t bytes = 4;
  bool big_endian = false;

  bool operator==(const StoredType&) const = default;
};

StoredType stored_as(DType dtype);
bool is_supported(StoredType type);

/// The dtype that a file of this type has unless the user names one.
DType widened(StoredType type);

/// An element that an integer dtype cannot hold.
struct Inexact {
  std::size_t index;
  std::string value;
};

/// Converts the elements in `stored`, which it may overwrite, up to the first inexact one.
std::optional<Inexact> convert(std::span<std::byte> stored, StoredType type, std::byte* converted,
                               DType dtype);

}  // namespace kp::host
