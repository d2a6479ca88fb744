// An implementation made ready for one task.
#pragma once

#include "device/device.hpp"
#include "registry/raw_problem.hpp"

namespace kp::host {

class PreparedStep {
public:
  /// May compile. For a nominal GPU that is all it does, and the step cannot be launched.
  PreparedStep(const Task& task, const Offer& offer, const DeviceInfo& device);
  PreparedStep(const PreparedStep&) = delete;
  PreparedStep& operator=(const PreparedStep&) = delete;
  ~PreparedStep();

  /// The pointers are the device's. A CPU implementation on a GPU gets the copies that it needs.
  void launch(Device& device, const Pointers& inputs, const Pointers& outputs, void* workspace);

private:
  void call(const Pointers& inputs, const Pointers& outputs, void* workspace, void* stream);
  void launch_through_host(Device& device, const Pointers& inputs, const Pointers& outputs);

  Implementation implementation_;
  std::size_t workspace_bytes_;
  RawProblem problem_;
  bool has_work_;
  void* state_ = nullptr;
};

/// The data pointers of any list of tensors.
template <class Tensors>
Pointers pointers_of(const Tensors& tensors) {
  Pointers pointers;
  pointers.reserve(tensors.size());
  for (const Tensor& tensor : tensors) pointers.push_back(tensor.data);
  return pointers;
}

/// Copies tensors of the given types from a device.
template <class Types>
std::vector<HostTensor> download_all(Device& device, const Types& types, const Pointers& data) {
  std::vector<HostTensor> tensors(data.size());
  for (std::size_t i = 0; i < data.size(); ++i) tensors[i] = device.download(types[i], data[i]);
  return tensors;
}

/// The same, but where the host shares the device's memory they are views, and not copies.
template <class Types>
std::vector<HostTensor> view_all(Device& device, const Types& types, const Pointers& data) {
  if (!device.shares_host_memory()) return download_all(device, types, data);
  std::vector<HostTensor> tensors(data.size());
  for (std::size_t i = 0; i < data.size(); ++i)
    static_cast<Tensor&>(tensors[i]) = {types[i], data[i]};
  return tensors;
}

}  // namespace kp::host
