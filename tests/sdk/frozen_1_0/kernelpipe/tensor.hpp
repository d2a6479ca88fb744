// Shapes, tensor types, and views of memory that somebody else owns.
#pragma once

#include <cmath>
#include <kernelpipe/dtype.hpp>
#include <string>
#include <vector>

namespace kp {

using Shape = std::vector<Int64>;

inline Int64 element_count(const Shape& shape) {
  Int64 count = 1;
  for (const Int64 extent : shape) count *= extent;
  return count;
}

inline std::string to_string(const Shape& shape) {
  std::string text;
  for (const Int64 extent : shape) text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return "[" + text + "]";
}

struct TensorType {
  DType dtype = DType::float32;
  Shape shape{};

  int rank() const { return static_cast<int>(shape.size()); }
  Int64 size() const { return element_count(shape); }
  std::size_t bytes() const { return static_cast<std::size_t>(size()) * size_of(dtype); }
  bool operator==(const TensorType&) const = default;
};

inline std::string to_string(const TensorType& type) {
  return to_string(type.dtype) + to_string(type.shape);
}

/// A dense row-major tensor.
struct Tensor : TensorType {
  void* data = nullptr;
  bool mapped = false;  ///< in pinned host memory that a GPU reads over the bus

  template <class T>
  T* as() const {
    return static_cast<T*>(data);
  }
};

// Not inlined: there are many calls, and none is hot.
[[gnu::noinline]] inline Tensor from_dlpack(const DLTensor& tensor) {
  return {{from_dlpack(tensor.dtype).value_or(DType::float32),
           Shape(tensor.shape, tensor.shape + tensor.ndim)},
          tensor.data,
          tensor.device.device_type == kDLCUDAHost};
}

/// The largest finite magnitude in a host tensor: what tolerances scale by.
inline double largest_magnitude(const Tensor& tensor) {
  return visit(tensor.dtype, [&]<class T>(T) {
    double largest = 0;
    for (Int64 i = 0, size = tensor.size(); i < size; ++i) {
      const double magnitude = std::abs(cast<double>(tensor.as<T>()[i]));
      if (magnitude > largest && std::isfinite(magnitude)) largest = magnitude;
    }
    return largest;
  });
}

}  // namespace kp
