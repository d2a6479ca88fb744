// The weights in the type that sums are made in, whatever dtype they came in.
#pragma once

#include <kernelpipe/cuda.hpp>

#include "correlate/correlation.hpp"

namespace stencil::correlate {

template <class Number, class Weight>
__global__ void convert_weights(const Weight* weights, Number* converted, Int64 count) {
  const Int64 i = Int64{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) converted[i] = kp::cast<Number>(weights[i]);
}

inline std::size_t converted_bytes(const kp::Problem& problem) {
  return problem.input(1).size() * number_bytes(problem.input(0).dtype);
}

template <class Number>
const Number* weights_as(const kp::Call& call) {
  constexpr int threads = 256;
  const Int64 count = call.input(1).size();
  return kp::visit(call.input(1).dtype, [&]<class Weight>(Weight) -> const Number* {
    if constexpr (sizeof(Weight) == sizeof(Number) && std::is_same_v<kp::Compute<Weight>, Number>) {
      return call.in<Number>(1);
    } else if constexpr (kp::is_integer<Weight> || std::is_floating_point_v<Number>) {
      kp::launch(call, convert_weights<Number, Weight>, {kp::blocks_for(count, threads), threads},
                 call.in<Weight>(1), call.workspace<Number>(), count);
    }
    return call.workspace<Number>();
  });
}

}  // namespace stencil::correlate
