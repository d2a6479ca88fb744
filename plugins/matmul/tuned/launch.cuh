// The host's side of job.cuh, for the launchers of kernels that are built ahead of time.
#pragma once

#include <kernelpipe/cuda.hpp>

#include "tuned/job.cuh"
#include "tuned/launchers.hpp"
#include "tuned/prefetch.cuh"
#include "tuned/rescale.hpp"

namespace matmul {

/// The kernel as it was built; or the same instance compiled again, if there is an epilogue.
template <class Function>
Function* with_epilogue(Function* built, const Recipe& recipe, const char* header,
                        const std::string& name, const kp::Grid& grid, const char* prologue = "") {
  if (!recipe.step.epilogue) return built;
  const KernelSource source{header, "matmul::" + name,
                            static_cast<int>(grid.threads.x * grid.threads.y), grid.shared_bytes,
                            prologue};
  return reinterpret_cast<Function*>(const_cast<void*>(compile_for_handle(recipe, source)));
}

/// Over all of k, unsliced.
template <class T>
Job<T> job_of(const kp::Call& call, const Step& step) {
  Job<T> job{step.operands<T>(call)};
  job.tensors = tensors_of(call);
  return job;
}

template <class T>
Job<T> job_of(const kp::Call& call, const Recipe& recipe, int part = 0) {
  const Plan& plan = recipe.plan;
  Job<T> job = job_of<T>(call, recipe.step);
  job.slices = plan.slices;
  job.k = plan.k_of_a_part();
  if (plan.slices.count > 1) {
    job.partials = reinterpret_cast<kp::Compute<T>*>(call.workspace() + plan.partials) +
                   part * plan.slices.count * plan.slices.elements(job);
  }
  return job;
}

/// The same as (a b)' = b' a', if need be, so that a kernel can count on m >= n.
inline Product tall(Product product) {
  if (product.m >= product.n) return product;
  std::swap(product.m, product.n);
  std::swap(product.a, product.b);
  for (Strides* strides : {&product.a, &product.b, &product.c})
    std::swap(strides->row, strides->column);
  return product;
}

/// Any slices must cover every row.
template <class T>
Job<T> tall(Job<T> job) {
  if (job.m >= job.n) return job;
  Product& product = job;
  product = tall(product);
  std::swap(job.a_data, job.b_data);
  std::swap(job.out_row_stride, job.out_column_stride);
  return job;
}

/// Of the operands that are read where they lie.
inline Prefetch prefetch_of(const Recipe& recipe) {
  const auto bytes = [&](int input) {
    const auto all =
        static_cast<std::size_t>(recipe.step.inputs[input].size * recipe.step.element_bytes());
    return recipe.plan.copies[input].pitch == 0 && all <= recipe.device.l2_bytes / 14
               ? static_cast<unsigned>(all)
               : 0;
  };
  return {bytes(0), bytes(1)};
}

inline Rescaling rescaling_of(const kp::Call& call, const Plan& plan, const Product& product) {
  if (plan.planes == 0) return {};
  return {reinterpret_cast<const LineScale*>(call.workspace() + plan.copies[0].scales),
          reinterpret_cast<const LineScale*>(call.workspace() + plan.copies[1].scales),
          Doubts(call.workspace() + plan.doubts, product)};
}

}  // namespace matmul
