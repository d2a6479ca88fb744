#include "verify/oracle.hpp"

#include <algorithm>
#include <cstring>

#include "execute/workbench.hpp"

namespace kp::host {
namespace {

constexpr double slow_flops = 1e9;
constexpr Int64 most_spots = 4096;

std::optional<Offer> reference_offer(const Task& task) {
  const Implementation* reference = task.operation->find("reference", DeviceKind::cpu);
  if (reference == nullptr) return std::nullopt;
  Offer offer = ask(*reference, task, describe_cpu());
  return offer.accepted() ? std::optional(std::move(offer)) : std::nullopt;
}

HostTensor spot_check(const RawProblem& problem, std::vector<Int64>& indices) {
  const Operation& operation = *problem.task().operation;
  const TensorType& output = problem.task().outputs[0];
  HostTensor values({output.dtype, {most_spots}});
  indices.resize(most_spots);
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
  return values;
}

// How many terms go into each element of the result, as far as sizes and cost tell.
double sum_length(const Task& task) {
  double terms = cost_of(task).flops / 2;
  for (const TensorType& input : task.inputs)
    terms = std::max(terms, static_cast<double>(input.size()));
  return std::max(1.0, terms / static_cast<double>(std::max<Int64>(task.outputs[0].size(), 1)));
}

// An operation that gives no figure is allowed a few dozen roundings at the size of its data. Both
// the partial sums and their errors grow as the root of a sum's length.
double rounding_allowance(const RawProblem& problem, const std::vector<HostTensor>& inputs,
                          const Tensor& expected) {
  const Operation& operation = *problem.task().operation;
  kp_tolerance_args args{};
  if (operation.raw->tolerance != nullptr &&
      !problem.call(*operation.plugin, operation.raw->tolerance, operation.raw->context, args)) {
    return args.tolerance;
  }
  const double growth = std::sqrt(sum_length(problem.task()));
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

// A sample would miss most elements that were never written; their poison is easy to find.
std::optional<Int64> first_poisoned(const Tensor& tensor) {
  if (!is_float(tensor.dtype)) return std::nullopt;
  return visit(tensor.dtype, [&]<class T>(T) -> std::optional<Int64> {
    std::array<unsigned char, sizeof(T)> poison{};
    poison.fill(poison_byte);
    for (Int64 i = 0, size = tensor.size(); i < size; ++i) {
      if (bits_as<decltype(poison)>(tensor.as<T>()[i]) == poison) return i;
    }
    return std::nullopt;
  });
}

}  // namespace

bool Oracle::exists_for(const Task& task) { return reference_offer(task).has_value(); }

bool Oracle::is_slow_for(const Task& task) { return cost_of(task).flops > slow_flops; }

Oracle::Oracle(const Task& task, const std::vector<HostTensor>& inputs) {
  const std::optional<Offer> reference = reference_offer(task);
  if (!reference) reject(task.where, task.operation->name + " has no reference to check against");
  RawProblem problem(task);
  problem.set_data(pointers_of(inputs), {});
  if (task.operation->raw->spot_check != nullptr && task.outputs.size() == 1 && is_slow_for(task)) {
    expected_ = {spot_check(problem, indices_)};
  }
  if (!is_sampled()) {
    expected_ = std::vector<HostTensor>(task.outputs.begin(), task.outputs.end());
    PreparedStep(task, *reference, describe_cpu())
        .launch(*open_cpu(), pointers_of(inputs), pointers_of(expected_),
                allocate_host(reference->workspace_bytes).get());
  }
  for (const Tensor& expected : expected_) {
    tolerances_.push_back(
        with_final_rounding(rounding_allowance(problem, inputs, expected), expected.dtype));
  }
}

Comparison Oracle::judge(const std::vector<HostTensor>& outputs) const {
  Comparison worst;
  for (std::size_t i = 0; i < outputs.size() && worst.passed(); ++i) {
    const Comparison next = compare(outputs[i], expected_[i], tolerances_[i], indices_);
    if (!next.passed() || next.relative_error() >= worst.relative_error()) worst = next;
  }
  if (worst.passed() && is_sampled()) {
    if (const std::optional<Int64> index = first_poisoned(outputs[0])) {
      worst.wrong = 1;
      worst.first_wrong = describe_element(outputs[0], *index) + ": it was never written";
    }
  }
  return worst;
}

}  // namespace kp::host
