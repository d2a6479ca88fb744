// Describes a stack of matrices to TMA.
#pragma once

#include <cuda.h>

#include <kernelpipe/cuda.hpp>

namespace matmul {

struct MatrixStack {
  const void* data;
  kp::Int64 element_bytes;
  kp::Int64 matrices;
  kp::Int64 rows;
  kp::Int64 columns;
  kp::Int64 pitch;  ///< in elements; a multiple of 16 bytes
  bool rounds_to_tf32 = false;
};

/// For boxes of `box_rows` by 128 bytes, swizzled in shared memory.
inline CUtensorMap tensor_map(const MatrixStack& stack, int box_rows) {
  // Linking the driver's library would keep the plugin from loading on a machine without one.
  static auto* const encode = [] {
    void* function = nullptr;
    kp::check(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000,
                                               cudaEnableDefault),
              "looking up cuTensorMapEncodeTiled");
    if (function == nullptr) throw std::runtime_error("the driver lacks cuTensorMapEncodeTiled");
    return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(function);
  }();

  const auto wide = [](kp::Int64 value) { return static_cast<cuuint64_t>(value); };
  const cuuint64_t extents[] = {wide(stack.columns), wide(stack.rows), wide(stack.matrices)};
  const cuuint64_t strides[] = {wide(stack.pitch * stack.element_bytes),
                                wide(stack.rows * stack.pitch * stack.element_bytes)};
  const cuuint32_t box[] = {static_cast<cuuint32_t>(128 / stack.element_bytes),
                            static_cast<cuuint32_t>(box_rows), 1};
  const cuuint32_t every_element[] = {1, 1, 1};
  const auto type = stack.rounds_to_tf32       ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32
                    : stack.element_bytes == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                    : stack.element_bytes == 4 ? CU_TENSOR_MAP_DATA_TYPE_UINT32
                                               : CU_TENSOR_MAP_DATA_TYPE_UINT64;
  CUtensorMap map;
  const CUresult status =
      encode(&map, type, 3, const_cast<void*>(stack.data), extents, strides, box, every_element,
             CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
             CU_TENSOR_MAP_L2_PROMOTION_L2_256B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (status != CUDA_SUCCESS) {
    throw std::runtime_error("describing a matrix to TMA: driver error " + std::to_string(status));
  }
  return map;
}

}  // namespace matmul
