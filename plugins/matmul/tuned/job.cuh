// What every tuned kernel receives, and the one way in which they write sums out.
#pragma once

#include <utility>

#include "plan.hpp"

namespace matmul {

template <class T>
struct Job : Operands<T> {
  using Sum = kp::Compute<T>;

  Slices slices{1, this->k};
  Sum* partials = nullptr;  ///< a whole result for each slice; null if k is not sliced
  Int64 out_row_stride = this->n;
  Int64 out_column_stride = 1;

  __device__ Int64 slice_start(int slice) const { return slice * slices.depth; }
  __device__ Int64 slice_length(int slice) const {
    return min(slices.depth, this->k - slice_start(slice));
  }

  /// The same job as (a b)' = b' a', so that a kernel can count on m >= n.
  Job tall() const {
    Job job = *this;
    if (job.m >= job.n) return job;
    std::swap(job.m, job.n);
    std::swap(job.a, job.b);
    std::swap(job.a_data, job.b_data);
    std::swap(job.out_row_stride, job.out_column_stride);
    for (Strides* strides : {&job.a, &job.b, &job.c}) std::swap(strides->row, strides->column);
    return job;
  }
};

template <class T>
Job<T> job_of(const kp::Call& call, const Plan& plan) {
  Job<T> job{operands_of<T>(call), plan.slices};
  if (plan.slices.count > 1) {
    job.partials = reinterpret_cast<kp::Compute<T>*>(call.workspace() + plan.partials);
  }
  return job;
}

/// Where the sums of one batch and slice go: finished into the output, or raw into the partials.
template <class T>
class Sink {
public:
  __device__ Sink(const Job<T>& job, Int64 batch, int slice)
      : job_(job), c_(job.c_of(batch)), start_((slice * job.batches + batch) * job.m * job.n) {}

  /// Sums of one column, `row_step` rows apart. Those past an edge are dropped.
  template <int count>
  __device__ void write(const kp::Compute<T> (&sums)[count], Int64 row, int row_step,
                        Int64 column) const {
    if (column >= job_.n || row >= job_.m) return;
    const int rows_left = static_cast<int>(min(job_.m - row, Int64{count} * row_step));
    const Int64 first = start_ + row * job_.out_row_stride + column * job_.out_column_stride;
    const Int64 step = row_step * job_.out_row_stride;
    if (job_.partials != nullptr)
      return store(job_.partials + first, step, sums, row_step, rows_left);

    // All of c is loaded before anything is stored, so that the loads overlap.
    kp::Compute<T> results[count];
#pragma unroll
    for (int i = 0; i < count; ++i) results[i] = job_.alpha * sums[i];
    if (c_.data != nullptr) {
      const T* const c = c_.data + row * c_.row_stride + column * c_.column_stride;
      T addends[count];
#pragma unroll
      for (int i = 0; i < count; ++i) {
        addends[i] = i * row_step < rows_left ? c[i * row_step * c_.row_stride] : T{};
      }
#pragma unroll
      for (int i = 0; i < count; ++i)
        results[i] += job_.beta * kp::cast<kp::Compute<T>>(addends[i]);
    }
    store(job_.out + first, step, results, row_step, rows_left);
  }

private:
  template <class To, int count>
  static __device__ void store(To* to, Int64 step, const kp::Compute<T> (&values)[count],
                               int row_step, int rows_left) {
#pragma unroll
    for (int i = 0; i < count; ++i, to += step) {
      if (i * row_step < rows_left) *to = kp::cast<To>(values[i]);
    }
  }

  const Job<T>& job_;
  Matrix<T> c_;
  Int64 start_;
};

}  // namespace matmul
