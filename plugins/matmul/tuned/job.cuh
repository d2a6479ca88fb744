// What every tuned kernel receives, and the one way in which they write sums out.
#pragma once

#include <utility>

#include "plan.hpp"

namespace matmul {

template <class T>
struct Job : Operands<T> {
  using Sum = kp::Compute<T>;

  Slices slices{1, this->k};
  Sum* partials = nullptr;  ///< the sliced rows, for each slice; null if k is not sliced
  Int64 out_row_stride = this->n;
  Int64 out_column_stride = 1;

  __device__ Int64 slice_start(int slice) const { return max(slice, 0) * slices.depth; }
  __device__ Int64 slice_length(int slice) const {
    return slice == all_of_k ? this->k : min(slices.depth, this->k - slice_start(slice));
  }
  __device__ bool is_partial(int slice) const { return partials != nullptr && slice != all_of_k; }

  /// The same job as (a b)' = b' a', so that a kernel can count on m >= n. Any slices must cover
  /// every row.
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
Job<T> job_of(const kp::Call& call, const Plan& plan, int part = 0) {
  Job<T> job{operands_of<T>(call), plan.slices};
  job.k = plan.k_of_a_part();
  if (plan.slices.count > 1) {
    job.partials = reinterpret_cast<kp::Compute<T>*>(call.workspace() + plan.partials) +
                   part * plan.slices.count * plan.slices.elements(job);
  }
  return job;
}

/// Where the sums of one batch and slice go: finished into the output, or raw into the partials.
template <class T>
class Sink {
public:
  __device__ Sink(const Job<T>& job, Int64 batch, int slice)
      : job_(job), c_(job.c_of(batch)), is_partial_(job.is_partial(slice)) {
    const Slices& slices = job.slices;
    const Int64 partial_row = (slice * job.batches + batch) * slices.rows(job) - slices.first_row;
    start_ = (is_partial_ ? partial_row : batch * job.m) * job.n;
  }

  /// Sums of one column, `row_step` rows apart. Those past an edge are dropped.
  template <int count>
  __device__ void write(const kp::Compute<T> (&sums)[count], Int64 row, int row_step,
                        Int64 column) const {
    if (column >= job_.n || row >= job_.m) return;
    const int rows_left = static_cast<int>(min(job_.m - row, Int64{count} * row_step));
    const Int64 first = start_ + row * job_.out_row_stride + column * job_.out_column_stride;
    const Int64 step = row_step * job_.out_row_stride;
    if (is_partial_) return store(job_.partials + first, step, sums, row_step, rows_left);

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

  /// As write(), for an even column and the next, which can often leave in one store.
  template <int count>
  __device__ void write_pairs(const T (&left)[count], const T (&right)[count], Int64 row,
                              int row_step, Int64 column) const {
    if (c_.data != nullptr || job_.n % 2 != 0) {
      write(left, row, row_step, column);
      return write(right, row, row_step, column + 1);
    }
    struct alignas(2 * sizeof(T)) Pair {
      T left, right;
    };
    T* const first = (is_partial_ ? job_.partials : job_.out) + start_ + row * job_.n + column;
    const T factor = is_partial_ ? 1 : job_.alpha;
#pragma unroll
    for (int i = 0; i < count; ++i) {
      if (column >= job_.n || row + i * row_step >= job_.m) break;
      *reinterpret_cast<Pair*>(first + i * row_step * job_.n) = {factor * left[i],
                                                                 factor * right[i]};
    }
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
  bool is_partial_;
  Int64 start_;
};

}  // namespace matmul
