// A caller's arrays, which may be strided, misaligned or on another device.
#pragma once

#include <map>

#include "device/device.hpp"
#include "pipeline/pipeline.hpp"

namespace kp::host {

/// Rejects an array that no pipeline can take, under its name.
TensorType type_of(const DLTensor& array, const std::string& name);
bool has_type(const DLTensor& array, const TensorType& type);

/// None for an array in host memory.
std::optional<int> gpu_of(const DLTensor& array);
/// Such a number goes with arrays on any device.
inline bool is_host_scalar(const DLTensor& array) { return array.ndim == 0 && !gpu_of(array); }
bool is_dense(const DLTensor& array);
inline void* data_of(const DLTensor& array) {
  return static_cast<std::byte*>(array.data) + array.byte_offset;
}

/// Puts the array in place of an input's own source.
Input& supply(Pipeline& pipeline, const std::string& name, const DLTensor& array);

/// Moves arrays to and from one device, in the order of a caller's stream. It waits only for a copy
/// between the host and a GPU.
class Porter {
public:
  explicit Porter(Device& home) : home_(home) {}

  bool is_at_home(const DLTensor& array) const;
  void bring_in(const DLTensor& array, const Tensor& target, void* stream);
  void take_out(const void* source, std::size_t bytes, const DLTensor& array, void* stream);

private:
  Device& holder_of(const DLTensor& array, void* stream);
  void cross(Device& holder, void* to, const void* from, std::size_t bytes);

  Device& home_;
  std::map<std::optional<int>, std::unique_ptr<Device>> others_;
};

}  // namespace kp::host
