// Elementwise steps as the end of another plugin's kernel: the class of kernelpipe/epilogue_abi.h.
#pragma once

#define KP_EPILOGUE

#include "kernels/totals.cuh"
// Defines Body, and the Extents and Strides of a transpose that follows it.
#include "generated.cuh"

namespace expr {

/// A position at which the body divides. A float division ends in a branch for its rare cases,
/// which keeps the lanes' arithmetic from overlapping, and a kernel with few warps has nothing else
/// to do meanwhile. So the first try runs the division's main line alone, and notes where that is
/// not exact.
template <class At, bool is_first_try>
struct Dividing : At {
  bool& is_exact;

  template <class T>
  T divide(T a, T b) const {
#ifdef KP_HAS_PTX
    if constexpr (is_first_try && sizeof(T) == sizeof(float)) return divide_quickly(a, b, is_exact);
#endif
    return expr::divide(a, b);
  }
};

}  // namespace expr

namespace kp {

class Epilogue {
  using Body = expr::Body;
  using Index = Body::Index;

  // A packet may be wider than the body's rows allow, and is then taken in pieces.
  static constexpr int piece_of(int lanes) { return lanes < Body::lanes ? lanes : Body::lanes; }
  template <int lanes>
  using At = expr::Position<Body::Extents, Index, piece_of(lanes)>;

public:
  template <int lanes>
  struct Loaded {
    Body::Loaded<piece_of(lanes)> pieces[lanes / piece_of(lanes)];
  };

  explicit Epilogue(const void* const* tensors) : tensors_(with_gap(tensors)) {}

  template <int lanes>
  Loaded<lanes> load(Int64 first) const {
    Loaded<lanes> loaded;
#pragma unroll
    for (int i = 0; i < lanes; i += piece_of(lanes))
      loaded.pieces[i / piece_of(lanes)] = Body::load(tensors_, At<lanes>{Index(first) + i});
    return loaded;
  }

  template <int lanes, class T>
  void store(Int64 first, const Loaded<lanes>& loaded, const T (&values)[lanes]) const {
    constexpr int piece = piece_of(lanes);
    const Body body{tensors_};
#pragma unroll
    for (int i = 0; i < lanes; i += piece) {
      const At<lanes> at{Index(first) + i};
      auto own = loaded.pieces[i / piece];
      Body::Element elements[piece];
      bool is_exact = true;
#pragma unroll
      for (int lane = 0; lane < piece; ++lane) {
        own.held().values[lane] = values[i + lane];
        elements[lane] = body.compute(expr::Dividing<At<lanes>, true>{at, is_exact}, own, lane);
      }
      if (!is_exact) {
#pragma unroll
        for (int lane = 0; lane < piece; ++lane)
          elements[lane] = body.compute(expr::Dividing<At<lanes>, false>{at, is_exact}, own, lane);
      }
      body.store(transposed(at.start), elements);
    }
  }

private:
  // The body counts the result that it is handed as its last input, which has no pointer.
  static Body::Tensors with_gap(const void* const* tensors) {
    constexpr int count = sizeof(Body::Tensors) / sizeof(void*);
    struct {
      const void* pointers[count];
    } all{};
#pragma unroll
    for (int i = 0; i + 1 < count; ++i) {
      __builtin_assume(__isGlobal(tensors[i]));
      all.pointers[i < Body::held_input ? i : i + 1] = tensors[i];
    }
    return bits_as<Body::Tensors>(all);
  }

  static Index transposed(Compute<Index> from) {
    using Unsigned = Compute<Index>;  // divides faster
    using Extents = expr::TransposedExtents;
    if (Extents::rank == 1) return from;
    Unsigned to = 0;
#pragma unroll
    for (int axis = 0; axis < Extents::rank; ++axis) {
      to += from / Unsigned(expr::TransposedStrides::at(axis)) % Unsigned(Extents::at(axis)) *
            Unsigned(Extents::after(axis));
    }
    return to;
  }

  const Body::Tensors tensors_;
};

}  // namespace kp
