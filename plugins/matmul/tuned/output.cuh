// The one functor through which every kernel's finished values leave. Built ahead of time, it
// stores them. Compiled at run time after a group's epilogue, it hands them to that.
#pragma once

#include "tuned/plan.hpp"

namespace matmul {

/// Spelled out, because an epilogue forbids the compiler to contract a * b + c by itself.
template <class Sum>
__device__ Sum multiply_add(Sum a, Sum b, Sum c) {
  if constexpr (std::is_same_v<Sum, float>) {
    return fmaf(a, b, c);
  } else if constexpr (std::is_same_v<Sum, double>) {
    return fma(a, b, c);
  } else {
    return a * b + c;
  }
}

/// Neighbours in a row that move in one instruction.
template <class T, int lanes>
struct alignas(sizeof(T) * lanes) Packet {
  T values[lanes];

  /// CUDA's vector types, unlike arrays, are not taken apart by the compiler.
  using Bits = std::conditional_t<
      sizeof values == 16, uint4,
      std::conditional_t<sizeof values == 8, uint2,
                         std::conditional_t<sizeof values == 4, unsigned, unsigned short>>>;

  static __device__ Packet load(const T* from) {
    return kp::bits_as<Packet>(*reinterpret_cast<const Bits*>(from));
  }
  __device__ void store(T* to) const {
    if constexpr (sizeof values >= 8 && lanes > 1) {
      __stwb(reinterpret_cast<Bits*>(to), kp::bits_as<Bits>(*this));  // a plain store may be split
    } else {
      *reinterpret_cast<Bits*>(to) = kp::bits_as<Bits>(*this);
    }
  }
};

#ifdef KP_EPILOGUE
inline constexpr bool has_epilogue = true;
#else
inline constexpr bool has_epilogue = false;
#endif

/// Made after the wait for the previous kernel, since an epilogue loads its scalars here.
template <class T>
class Output {
public:
#ifdef KP_EPILOGUE
  __device__ Output(T* /*out*/, const GroupTensors& tensors) : epilogue_(tensors.pointers) {}
#else
  __device__ Output(T* out, const GroupTensors& /*tensors*/) : out_(out) {}
#endif

  /// Writes each packet i that is `present(i)`, at the row-major `index(i)`.
  template <int count, int lanes, class Present, class Index>
  __device__ void write(const Packet<T, lanes> (&packets)[count], Present present,
                        Index index) const {
#ifdef KP_EPILOGUE
    // Everything is loaded before anything is stored, so that the loads overlap.
    kp::Epilogue::Loaded<lanes> loaded[count];
#pragma unroll
    for (int i = 0; i < count; ++i) {
      if (present(i)) loaded[i] = epilogue_.template load<lanes>(index(i));
    }
#pragma unroll
    for (int i = 0; i < count; ++i) {
      if (present(i)) epilogue_.store(index(i), loaded[i], packets[i].values);
    }
#else
#pragma unroll
    for (int i = 0; i < count; ++i) {
      if (present(i)) packets[i].store(out_ + index(i));
    }
#endif
  }

private:
#ifdef KP_EPILOGUE
  kp::Epilogue epilogue_;
#else
  T* out_;
#endif
};

}  // namespace matmul
