// One task's tensors on a device, apart from any pipeline: for trying implementations on copies.
#pragma once

#include "execute/prepared_step.hpp"

namespace kp::host {

/// NaN in every float dtype, so that an element left unwritten shows.
inline constexpr unsigned char poison_byte = 0xff;

/// Seeded test data: standard normal for floats, and -9 to 9 for integers.
Generator test_data(DType dtype, std::uint64_t seed);

class Workbench {
public:
  /// Inputs hold test data. A step's inputs of one name are one tensor, as in the pipeline.
  Workbench(const Task& task, Device& device, std::size_t workspace_bytes, std::uint64_t seed = 1);

  /// Other test data, at the same addresses.
  void refill(std::uint64_t seed);
  void set_input(std::size_t index, const Tensor& host);
  /// Fills the outputs and the workspace with poison.
  void poison();
  void launch(PreparedStep& step) { step.launch(device_, inputs_, outputs_, workspace_); }

  /// Waits, and copies to the host.
  std::vector<HostTensor> outputs() const;
  // These wait, and on a CPU hold only until the tensors change.
  std::vector<HostTensor> view_inputs() const { return view_all(device_, task_.inputs, inputs_); }
  std::vector<HostTensor> view_outputs() const {
    return view_all(device_, task_.outputs, outputs_);
  }

private:
  void* keep(Memory memory) { return owned_.emplace_back(std::move(memory)).get(); }

  Task task_;
  Device& device_;
  std::vector<Memory> owned_;
  Pointers inputs_;
  Pointers outputs_;
  void* workspace_;
  std::size_t workspace_bytes_;
};

}  // namespace kp::host
