// Tensors that own their host memory.
#pragma once

#include <kernelpipe/tensor.hpp>
#include <memory>

namespace kp::host {

/// Of every tensor and workspace, on every device.
inline constexpr std::size_t alignment = 256;

/// Shared ownership of memory on any device.
using Memory = std::shared_ptr<std::byte>;

/// Aligned and uninitialised.
Memory allocate_host(std::size_t bytes);

/// Copies share the memory.
class HostTensor : public Tensor {
public:
  HostTensor() = default;
  explicit HostTensor(const TensorType& type) : Tensor{type}, memory_(allocate_host(type.bytes())) {
    data = memory_.get();
  }

private:
  Memory memory_;
};

/// Element `index` of a host tensor, whatever its dtype.
double value_at(const Tensor& tensor, Int64 index);

/// The shortest text that reads back as the same element.
std::string format_element(const Tensor& tensor, Int64 index);

/// False if an extent is negative, or the tensor's bytes would overflow, even with an empty axis.
bool is_addressable(const Shape& shape);

}  // namespace kp::host
