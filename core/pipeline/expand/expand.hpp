// Writes out `use`, `for`, `size`, each `if` over params and sizes, and each `in` that is left out.
#pragma once

#include <kernelpipe/abi.h>

#include "pipeline/pipeline.hpp"

namespace kp::host {

/// What expansion asks about operations and files. It asks for a type only if a step needs one to
/// be read, so a runaway is found before any time goes into planning it.
class Inference {
public:
  virtual ~Inference() = default;

  /// Null if no plugin has it.
  virtual const kp_operation* declaration(const std::string& op) const = 0;
  /// `input` has no `like`.
  virtual TensorType type_of(const Input& input) = 0;
  virtual std::vector<TensorType> types_of(const OperationStep& step,
                                           const std::vector<TensorType>& inputs) = 0;
};

/// Turns `source` into `steps`, and adds the inputs of used pipelines. A second call does nothing.
void expand(Pipeline& pipeline, Inference& inference);

}  // namespace kp::host
