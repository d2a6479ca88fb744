#include "execute/workbench.hpp"

namespace kp::host {

Generator test_data(DType dtype, std::uint64_t seed) {
  if (is_float(dtype)) return {.kind = Generator::Kind::normal, .seed = seed};
  return {.kind = Generator::Kind::uniform, .scale = 19, .integer = -9, .seed = seed};
}

Workbench::Workbench(const Task& task, Device& device, std::size_t workspace_bytes,
                     std::uint64_t seed)
    : task_(task),
      device_(device),
      workspace_(keep(device.allocate(workspace_bytes))),
      workspace_bytes_(workspace_bytes) {
  std::map<std::string, void*> by_name;
  for (const Operand& input : task.inputs) {
    void*& data = by_name[input.name];
    if (data == nullptr || task.group) {  // a group may read what one name held at two times
      data = keep(input.mapped ? device.allocate_mapped(input.bytes())
                               : device.allocate(input.bytes()));
    }
    inputs_.push_back(data);
  }
  for (const TensorType& output : task.outputs)
    outputs_.push_back(keep(device.allocate(output.bytes())));
  refill(seed);
}

void Workbench::refill(std::uint64_t seed) {
  for (std::size_t i = inputs_.size(); i-- > 0;) {
    const Operand& input = task_.inputs[i];
    device_.generate(test_data(input.dtype, seed * any_number + i), {input, inputs_[i]});
  }
}

void Workbench::set_input(std::size_t index, const Tensor& host) {
  device_.copy(inputs_[index], host.data, host.bytes());
  device_.synchronize();
}

void Workbench::poison() {
  device_.fill(workspace_, poison_byte, workspace_bytes_);
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    device_.fill(outputs_[i], poison_byte, task_.outputs[i].bytes());
  }
}

std::vector<HostTensor> Workbench::outputs() const {
  return download_all(device_, task_.outputs, outputs_);
}

}  // namespace kp::host
