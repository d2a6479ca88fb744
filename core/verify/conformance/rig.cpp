#include "verify/conformance/rig.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace kp::host::conformance {
namespace {

constexpr std::size_t guard_bytes = 4096;
// Reading past an input brings in a NaN, and copying that past an output still shows.
constexpr unsigned char input_guard = 0xff;
constexpr unsigned char output_guard = 0xa5;

}  // namespace

Rig::Rig(const Task& task, std::size_t workspace_bytes, Device& device,
         std::optional<std::size_t> in_place_input)
    : task_(&task), device_(&device) {
  for (const Operand& input : task.inputs) {
    inputs_.push_back(
        add_part("input " + input.name, input.bytes(), inputs_.size() == in_place_input));
  }
  for (const TensorType& output : task.outputs) {
    const std::string name =
        task.outputs.size() == 1 ? "its output" : fmt::format("output {}", outputs_.size());
    outputs_.push_back(outputs_.empty() && in_place_input ? inputs_[*in_place_input]
                                                          : add_part(name, output.bytes(), true));
  }
  workspace_ = add_part("its workspace", workspace_bytes, true);
  memory_ = device.allocate(before_.size());
}

std::size_t Rig::add_part(std::string name, std::size_t bytes, bool writable) {
  const std::size_t offset = before_.size() + guard_bytes;
  parts_.push_back({std::move(name), offset, bytes, writable});
  before_.resize(round_up(offset + bytes + guard_bytes, alignment),
                 writable ? output_guard : input_guard);
  return parts_.size() - 1;
}

Pointers Rig::addresses(const std::vector<std::size_t>& parts) const {
  Pointers pointers(parts.size());
  std::ranges::transform(parts, pointers.begin(),
                         [&](std::size_t i) { return memory_.get() + parts_[i].offset; });
  return pointers;
}

void Rig::load(const std::vector<HostTensor>& inputs, Poison poison) {
  const auto fill = [&](std::size_t part, unsigned char byte) {
    std::memset(&before_[parts_[part].offset], byte, parts_[part].bytes);
  };
  for (const std::size_t output : outputs_) fill(output, poison.output);
  fill(workspace_, poison.workspace);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    std::copy_n(inputs[i].as<unsigned char>(), inputs[i].bytes(),
                &before_[parts_[inputs_[i]].offset]);
  }
  device_->copy(memory_.get(), before_.data(), before_.size());
  device_->synchronize();
}

void Rig::launch(PreparedStep& step) {
  step.launch(*device_, addresses(inputs_), addresses(outputs_), addresses({workspace_})[0]);
}

std::vector<HostTensor> Rig::collect() {
  device_->synchronize();
  const Memory copy = allocate_host(before_.size());
  const auto* after = reinterpret_cast<const unsigned char*>(copy.get());
  device_->copy(copy.get(), memory_.get(), before_.size());
  device_->synchronize();
  for (const Part& part : parts_) check_untouched(part, after);

  std::vector<HostTensor> outputs(task_->outputs.begin(), task_->outputs.end());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    std::copy_n(after + parts_[outputs_[i]].offset, outputs[i].bytes(),
                outputs[i].as<unsigned char>());
  }
  return outputs;
}

void Rig::check_untouched(const Part& part, const unsigned char* after) const {
  const auto require_same = [&](std::size_t from, std::size_t bytes, const char* deed) {
    if (std::memcmp(after + from, &before_[from], bytes) == 0) return;
    const unsigned char* changed =
        std::mismatch(after + from, after + from + bytes, &before_[from]).first;
    throw std::runtime_error(fmt::format("it {} {}: at offset {} of {} bytes", deed, part.name,
                                         changed - (after + part.offset), part.bytes));
  };
  require_same(part.offset - guard_bytes, guard_bytes, "writes before the start of");
  require_same(part.offset + part.bytes, guard_bytes, "writes past the end of");
  if (!part.writable) require_same(part.offset, part.bytes, "changes");
}

}  // namespace kp::host::conformance
