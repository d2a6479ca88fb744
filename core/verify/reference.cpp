#include "verify/reference.hpp"

#include <algorithm>
#include <cmath>

#include "execute/prepared_step.hpp"

namespace kp::host {
namespace {

// How many terms go into each element of the result, as far as sizes and cost tell.
double sum_length(const Task& task) {
  double terms = cost_of(task).flops / 2;
  for (const TensorType& input : task.inputs)
    terms = std::max(terms, static_cast<double>(input.size()));
  return std::max(1.0, terms / static_cast<double>(std::max<Int64>(task.outputs[0].size(), 1)));
}

}  // namespace

std::optional<Offer> reference_offer(const Task& task) {
  const Implementation* reference = task.operation->find("reference", DeviceKind::cpu);
  if (reference == nullptr) return std::nullopt;
  Offer offer = ask(*reference, task, describe_cpu());
  return offer.accepted() ? std::optional(std::move(offer)) : std::nullopt;
}

HostTensors run_on_host(const Task& task, const Offer& offer, const HostTensors& inputs) {
  HostTensors outputs(task.outputs.begin(), task.outputs.end());
  PreparedStep(task, offer, describe_cpu())
      .launch(*open_cpu(), pointers_of(inputs), pointers_of(outputs),
              allocate_host(offer.workspace_bytes).get());
  return outputs;
}

SpotValues spot_check(const Task& task, const HostTensors& inputs) {
  constexpr Int64 most_spots = 4096;
  const Operation& operation = *task.operation;
  if (operation.raw->spot_check == nullptr || task.outputs.size() != 1) return {};
  RawProblem problem(task);
  problem.set_data(pointers_of(inputs), {});
  const TensorType& output = task.outputs[0];
  HostTensor values({output.dtype, {most_spots}});
  std::vector<Int64> indices(most_spots);
  kp_spot_check_args args{};
  args.seed = 1;
  args.capacity = most_spots;
  args.indices = indices.data();
  args.values = values.data;
  const bool refused =
      problem.call(*operation.plugin, operation.raw->spot_check, operation.raw->context, args)
          .has_value();
  indices.resize(refused ? 0 : std::min(args.count, indices.size()));
  if (std::ranges::any_of(indices, [&](Int64 i) { return i < 0 || i >= output.size(); })) {
    fail("the spot check of " + operation.name + " names an element outside the output");
  }
  values.shape = {std::ssize(indices)};
  return {indices, values};
}

// An operation that gives no figure is allowed a few dozen roundings at the size of its data. Both
// the partial sums and their errors grow as the root of a sum's length.
double rounding_allowance(const Task& task, const HostTensors& inputs, const Tensor& expected) {
  const Operation& operation = *task.operation;
  RawProblem problem(task);
  problem.set_data(pointers_of(inputs), {});
  kp_tolerance_args args{};
  if (operation.raw->tolerance != nullptr &&
      !problem.call(*operation.plugin, operation.raw->tolerance, operation.raw->context, args)) {
    return args.tolerance;
  }
  const double growth = std::sqrt(sum_length(task));
  double magnitude = largest_magnitude(expected);
  for (const Tensor& input : inputs)
    magnitude = std::max(magnitude, growth * largest_magnitude(input));
  return (28 + 4 * growth) * std::min(roundoff(expected.dtype), roundoff(DType::float32)) *
         magnitude;
}

// Two correct results may round to neighbours, which for subnormals is more than a relative step.
Tolerance with_final_rounding(double allowance, DType dtype) {
  const double least_step = dtype == DType::float16 ? 0x1p-24 : 0;
  return {2 * roundoff(dtype), allowance + least_step};
}

}  // namespace kp::host
