#pragma once

#include <memory>
#include <span>

#include "calls.hpp"

namespace native {

class Program {
public:
  /// The shapes of the request's inputs must outlive it.
  Program(const kp_request& request, DLDevice of_results);

  /// None if there is nothing to add. Otherwise the failed checks, and the length of each result.
  nb::object run(std::span<const DLTensor> arguments, std::span<DLTensor> results,
                 void* stream) const;

  /// Their types.
  std::vector<DLTensor> inputs, outputs;

private:
  struct Free {
    void operator()(kp_program* program) const;
  };
  std::unique_ptr<kp_program, Free> raw_;
};

}  // namespace native
