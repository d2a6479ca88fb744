#include "tuned/step.hpp"

namespace matmul {

Step::Step(const kp::Problem& problem)
    : product(product_of(problem)),
      dtype(problem.input(0).dtype),
      precision(precision_of(problem)),
      alpha{problem.number("alpha"), problem.integer("alpha")},
      beta{problem.number("beta"), problem.integer("beta")} {
  for (std::size_t i = 0; i < problem.input_count(); ++i)
    inputs.push_back({i, problem.input(i).size(), problem.input(i).mapped});
}

GroupTensors tensors_of(const kp::Call& call) {
  GroupTensors tensors;
  const void** next = tensors.pointers;
  for (std::size_t i = 0; i < call.input_count(); ++i) *next++ = call.in<void>(i);
  for (std::size_t i = 0; i < call.output_count(); ++i) *next++ = call.out<void>(i);
  return tensors;
}

}  // namespace matmul
