// A plan's buffers on a device: their memory, and getting tensors into and out of it.
#pragma once

#include "device/device.hpp"
#include "plan/plan.hpp"
#include "registry/raw_problem.hpp"

namespace kp::host {

class Storage {
public:
  Storage(const Plan& plan, Device& device);

  void* buffer(BufferId id) const { return table_[id]; }
  void* data(ValueId value) const {
    return static_cast<std::byte*>(table_[plan_.values[value].buffer]) + plan_.values[value].offset;
  }
  Pointers data(const std::vector<ValueId>& values) const;

  /// Where each buffer is now. Loops rotate it, and put it back when they end. A caller sets the
  /// entries of borrowed buffers.
  Pointers& table() { return table_; }

  void load_inputs();

private:
  void stream_in(TensorReader& reader, const Tensor& target);

  const Plan& plan_;
  Device& device_;
  std::vector<Memory> owned_;
  Pointers table_;
};

}  // namespace kp::host
