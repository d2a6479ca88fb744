#include "api/arrays.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/text.hpp"

namespace kp::host {
namespace {

std::string dtype_name(DLDataType dtype) {
  constexpr std::array kinds{"int", "uint", "float", "handle", "bfloat", "complex", "bool"};
  const std::string kind = dtype.code < kinds.size() ? kinds[dtype.code] : "float";
  return kind == "bool" ? kind : kind + std::to_string(dtype.bits);
}

Strided layout_of(const DLTensor& array) {
  Strided layout{.element_bytes = array.dtype.bits / 8U, .rank = array.ndim};
  for (int axis = 0; axis < array.ndim; ++axis) {
    layout.size *= layout.shape[axis] = array.shape[axis];
    layout.strides[axis] = array.strides[axis];
  }
  return layout;
}

// The number travels as an argument, so nothing waits for it, and a captured graph keeps it.
Generator constant_from(const DLTensor& scalar) {
  return visit(*from_dlpack(scalar.dtype), [&]<class T>(T value) {
    std::memcpy(static_cast<void*>(&value), data_of(scalar), sizeof value);
    return Generator{.offset = cast<double>(value),
                     .integer = is_integer<T> ? cast<Int64>(value) : 0};
  });
}

}  // namespace

TensorType type_of(const DLTensor& array, const std::string& name) {
  const std::optional<DType> dtype = from_dlpack(array.dtype);
  if (!dtype) {
    reject(
        {},
        fmt::format("{} is {}, which no pipeline takes", in_quotes(name), dtype_name(array.dtype)),
        "convert it to float16, bfloat16, float32, float64, int32 or int64");
  }
  if (array.ndim < 0 || array.ndim > KP_MAX_RANK)
    reject({}, fmt::format("{} has {} axes, and the limit is {}", in_quotes(name), array.ndim,
                           KP_MAX_RANK));
  const auto memory = array.device.device_type;
  if (memory != kDLCPU && memory != kDLCUDAHost && !gpu_of(array))
    reject({}, in_quotes(name) + " is neither in host memory nor on a CUDA device");
  TensorType type{*dtype, Shape(array.shape, array.shape + array.ndim)};
  if (!is_addressable(type.shape))
    reject({},
           fmt::format("{} cannot have the shape {}", in_quotes(name), kp::to_string(type.shape)));
  return type;
}

bool has_type(const DLTensor& array, const TensorType& type) {
  return from_dlpack(array.dtype) == type.dtype && array.ndim == type.rank() &&
         std::equal(type.shape.begin(), type.shape.end(), array.shape);
}

std::optional<int> gpu_of(const DLTensor& array) {
  const auto [memory, ordinal] = array.device;
  return memory == kDLCUDA || memory == kDLCUDAManaged ? std::optional(ordinal) : std::nullopt;
}

bool is_dense(const DLTensor& array) {
  if (array.strides == nullptr) return true;
  bool in_order = true;
  Int64 size = 1;
  for (int axis = array.ndim - 1; axis >= 0; size *= array.shape[axis--])
    in_order = in_order && (array.shape[axis] == 1 || array.strides[axis] == size);
  return in_order || size == 0;
}

Input& supply(Pipeline& pipeline, const std::string& name, const DLTensor& array) {
  const Word wanted{name};
  Input& input = input_named(pipeline, wanted);
  TensorType type = type_of(array, name);
  if (input.dtype && is_host_scalar(array) && is_float(*input.dtype)) type.dtype = *input.dtype;
  if (input.dtype && input.dtype != type.dtype && !input.is_bare_number()) {
    reject(input.name.where,
           fmt::format("{} is written as {}, but the array is {}", in_quotes(name),
                       kp::to_string(*input.dtype), kp::to_string(type.dtype)),
           "convert the array, or leave `dtype` out");
  }
  return input = {.name = input.name, .source = Supplied{type}, .dtype = type.dtype};
}

bool Porter::is_at_home(const DLTensor& array) const {
  return home_.shares_host_memory() ? !gpu_of(array) : gpu_of(array) == home_.info().ordinal;
}

Device& Porter::holder_of(const DLTensor& array, void* stream) {
  if (is_at_home(array)) return home_;
  const std::optional<int> gpu = gpu_of(array);
  if (gpu && !home_.shares_host_memory()) {
    reject({}, fmt::format("an array is on cuda:{}, and the pipeline runs on cuda:{}", *gpu,
                           home_.info().ordinal));
  }
  std::unique_ptr<Device>& other = others_[gpu];
  if (!other) other = gpu ? open_cuda(*gpu) : open_cpu();
  other->use_stream(stream, false);
  return *other;
}

void Porter::cross(Device& holder, void* to, const void* from, std::size_t bytes) {
  Device& gpu = holder.shares_host_memory() ? home_ : holder;
  gpu.copy(to, from, bytes);
  if (&holder != &home_) gpu.synchronize();
}

void Porter::bring_in(const DLTensor& array, const Tensor& target, void* stream) {
  if (is_host_scalar(array)) return home_.generate(constant_from(array), target);
  Device& holder = holder_of(array, stream);
  if (is_dense(array)) return cross(holder, target.data, data_of(array), target.bytes());
  if (&holder == &home_) return home_.gather(target.data, data_of(array), layout_of(array));
  const Memory dense = holder.allocate(target.bytes());
  holder.gather(dense.get(), data_of(array), layout_of(array));
  cross(holder, target.data, dense.get(), target.bytes());
}

void Porter::take_out(const void* source, std::size_t bytes, const DLTensor& array, void* stream) {
  cross(holder_of(array, stream), data_of(array), source, bytes);
}

}  // namespace kp::host
