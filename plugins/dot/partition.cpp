// Among ranks, a dot is the sum of the dots of their rows.
#include <kernelpipe/partition.hpp>

namespace dot {
namespace {

const kp::Partitioner partitioner("dot", [](const kp::Problem& problem, const kp::Large&) {
  const kp::Shape shape = problem.input(0).shape;
  if (shape.empty()) throw kp::Refusal("its inputs are scalars");
  return kp::Partition{
      .rows = shape[0], .inputs = {{kp::Share::rows}, {kp::Share::rows}}, .join = kp::Join::sum};
});

}  // namespace
}  // namespace dot
