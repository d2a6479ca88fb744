#include "pipeline/pipeline.hpp"

#include "base/text.hpp"

namespace kp::host {
namespace {

void add_operations(const std::vector<Step>& steps, std::vector<const OperationStep*>& found) {
  for (const Step& step : steps) {
    if (const auto* operation = std::get_if<OperationStep>(&step)) found.push_back(operation);
    if (const auto* loop = std::get_if<LoopStep>(&step)) add_operations(loop->steps, found);
    if (const auto* branch = std::get_if<BranchStep>(&step)) {
      add_operations(branch->steps, found);
      add_operations(branch->otherwise, found);
    }
  }
}

}  // namespace

Input modelled_on(Input input, const TensorType& model) {
  input.dtype = input.dtype.value_or(model.dtype);
  input.shape = input.shape.value_or(model.shape);
  input.like.reset();
  return input;
}

std::vector<const OperationStep*> operations_in(const std::vector<Step>& steps) {
  std::vector<const OperationStep*> found;
  add_operations(steps, found);
  return found;
}

void reject_ragged(const Word& name) {
  reject(name.where, in_quotes(name.text) +
                         " is collected under `while`, so its length is not known in advance "
                         "and it can only be an output");
}

}  // namespace kp::host
