// Views whose elements lie side by side in the input, so that the host need not copy them.
#include <kernelpipe/alias.hpp>

#include "operations.hpp"

namespace expr {
namespace {

template <Lowered (*lower)(const kp::Problem&)>
Int64 start_of_stretch(const kp::Problem& problem) {
  const Program program = lower(problem).program;
  Access access = program.nodes.front().access;
  const Int64 start = std::exchange(access.start, 0);
  if (program.size() > 1 && !program.is_dense(access)) throw kp::Refusal("its elements lie apart");
  return start;
}

const kp::Aliasing reshape_alias("reshape", start_of_stretch<lower_reshape>);
const kp::Aliasing slice_alias("slice", start_of_stretch<lower_slice>);
const kp::Aliasing transpose_alias("transpose", start_of_stretch<lower_transpose>);

}  // namespace
}  // namespace expr
