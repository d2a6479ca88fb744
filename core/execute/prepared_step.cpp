#include "execute/prepared_step.hpp"

#include <algorithm>

#include "device/emulator/session.hpp"

namespace kp::host {

PreparedStep::PreparedStep(const Task& task, const Offer& offer, const DeviceInfo& device)
    : implementation_(*offer.implementation),
      workspace_bytes_(offer.workspace_bytes),
      problem_(task, implementation_.device() == DeviceKind::cpu ? describe_cpu() : device,
               offer.config, offer.workspace_limit),
      has_work_(std::ranges::any_of(task.outputs, [](auto& type) { return type.size() > 0; })) {
  const kp_implementation& raw = *implementation_.raw;
  if (!has_work_ || raw.prepare == nullptr) return;
  kp_prepare_args args{};
  if (const auto refusal = problem_.call(*implementation_.plugin, raw.prepare, raw.context, args)) {
    problem_.reject_with(*refusal);
  }
  state_ = args.state;
}

PreparedStep::~PreparedStep() {
  const kp_implementation& raw = *implementation_.raw;
  if (!has_work_ || raw.prepare == nullptr || raw.release == nullptr) return;
  kp_release_args args{sizeof args, raw.context, state_};
  const std::scoped_lock lock(plugin_mutex());
  raw.release(&args);
}

void PreparedStep::launch(Device& device, const Pointers& inputs, const Pointers& outputs,
                          void* workspace) {
  if (!has_work_) return;
  if (implementation_.device() == DeviceKind::cpu && !device.shares_host_memory()) {
    launch_through_host(device, inputs, outputs);
  } else {
    call(inputs, outputs, workspace, device.stream());
  }
}

void PreparedStep::call(const Pointers& inputs, const Pointers& outputs, void* workspace,
                        void* stream) {
  problem_.set_data(inputs, outputs);
  kp_launch_args args{};
  args.state = state_;
  args.workspace = workspace;
  args.workspace_bytes = workspace_bytes_;
  args.stream = stream;
  std::optional<emulator::StepScope> emulated;
  if (implementation_.device() == DeviceKind::emulator) emulated.emplace(args);
  if (const auto refusal = problem_.launch(implementation_, args)) {
    problem_.reject_with(*refusal);
  }
}

void PreparedStep::launch_through_host(Device& device, const Pointers& inputs,
                                       const Pointers& outputs) {
  const Task& task = problem_.task();
  const std::vector<HostTensor> host_inputs = download_all(device, task.inputs, inputs);
  const std::vector<HostTensor> host_outputs(task.outputs.begin(), task.outputs.end());
  call(pointers_of(host_inputs), pointers_of(host_outputs), allocate_host(workspace_bytes_).get(),
       nullptr);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    device.copy(outputs[i], host_outputs[i].data, host_outputs[i].bytes());
  }
  device.synchronize();
}

}  // namespace kp::host
