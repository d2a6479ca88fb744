// The float64 tensor cores, which wgmma lacks: each warp reads its operands from the ring into
// registers and uses mma. The eight warps stand four down and two across. float32 can come this
// way too, widened as it is read, and is then rounded only once.
#pragma once

#include "hopper/arguments.cuh"
#include "hopper/ring.cuh"

namespace matmul {

/// Finds a lane's values in a tile of either layout. mma wants line lane / 4 of each group of
/// eight, and lets the four lanes of a line share out k in any way that a and b agree on.
/// This way is free of bank conflicts in both layouts.
template <class T>
class FragmentReader;

template <>
class FragmentReader<double> {
public:
  __device__ FragmentReader(bool along_k, unsigned first_line) {
    const unsigned member = threadIdx.x % 4;
#pragma unroll
    for (unsigned i = 0; i < 8; ++i) {
      const unsigned line = i / 4 * 8 + threadIdx.x % 32 / 4;
      const unsigned k = member / 2 * 8 + (member ^ i % 4) * 2 + member % 2;
      offsets_[i / 4][i % 4] = first_line * step_bytes +
                               (along_k ? ptx::swizzled(line, k * 8) : ptx::swizzled(k, line * 8));
      asm volatile("" : "+r"(offsets_[i / 4][i % 4]));  // or it is worked out again in every step
    }
  }

  /// The lane's two values for one mma. Either way 16 lines fill 16 rows of the tile.
  __device__ void read(double (&values)[2], ptx::Address tile, int group, int part) const {
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      values[i] =
          ptx::load_double(tile + offsets_[group % 2][part * 2 + i] + group / 2 * 16 * step_bytes);
    }
  }

private:
  unsigned offsets_[2][4];
};

/// For 32 lines by 32 of k: a square in either layout.
template <>
class FragmentReader<float> {
public:
  __device__ FragmentReader(bool along_k, unsigned first_line) : along_k_(along_k) {
    const unsigned member = threadIdx.x % 4;
    const unsigned line = threadIdx.x % 32 / 4;
#pragma unroll
    for (unsigned i = 0; i < 2; ++i) {
      const unsigned k = (member / 2 * 5 + member % 2 * 2) ^ i * 4;
      offsets_[i] = first_line * step_bytes +
                    (along_k ? ptx::swizzled(line, k * 4) : ptx::swizzled(k, line * 4));
    }
  }

  __device__ void read(double (&values)[2], ptx::Address tile, int group, int part) const {
    const unsigned right = (along_k_ ? part : group) * 8 * sizeof(float);
    const unsigned down = (along_k_ ? group : part) * 8 * step_bytes;
#pragma unroll
    for (int i = 0; i < 2; ++i) values[i] = ptx::load_float(tile + down + (offsets_[i] ^ right));
  }

private:
  bool along_k_;
  unsigned offsets_[2];
};

template <class T, int tile_width>
class Doubles {
public:
  using Element = T;
  using Stored = T;
  static constexpr int height = tensor_tile_rows;
  static constexpr int width = tile_width;
  static constexpr int planes = 1;
  static constexpr int depth = step_bytes / sizeof(Stored);
  static constexpr bool is_transposed = false;
  using Stages = Ring<width, planes>;

  __device__ Doubles(const Arguments<T>& arguments, int warp, ptx::Address)
      : job_(arguments.job),
        // Neighbouring warps have different tensor cores: keep them busy if the result is narrow.
        first_row_((job_.m < job_.n ? warp / 2 : warp % 4) * 32),
        first_column_((job_.m < job_.n ? warp % 2 : warp / 4) * width / 2),
        a_along_k_(arguments.a.along_k),
        b_along_k_(arguments.b.along_k) {}

  __device__ void run(const Task& task, int steps, Stages& ring) const {
    const bool has_work = task.row + first_row_ < job_.m && task.column + first_column_ < job_.n;
    const FragmentReader<T> a(a_along_k_, first_row_);
    const FragmentReader<T> b(b_along_k_, first_column_);
    Sums sums{};
#pragma unroll 1
    for (; steps > 0; --steps, ring.advance()) {
      ring.await_full();
      if (has_work) multiply(sums, ring, a, b);
      __syncwarp();
      ring.release(ring.stage());
    }
    if (has_work) job_.n % 2 == 0 ? write<2>(sums, task) : write<1>(sums, task);
  }

  __device__ void finish() const {}

private:
  static constexpr int column_groups = width / 2 / 8;
  static_assert(sizeof(T) == 8 || width == 64, "the float32 reader covers 32 lines");
  using Sums = double[column_groups][2][4];

  static __device__ void multiply(Sums& sums, const Stages& ring, const FragmentReader<T>& from_a,
                                  const FragmentReader<T>& from_b) {
#pragma unroll
    for (int part = 0; part < depth / 8; ++part) {
      double a[4][2];
#pragma unroll
      for (int group = 0; group < 4; ++group) from_a.read(a[group], ring.a(), group, part);
#pragma unroll
      for (int group = 0; group < column_groups; ++group) {
        double b[2];
        from_b.read(b, ring.b(), group, part);
        ptx::mma(sums[group][0], a[0], a[1], b);
        ptx::mma(sums[group][1], a[2], a[3], b);
      }
    }
  }

  /// In runs of so many `lanes`, which divide n.
  template <int lanes>
  __device__ void write(const Sums& sums, const Task& task) const {
    // An epilogue's code is long, so then it takes one group at a time.
    constexpr int groups = has_epilogue ? 1 : 2;
    constexpr int in_a_group = 8 / lanes;
    const Sink<T> sink(job_, task.batch, task.slice);
    const int row = task.row + first_row_ + threadIdx.x % 32 / 4;
    const int column = task.column + first_column_ + threadIdx.x % 4 * 2;
    constexpr int unrolled = has_epilogue ? 1 : column_groups;
#pragma unroll unrolled
    for (int first = 0; first < column_groups; first += groups) {
      T runs[groups * in_a_group][lanes];
#pragma unroll
      for (int i = 0; i < column_groups * 8; ++i) {  // registers cannot be indexed at run time
        if (i / 8 / groups * groups == first)
          runs[i % (groups * 8) / lanes][i % lanes] = T(sums[i / 8][i / 4 % 2][i % 4]);
      }
      sink.write_runs(runs, {row, column + first * 8}, [](int i) {
        return int2{i * lanes / 2 % 4 * 8, i / in_a_group * 8 + i * lanes % 2};
      });
    }
  }

  const Job<T>& job_;
  int first_row_;
  int first_column_;
  bool a_along_k_;
  bool b_along_k_;
};

}  // namespace matmul
