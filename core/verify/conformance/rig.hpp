// A task's tensors in one block of device memory, with a guard band on both sides of each.
#pragma once

#include "execute/prepared_step.hpp"

namespace kp::host::conformance {

/// The bytes that memory holds before a launch.
struct Poison {
  unsigned char output;
  unsigned char workspace;
};

class Rig {
public:
  /// With `in_place_input`, the first output is that input.
  Rig(const Task& task, std::size_t workspace_bytes, Device& device,
      std::optional<std::size_t> in_place_input = {});

  void load(const std::vector<HostTensor>& inputs, Poison poison);
  void launch(PreparedStep& step);
  /// Waits for the device. Throws if anything but the outputs and the workspace has changed.
  std::vector<HostTensor> collect();

private:
  struct Part {
    std::string name;
    std::size_t offset = 0;
    std::size_t bytes = 0;
    bool writable = false;
  };

  std::size_t add_part(std::string name, std::size_t bytes, bool writable);
  Pointers addresses(const std::vector<std::size_t>& parts) const;
  void check_untouched(const Part& part, const unsigned char* after) const;

  const Task* task_;
  Device* device_;
  std::vector<Part> parts_;
  std::vector<std::size_t> inputs_;  // these three are indices of parts
  std::vector<std::size_t> outputs_;
  std::size_t workspace_ = 0;
  std::vector<unsigned char> before_;
  Memory memory_;
};

}  // namespace kp::host::conformance
