#include "plan/sharing/division.hpp"

#include "registry/raw_problem.hpp"

namespace kp::host::sharing {
namespace {

[[noreturn]] void blame_partition(const Task& task, const std::string& cause) {
  throw Error(Exit::machine_failed, task.operation->name + "'s partition is wrong: " + cause,
              task.where, "it comes from " + task.operation->plugin->path.string());
}

struct Question {
  Question(const Task& task, const std::vector<std::int32_t>& is_large, const kp_slab* slab,
           const DeviceInfo& device = describe_cpu())
      : shares(task.inputs.size()), reaches(task.inputs.size()) {
    const Operation& operation = *task.operation;
    const auto table = operation.plugin->table<kp_partition_extension>(KP_EXTENSION_PARTITION);
    if (table.partition == nullptr) return;
    args.operation = operation.raw->name;
    args.is_large = is_large.data();
    args.slab = slab;
    args.shares = shares.data();
    args.reaches = reaches.data();
    args.divisor = 1;
    const auto refused =
        RawProblem(task, device)
            .call(*operation.plugin, table.partition, operation.raw->context, args);
    refusal = refused ? std::optional<std::string>(refused->text) : std::nullopt;
  }

  std::vector<std::int32_t> shares;
  std::vector<Int64> reaches;
  kp_partition_args args{};
  std::optional<std::string> refusal = "its plugin does not say how to divide it";
};

bool has_rows(const TensorType& type, Int64 rows) {
  return type.rank() > 0 && type.shape[0] == rows;
}

void vet_division(const Task& task, const Division& division) {
  const Partition& partition = division.partition;
  if (partition.join > Join::one) blame_partition(task, "it names no way to join the results");
  for (std::size_t i = 0; i < task.inputs.size(); ++i) {
    const auto& [share, reach] = partition.inputs[i];
    if (share > Share::once || reach < 0 || (reach > 0 && share != Share::rows) ||
        (share == Share::rows && !has_rows(task.inputs[i], partition.rows)))
      blame_partition(task, "its share of " + task.inputs[i].name + " cannot be had");
    if (share > Share::rows && division.reach() > 0)
      blame_partition(task, "with a reach, inputs are whole or by rows");
  }
  for (const TensorType& output : task.outputs) {
    if (division.gives_rows() && !has_rows(output, partition.rows))
      blame_partition(task, "its result does not have those rows");
  }
  if (!division.gives_rows() && division.reach() > 0 && !partition.counts_own_rows)
    blame_partition(task, "with a reach, it must count only its own rows");
}

}  // namespace

Int64 Division::reach() const {
  Int64 most = 0;
  for (const Partition::Input& input : partition.inputs) most = std::max(most, input.reach);
  return most;
}

std::optional<Division> divide(const Task& task, std::vector<std::int32_t> is_large,
                               const Ranks& ranks, const DeviceInfo& device, std::string& refusal) {
  const Question question(task, is_large, nullptr, device);
  const kp_partition_args& args = question.args;
  if (question.refusal || args.rows < ranks.count) {
    refusal = question.refusal.value_or("it has fewer rows than there are ranks");
    return std::nullopt;
  }
  Division division{{.rows = args.rows,
                     .wraps = args.wraps != 0,
                     .join = static_cast<Join>(args.join),
                     .counts_own_rows = args.counts_own_rows != 0,
                     .divisor = args.divisor,
                     .repeats_together = std::max<Int64>(args.repeats_together, 1)},
                    args.repeats != nullptr ? args.repeats : "",
                    std::move(is_large)};
  for (std::size_t i = 0; i < task.inputs.size(); ++i)
    division.partition.inputs.push_back(
        {static_cast<Share>(question.shares[i]), question.reaches[i]});
  vet_division(task, division);
  return division;
}

Task part_of(const Task& whole) {
  Task part = whole;
  if (!part.whole) part.whole = std::make_shared<const Task>(whole);
  return part;
}

void set_parameter(Task& task, const std::string& name, const std::string& value) {
  std::vector<Argument> arguments;
  bool is_known = false;
  for (const kp_parameter* declared : task.operation->parameters()) {
    const auto old =
        std::ranges::find(task.arguments, std::string_view(declared->name), &Argument::name);
    if (name == declared->name) {
      arguments.push_back(argument_from_text(*declared, value));
      is_known = true;
    } else if (old != task.arguments.end()) {
      arguments.push_back(*old);
    }
  }
  if (!is_known) blame_partition(task, "it has no parameter `" + name + "`");
  task.arguments = std::move(arguments);
}

std::optional<Task> task_for(const Task& whole, const Division& division, const Window& window) {
  const kp_slab slab{sizeof(kp_slab), window.held.begin, window.held.count(), window.own.begin,
                     window.own.count()};
  const Question question(whole, division.is_large, &slab);
  if (question.refusal) blame_partition(whole, "it refuses a slab: " + *question.refusal);
  const Join join = division.partition.join;
  if (question.args.is_idle != 0 && (join == Join::sum || join == Join::one)) return std::nullopt;

  Task task = part_of(whole);
  for (std::size_t i = 0; i < question.args.setting_count; ++i)
    set_parameter(task, question.args.settings[2 * i], question.args.settings[2 * i + 1]);
  for (std::size_t i = 0; i < task.inputs.size(); ++i) {
    if (division.partition.inputs[i].share == Share::rows) task.inputs[i].shape[0] = slab.count;
  }
  infer_outputs(task);
  for (std::size_t i = 0; i < task.outputs.size(); ++i) {
    TensorType wanted = whole.outputs[i];
    if (join == Join::rows) wanted.shape[0] = slab.count;
    if (join == Join::sum) wanted.dtype = task.outputs[i].dtype;
    if (task.outputs[i] != wanted)
      blame_partition(whole,
                      "a slab gives " + to_string(task.outputs[i]) + ", not " + to_string(wanted));
  }
  return task;
}

}  // namespace kp::host::sharing
