#include "plan/fuse/extensions.hpp"

#include <algorithm>

#include "registry/raw_problem.hpp"

namespace kp::host::fusion {
namespace {

/// A Request in the ABI's structs.
class RawGroup {
public:
  RawGroup(const Plan& plan, const Request& request) : plan_(plan) {
    for (const ValueId input : request.inputs) inputs_.push_back(add_value(input));
    for (const Member* member : request.members) {
      const std::size_t* operands = numbers_of(member->compute.inputs);
      members_.push_back({sizeof(kp_member), &member->description->raw, operands,
                          add_value(member->compute.outputs[0])});
      member_list_.push_back(&members_.back());
    }
    group_ = {sizeof(kp_group),           inputs_.size(),      inputs_.data(),
              member_list_.size(),        member_list_.data(), request.outputs.size(),
              numbers_of(request.outputs)};
  }

  const kp_group* get() const { return &group_; }

private:
  const kp_tensor_type* add_value(ValueId value) {
    const TensorType& type = plan_.values[value].type;
    numbers_[value] = types_.size();
    types_.push_back({sizeof(kp_tensor_type), to_dlpack(type.dtype), type.rank(), {}});
    std::ranges::copy(type.shape, types_.back().shape);
    return &types_.back();
  }

  const std::size_t* numbers_of(const std::vector<ValueId>& values) {
    std::vector<std::size_t>& list = lists_.emplace_back();
    for (const ValueId value : values) list.push_back(numbers_.at(value));
    return list.data();
  }

  const Plan& plan_;
  std::map<ValueId, std::size_t> numbers_;
  std::deque<kp_tensor_type> types_;
  std::deque<std::vector<std::size_t>> lists_;
  std::deque<kp_member> members_;
  std::vector<const kp_tensor_type*> inputs_;
  std::vector<const kp_member*> member_list_;
  kp_group group_{};
};

/// False if the plugin refuses; a failure throws.
template <class Args>
bool call(const Plugin& plugin, kp_status (*callback)(Args*), Args& args, const Location& where) {
  kp_message message{sizeof(kp_message), {}, {}};
  args.struct_size = sizeof args;
  args.message = &message;
  const kp_status status = callback(&args);
  if (status == KP_OK || status == KP_REFUSED) return status == KP_OK;
  message.text[sizeof message.text - 1] = '\0';
  throw Error(Exit::machine_failed, std::string("fusion failed: ") + message.text, where,
              "it comes from " + plugin.path.string() + "; --no-fuse does without");
}

const Location& place_of(const Request& request) { return request.members[0]->compute.task.where; }

/// The operation of one group. The plugin keeps the implementation until this goes.
struct GroupOperation : Operation {
  kp_operation declaration{};
  std::shared_ptr<const kp_implementation> bound{};
};

}  // namespace

Member described(Compute compute, const DeviceInfo& device) {
  Member step{std::move(compute), nullptr};
  const Task& task = step.compute.task;
  const Plugin& plugin = *task.operation->plugin;
  const auto* table =
      static_cast<const kp_describe_extension*>(plugin.extension(KP_EXTENSION_DESCRIBE));
  if (table == nullptr || table->describe == nullptr) return step;
  if (step.compute.impl || task.outputs.size() != 1) return step;

  const RawProblem problem(task, device);
  kp_describe_args args{};
  args.operation = task.operation->raw->name;
  args.problem = problem.get();
  if (!call(plugin, table->describe, args, task.where)) return step;
  const kp_description* given = args.description;
  if (given == nullptr || given->expression == nullptr || given->name_count != task.inputs.size()) {
    throw Error(
        Exit::machine_failed,
        task.operation->name + " must describe itself with an expression and a name for each input",
        task.where, "it comes from " + plugin.path.string() + "; --no-fuse does without");
  }

  auto copy = std::make_shared<Description>();
  copy->expression = given->expression;
  for (const char* name : std::span(given->names, given->name_count))
    copy->names.push_back(text_or_empty(name));
  for (const std::string& name : copy->names) copy->name_list.push_back(name.c_str());
  copy->raw = *given;
  copy->raw.struct_size = sizeof(kp_description);
  copy->raw.expression = copy->expression.c_str();
  copy->raw.names = copy->name_list.data();
  step.description = std::move(copy);
  return step;
}

std::optional<Runner> Runner::find(Plan& plan, const Registry& registry) {
  for (const Plugin& plugin : registry.plugins()) {
    const auto* table =
        static_cast<const kp_groups_extension*>(plugin.extension(KP_EXTENSION_GROUPS));
    if (table != nullptr && table->estimate != nullptr && table->bind != nullptr &&
        table->unbind != nullptr) {
      return Runner(plan, plugin, *table);
    }
  }
  return std::nullopt;
}

std::optional<double> Runner::seconds(const Request& request) const {
  const RawGroup group(*plan_, request);
  const kp_device device = plan_->device.raw();
  kp_estimate_args args{0, group.get(), &device, nullptr, 0};
  if (!call(*plugin_, table_->estimate, args, place_of(request))) return std::nullopt;
  return args.seconds;
}

Compute Runner::bind(const Request& request) const {
  const RawGroup group(*plan_, request);
  const kp_device device = plan_->device.raw();
  kp_bind_args args{0, group.get(), &device, nullptr, nullptr};
  if (!call(*plugin_, table_->bind, args, place_of(request)) || args.implementation == nullptr) {
    fail(plugin_->path.string() + " refused a group that it had accepted",
         "--no-fuse does without");
  }
  auto operation = std::make_shared<GroupOperation>();
  operation->bound = {args.implementation, table_->unbind};
  operation->declaration.struct_size = sizeof(kp_operation);
  operation->declaration.name = "fused";
  operation->raw = &operation->declaration;
  operation->plugin = plugin_;
  operation->name = operation->declaration.name;
  operation->implementations = {
      {args.implementation, plugin_, text_or_empty(args.implementation->name)}};
  plan_->group_operations.push_back(operation);

  Compute compute{.task = {.operation = operation.get(), .where = place_of(request)},
                  .inputs = request.inputs,
                  .outputs = request.outputs};
  for (const ValueId input : request.inputs)
    compute.task.inputs.push_back(plan_->values[input].type);
  for (const ValueId output : request.outputs)
    compute.task.outputs.push_back(plan_->values[output].type);
  for (const Member* member : request.members) {
    compute.step_numbers.push_back(member->compute.step_numbers[0]);
    compute.fused.push_back(describe(*plan_, member->compute));
  }
  return compute;
}

}  // namespace kp::host::fusion
