// How a plugin says no. The wrapper turns these into a status and a message.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace kp {

/// The problem is wrong (from infer) or not one for this implementation (from supports).
/// Any other exception reports a failure of the machine.
class Refusal : public std::runtime_error {
public:
  explicit Refusal(const std::string& reason, std::string parameter = {})
      : std::runtime_error(reason), parameter_(std::move(parameter)) {}

  /// The parameter at fault, if any: the host points at it in the pipeline file.
  const std::string& parameter() const { return parameter_; }

private:
  std::string parameter_;
};

}  // namespace kp
