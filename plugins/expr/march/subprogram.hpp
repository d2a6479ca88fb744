// A program that the device's ordinary back end runs as part of a larger launch.
#pragma once

#include <span>

#include "../operations.hpp"

namespace expr::march {

class Subprogram {
public:
  /// The program has one output. `problem` is the larger launch's.
  Subprogram(const Program& program, const kp::Problem& problem);

  static std::size_t workspace_bytes(const Program& program, const kp::Problem& problem);

  /// Inputs beyond the program's are ignored. It uses the call's workspace from an offset on.
  void operator()(const kp::Call& call, std::span<void* const> inputs, void* output,
                  std::size_t workspace_offset) const;

private:
  std::vector<kp::TensorType> types_;  // the inputs, then the output
  kp::Launcher launcher_;
};

}  // namespace expr::march
