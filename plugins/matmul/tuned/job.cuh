// What every tuned kernel receives, and the one way in which they write sums out.
#pragma once

#include "tuned/output.cuh"

namespace matmul {

template <class T>
struct Job : Operands<T> {
  using Sum = kp::Compute<T>;

  Slices slices{1, this->k};
  Sum* partials = nullptr;  ///< the sliced rows, for each slice; null if k is not sliced
  Int64 out_row_stride = this->n;
  Int64 out_column_stride = 1;
  GroupTensors tensors{};

  __device__ Int64 slice_start(int slice) const { return max(slice, 0) * slices.depth; }
  __device__ Int64 slice_length(int slice) const {
    return slice == all_of_k ? this->k : min(slices.depth, this->k - slice_start(slice));
  }
  /// Which of an operand's matrices a batch takes.
  __device__ int matrix_of_a(int batch) const {
    return batch == 0 ? 0 : this->offset(this->a, batch) / (this->m * this->k);
  }
  __device__ int matrix_of_b(int batch) const {
    return batch == 0 ? 0 : this->offset(this->b, batch) / (this->n * this->k);
  }
  __device__ bool is_partial(int slice) const { return partials != nullptr && slice != all_of_k; }
};

/// Where the sums of one batch and slice go: finished into the output, or raw into the partials.
template <class T>
class Sink {
public:
  __device__ Sink(const Job<T>& job, Int64 batch, int slice)
      : job_(job),
        output_(job.out, job.tensors),
        c_(job.c_of(batch)),
        is_partial_(job.is_partial(slice)) {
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
    const auto present = [&](int i) { return i * row_step < rows_left; };
    if (is_partial_) {
#pragma unroll
      for (int i = 0; i < count; ++i) {
        if (present(i)) job_.partials[first + i * step] = sums[i];
      }
      return;
    }

    // All of c is loaded before anything is stored, so that the loads overlap.
    kp::Compute<T> results[count];
#pragma unroll
    for (int i = 0; i < count; ++i) results[i] = job_.alpha * sums[i];
    if (c_.data != nullptr) {
      const T* const c = c_.data + row * c_.row_stride + column * c_.column_stride;
      T addends[count];
#pragma unroll
      for (int i = 0; i < count; ++i) {
        addends[i] = present(i) ? c[i * row_step * c_.row_stride] : T{};
      }
#pragma unroll
      for (int i = 0; i < count; ++i)
        results[i] = multiply_add(job_.beta, kp::cast<kp::Compute<T>>(addends[i]), results[i]);
    }
    Packet<T, 1> finished[count];
#pragma unroll
    for (int i = 0; i < count; ++i) finished[i] = {{kp::cast<T>(results[i])}};
    output_.write(finished, present, [&](int i) { return first + i * step; });
  }

  /// Runs of `lanes` sums along a row, where that divides n. Run i starts `offset(i)` rows and
  /// columns from the `corner`. As a rule those are constants, so that a store takes few
  /// instructions.
  template <int count, int lanes, class Offset>
  __device__ void write_runs(const kp::Compute<T> (&sums)[count][lanes], int2 corner,
                             Offset offset) const {
    using Sum = kp::Compute<T>;
    const int n = static_cast<int>(job_.n);
    const int2 left{static_cast<int>(job_.m) - corner.x, n - corner.y};
    Int64 first = start_ + Int64{corner.x} * n + corner.y;
    asm volatile("" : "+l"(first));  // or it is worked out again for each store
    const auto present = [&](int i) { return offset(i).x < left.x && offset(i).y < left.y; };
    const auto index = [&](int i) {
      return first + Int64{static_cast<unsigned>(offset(i).x)} * static_cast<unsigned>(n) +
             offset(i).y;
    };
    Packet<Sum, lanes> results[count];
#pragma unroll
    for (int i = 0; i < count * lanes; ++i)
      results[i / lanes].values[i % lanes] =
          (is_partial_ ? 1 : job_.alpha) * sums[i / lanes][i % lanes];
    if (is_partial_) {
#pragma unroll
      for (int i = 0; i < count; ++i) {
        if (present(i)) results[i].store(job_.partials + index(i));
      }
      return;
    }
    if (c_.data != nullptr) {
      const Matrix<T> c{c_.data + corner.x * c_.row_stride + corner.y * c_.column_stride,
                        c_.row_stride, c_.column_stride};
#pragma unroll
      for (int i = 0; i < count * lanes; ++i) {
        const int2 at = offset(i / lanes);
        Sum& result = results[i / lanes].values[i % lanes];
        result =
            multiply_add(job_.beta, present(i / lanes) ? c.at(at.x, at.y + i % lanes) : 0, result);
      }
    }
    Packet<T, lanes> finished[count];
#pragma unroll
    for (int i = 0; i < count * lanes; ++i)
      finished[i / lanes].values[i % lanes] = kp::cast<T>(results[i / lanes].values[i % lanes]);
    output_.write(finished, present, index);
  }

private:
  const Job<T>& job_;
  Output<T> output_;
  Matrix<T> c_;
  bool is_partial_;
  Int64 start_;
};

}  // namespace matmul
