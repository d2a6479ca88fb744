#include "plan/inference.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "pipeline/expand/expand.hpp"
#include "plan/passes.hpp"

namespace kp::host {
namespace {

class PluginInference : public Inference {
public:
  explicit PluginInference(const Registry& registry) : registry_(registry) {}

  const kp_operation* declaration(const std::string& op) const override {
    const Operation* operation = registry_.find(op);
    return operation != nullptr ? operation->raw : nullptr;
  }

  TensorType type_of(const Input& input) override {
    Plan alone{.pipeline = {.inputs = {input}}};
    plan_inputs(alone, {.device = alone.device});
    return alone.values[0].type;
  }

  // Recursion and `for` ask the same many times.
  std::vector<TensorType> types_of(const OperationStep& step,
                                   const std::vector<TensorType>& inputs) override {
    std::string question = fmt::format("{} {}", step.op.text, step.out.size());
    std::vector<Operand> operands;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      operands.push_back({inputs[i], step.in[i].text});
      question += " " + step.in[i].text + " " + to_string(inputs[i]);
    }
    question += meaning_of(Node(step.parameters, step.where));
    if (const auto known = answers_.find(question); known != answers_.end()) return known->second;
    const Task task = task_of(step, operation_named(registry_, step.op), std::move(operands));
    return answers_[question] = task.outputs;
  }

private:
  const Registry& registry_;
  std::map<std::string, std::vector<TensorType>> answers_;
};

}  // namespace

const Operation& operation_named(const Registry& registry, const Word& name) {
  if (const Operation* operation = registry.find(name.text)) return *operation;
  std::string hint = suggestion(name.text, registry.operation_names());
  for (const Refused& refused : registry.refused()) {
    hint += fmt::format("\n        {} was refused: {}", refused.path.string(), refused.reason);
  }
  reject(name.where, "no plugin has an operation " + in_quotes(name.text), hint);
}

Task task_of(const OperationStep& step, const Operation& operation, std::vector<Operand> operands) {
  Task task = make_task(operation, std::move(operands), step.parameters, step.where);
  if (step.out.size() == task.outputs.size()) return task;
  reject(step.where, fmt::format("{} needs {} name(s) under `out`, not {}", operation.name,
                                 task.outputs.size(), step.out.size()));
}

void expand(Pipeline& pipeline, const Registry& registry) {
  PluginInference inference(registry);
  expand(pipeline, inference);
}

}  // namespace kp::host
