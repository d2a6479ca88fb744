#include "registry/task.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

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

// A member may read only part of an input, as a look-up in a table does.
Cost cost_of_group(const Task& task) {
  Cost total;
  std::vector<double> touched(task.inputs.size());
  for (const FusedMember& member : task.group->members) {
    const Cost cost = cost_of(member.task);
    total.flops += cost.flops * static_cast<double>(task.group->passes.value_or(Passes{}).count);
    for (const std::size_t value : member.operands) {
      if (value < touched.size()) touched[value] += cost.bytes;
    }
  }
  for (std::size_t i = 0; i < touched.size(); ++i)
    total.bytes += std::min(touched[i], static_cast<double>(task.inputs[i].bytes()));
  for (const TensorType& type : task.outputs) total.bytes += static_cast<double>(type.bytes());
  return total;
}

std::size_t position_of(const Task& task, std::string_view name) {
  return std::ranges::find(task.inputs, name, &Operand::name) - task.inputs.begin();
}

// Each name of an input becomes its position. A name before a bracket is a function's.
std::string without_names(const Task& task, std::string_view expression) {
  const auto in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; };
  std::string text;
  while (!expression.empty()) {
    const std::string_view word = expression.substr(
        0, std::max<std::size_t>(std::ranges::find_if_not(expression, in_word) - expression.begin(),
                                 1));
    expression.remove_prefix(word.size());
    const std::size_t position = position_of(task, word);
    const std::size_t next = std::min(expression.find_first_not_of(' '), expression.size());
    const bool is_input =
        position < task.inputs.size() && !expression.substr(next).starts_with('(');
    text += is_input ? fmt::format("#{}", position) : std::string(word);
  }
  return text;
}

}  // namespace

std::vector<std::string> member_labels(const Task& task) {
  if (!task.group) return {};
  std::vector<std::string> labels(task.group->members.size());
  std::ranges::transform(task.group->members, labels.begin(), &FusedMember::label);
  return labels;
}

std::string signature(const Task& task) {
  std::string text = task.operation->name;
  for (const Operand& input : task.inputs) {
    text += fmt::format(" {}{}", to_string(input), input.mapped ? " mapped" : "");
    if (!task.group) text += fmt::format(" #{}", position_of(task, input.name));
  }
  for (const Argument& argument : task.arguments) {
    text += fmt::format("; {}: {}", argument.name,
                        argument.type == Type::expression ? without_names(task, argument.text)
                                                          : to_string(argument));
  }
  if (task.whole) text += " | part of " + signature(*task.whole);
  if (!task.group) return text;
  for (const FusedMember& member : task.group->members)
    text += fmt::format(" | {} of {}", signature(member.task), member.operands);
  if (const std::optional<Passes>& passes = task.group->passes) {
    text += fmt::format(" | {} passes carry {} and collect {}{}", passes->count, passes->carried,
                        passes->collected, passes->counted ? ", counted" : "");
  }
  return text + fmt::format(" | stores {}", task.group->outputs);
}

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
  if (task.group) return cost_of_group(task);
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
