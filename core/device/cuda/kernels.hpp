// The host's own few kernels. See Device for what each does.
#pragma once

#include <cuda_runtime.h>

#include "device/device.hpp"

namespace kp::host::cuda {

void generate(cudaStream_t stream, const Generator& generator, const Tensor& tensor);
void advance_loop(cudaStream_t stream, const LoopControl& control, bool first,
                  std::optional<Graphs::Switch> target);
void store_rows(cudaStream_t stream, void* rows, std::size_t row_bytes, const Int64* index,
                const void* from, std::size_t bytes);
void copy_pieces(cudaStream_t stream, std::span<const CopiedPiece> pieces);
void gather(cudaStream_t stream, void* to, const void* from, const Strided& layout);
void exchange(cudaStream_t stream, void* a, void* b, std::size_t bytes, const AtPhase& when);
void require_any(cudaStream_t stream, const bool* const* flags, std::size_t count, bool* unmet);
void push_frame(cudaStream_t stream, const FramePush& push, std::span<const FramePiece> pieces);
void sweep_cache(cudaStream_t stream, const void* scratch, std::size_t bytes);
double exercise_arithmetic(cudaStream_t stream, DType dtype, int multiprocessors);

}  // namespace kp::host::cuda
