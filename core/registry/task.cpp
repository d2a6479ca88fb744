#include "registry/task.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "registry/raw_problem.hpp"

namespace kp::host {
namespace {

void check_input_count(const Operation& operation, std::size_t count, const Location& where) {
  const kp_operation& raw = *operation.raw;
  if (count >= raw.min_inputs && count <= raw.max_inputs) return;
  const std::string wanted = raw.min_inputs == raw.max_inputs
                                 ? fmt::to_string(raw.min_inputs)
                                 : fmt::format("{} to {}", raw.min_inputs, raw.max_inputs);
  reject(where, fmt::format("{} takes {} input(s), not {}", operation.name, wanted, count),
         fmt::format("write `in: [{}]`",
                     joined({raw.input_names, raw.input_names + raw.input_name_count})));
}

// An implementation older than a parameter must not ignore it.
std::string ignored_parameter(const Implementation& implementation, const Task& task) {
  const std::span known(implementation.raw->parameters, implementation.raw->parameter_count);
  for (const Argument& argument : task.arguments) {
    const auto matches = [&](const char* name) { return argument.name == name; };
    if (!argument.is_default && std::ranges::none_of(known, matches)) return argument.name;
  }
  return {};
}

}  // namespace

Task make_task(const Operation& operation, std::vector<Operand> inputs,
               std::span<const Entry> parameters, const Location& where) {
  Task task{&operation, std::move(inputs), bind_arguments(operation, parameters, where), {}, where};
  check_input_count(operation, task.inputs.size(), where);
  infer_outputs(task);
  return task;
}

void infer_outputs(Task& task) {
  const Operation& operation = *task.operation;
  task.outputs.clear();
  std::vector types(operation.raw->output_count, kp_tensor_type{sizeof(kp_tensor_type), {}, 0, {}});
  std::vector<kp_tensor_type*> list(types.size());
  std::ranges::transform(types, list.begin(), [](kp_tensor_type& type) { return &type; });

  const RawProblem problem(task);
  kp_infer_args args{};
  args.outputs = list.data();
  if (const auto refusal =
          problem.call(*operation.plugin, operation.raw->infer, operation.raw->context, args)) {
    problem.reject_with(*refusal);
  }
  for (const kp_tensor_type& type : types) {
    const std::optional<DType> dtype = from_dlpack(type.dtype);
    if (!dtype || type.rank < 0 || type.rank > KP_MAX_RANK) {
      throw Error(Exit::machine_failed, operation.name + " inferred an invalid dtype or rank",
                  task.where, "it comes from " + operation.plugin->path.string());
    }
    const Shape shape(type.shape, type.shape + type.rank);
    if (!is_addressable(shape)) {
      reject(task.where, fmt::format("{}: a result of shape {} is too large for any memory",
                                     operation.name, kp::to_string(shape)));
    }
    task.outputs.push_back({*dtype, shape});
  }
}

Cost cost_of(const Task& task) {
  const Operation& operation = *task.operation;
  kp_cost_args args{};
  if (operation.raw->cost != nullptr &&
      !RawProblem(task).call(*operation.plugin, operation.raw->cost, operation.raw->context,
                             args)) {
    return {args.bytes, args.flops};
  }
  Cost cost;
  for (const TensorType& type : task.inputs) cost.bytes += static_cast<double>(type.bytes());
  for (const TensorType& type : task.outputs) cost.bytes += static_cast<double>(type.bytes());
  return cost;
}

std::string Offer::label() const {
  return config.empty() ? implementation->name : implementation->name + "[" + config + "]";
}

Offer ask(const Implementation& implementation, const Task& task, const DeviceInfo& device,
          const std::string& config, std::size_t workspace_limit) {
  Offer offer{&implementation, config, workspace_limit};
  if (const std::string ignored = ignored_parameter(implementation, task); !ignored.empty()) {
    offer.refusal = fmt::format("it does not understand `{}`", ignored);
    return offer;
  }
  const kp_implementation& raw = *implementation.raw;
  const bool on_host = implementation.device() == DeviceKind::cpu;
  const RawProblem problem(task, on_host ? describe_cpu() : device, config, workspace_limit);
  const auto answers = [&](auto callback, auto& args) {
    if (callback == nullptr) return true;
    const auto refusal = problem.call(*implementation.plugin, callback, raw.context, args);
    if (refusal) offer.refusal = refusal->text;
    return !refusal;
  };
  kp_supports_args supports{};
  supports.in_place_inputs = ~std::uint64_t{0};
  kp_workspace_args workspace{};
  if (answers(raw.supports, supports) && answers(raw.workspace_size, workspace)) {
    offer.support = {supports.priority, implementation.has(in_place) ? supports.in_place_inputs : 0,
                     supports.tensor_core_cost};
    offer.workspace_bytes = workspace.bytes;
  }
  return offer;
}

}  // namespace kp::host
