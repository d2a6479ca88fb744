#include "plan/fuse/description.hpp"

#include "registry/raw_problem.hpp"

namespace kp::host::fusion {

void blame(const Plugin& plugin, const std::string& cause, const Location& where) {
  throw Error(Exit::machine_failed, cause, where,
              "it comes from " + plugin.path.string() + "; --no-fuse does without");
}

Member described(Compute compute, const DeviceInfo& device) {
  Member step{std::move(compute), nullptr};
  const Task& task = step.compute.task;
  const Plugin& plugin = *task.operation->plugin;
  const auto table = plugin.table<kp_describe_extension>(KP_EXTENSION_DESCRIBE);
  if (table.describe == nullptr || !step.may_join()) return step;

  const RawProblem problem(task, device);
  kp_describe_args args{};
  args.operation = task.operation->raw->name;
  args.problem = problem.get();
  if (!call(plugin, table.describe, args, task.where)) return step;

  auto copy = std::make_shared<Description>();
  kp_description& raw = copy->raw = read_sized(args.description);
  if (raw.expression == nullptr || raw.name_count != task.inputs.size() ||
      (raw.names == nullptr && raw.name_count > 0)) {
    blame(
        plugin,
        task.operation->name + " must describe itself with an expression and a name for each input",
        task.where);
  }
  copy->expression = raw.expression;
  for (const char* name : std::span(raw.names, raw.name_count))
    copy->names.push_back(text_or_empty(name));
  for (const std::string& name : copy->names) copy->name_list.push_back(name.c_str());
  raw.expression = copy->expression.c_str();
  raw.names = copy->name_list.data();
  step.description = std::move(copy);
  return step;
}

}  // namespace kp::host::fusion
