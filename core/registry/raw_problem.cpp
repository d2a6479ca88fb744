#include "registry/raw_problem.hpp"

#include <fmt/format.h>

#include <atomic>
#include <cstring>

namespace kp::host {
namespace {

std::atomic<const char*> current_plugin = nullptr;

}  // namespace

std::recursive_mutex& plugin_mutex() {
  static std::recursive_mutex mutex;
  return mutex;
}

RawProblem::RawProblem(Task task, DeviceInfo device, std::string config,
                       std::size_t workspace_limit)
    : task_(std::move(task)),
      device_(std::move(device)),
      config_(std::move(config)),
      raw_device_(device_.raw()) {
  const DLDeviceType memory = device_.kind == DeviceKind::cuda ? kDLCUDA : kDLCPU;
  for (const Operand& input : task_.inputs) {
    inputs_.push_back(describe(input, input.mapped && memory == kDLCUDA ? kDLCUDAHost : memory));
    input_names_.push_back(input.name.c_str());
  }
  for (const TensorType& output : task_.outputs) outputs_.push_back(describe(output, memory));
  for (const Argument& argument : task_.arguments) {
    void* array = argument.array.data;
    parameters_.push_back(&values_.emplace_back(
        kp_value{sizeof(kp_value), argument.name.c_str(), static_cast<std::int32_t>(argument.type),
                 argument.integer, argument.number, argument.text.c_str(),
                 array != nullptr ? describe(argument.array, kDLCPU, array) : nullptr}));
  }
  if (task_.whole) whole_ = std::make_unique<RawProblem>(*task_.whole, device_, config_);
  problem_ = {sizeof(kp_problem),  inputs_.size(),     inputs_.data(),
              input_names_.data(), outputs_.size(),    outputs_.data(),
              parameters_.size(),  parameters_.data(), &raw_device_,
              config_.c_str(),     workspace_limit,    whole_ ? &whole_->problem_ : nullptr};
}

DLTensor* RawProblem::describe(const TensorType& type, DLDeviceType memory, void* data) {
  Shape& shape = extents_.emplace_back(type.shape);
  Shape& strides = extents_.emplace_back(shape.size(), 1);
  for (int axis = type.rank() - 1; axis > 0; --axis)
    strides[axis - 1] = strides[axis] * shape[axis];
  return &tensors_.emplace_back(DLTensor{data,
                                         {memory, memory == kDLCUDA ? device_.ordinal : 0},
                                         type.rank(),
                                         to_dlpack(type.dtype),
                                         shape.data(),
                                         strides.data(),
                                         0});
}

void RawProblem::set_data(const Pointers& inputs, const Pointers& outputs) {
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs_[i]->data = inputs[i];
  for (std::size_t i = 0; i < outputs.size(); ++i) outputs_[i]->data = outputs[i];
}

std::optional<kp_message> RawProblem::guarded(
    const Plugin& plugin, const std::function<kp_status(kp_message&)>& body) const {
  kp_message message{sizeof(kp_message), {}, {}};
  kp_status status = KP_FAILED;
  current_plugin = plugin.path.c_str();
  try {
    status = body(message);
  } catch (const std::exception& error) {
    std::snprintf(message.text, sizeof message.text, "the plugin threw: %s", error.what());
  } catch (...) {
    std::snprintf(message.text, sizeof message.text, "the plugin threw an exception");
  }
  current_plugin = nullptr;
  if (status == KP_OK) return std::nullopt;

  message.text[sizeof message.text - 1] = message.parameter[sizeof message.parameter - 1] = '\0';
  if (message.text[0] == '\0') std::snprintf(message.text, sizeof message.text, "no reason given");
  if (status == KP_REFUSED) return message;
  throw Error(Exit::machine_failed,
              fmt::format("{} failed: {}", task_.operation->name, message.text), task_.where,
              "it comes from " + plugin.path.string());
}

std::optional<kp_message> RawProblem::launch(const Implementation& implementation,
                                             kp_launch_args& args) const {
  const kp_implementation& raw = *implementation.raw;
  // There is one emulator, whatever a kernel allows.
  return implementation.has(concurrent) && implementation.device() != DeviceKind::emulator
             ? call_unlocked(*implementation.plugin, raw.launch, raw.context, args)
             : call(*implementation.plugin, raw.launch, raw.context, args);
}

void RawProblem::reject_with(const kp_message& refusal) const {
  Location where = task_.where;
  for (const Argument& argument : task_.arguments) {
    if (argument.name == refusal.parameter && argument.where.file) where = argument.where;
  }
  reject(where, fmt::format("{}: {}", task_.operation->name, refusal.text));
}

const char* running_plugin() noexcept { return current_plugin; }

}  // namespace kp::host
