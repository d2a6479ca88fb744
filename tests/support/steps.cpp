#include "support/steps.hpp"

#include <algorithm>
#include <limits>

#include "execute/workbench.hpp"
#include "pipeline/yaml.hpp"
#include "support/pipelines.hpp"
#include "verify/compare.hpp"

namespace kp::test {
using namespace host;
namespace {

const host::Operation& operation_of(const StepCase& step) {
  const host::Operation* operation = registry().find(step.op);
  if (operation == nullptr) reject({}, "no operation " + step.op);
  return *operation;
}

std::pair<Task, Offer> bind(const StepCase& step, const std::vector<TensorType>& inputs,
                            const DeviceInfo& device) {
  const host::Operation& operation = operation_of(step);
  std::vector<Operand> operands;
  operands.reserve(inputs.size());
  for (const TensorType& type : inputs) {
    operands.push_back({type, std::string(1, static_cast<char>('a' + operands.size()))});
  }
  const Node parameters = parse_yaml("step", "{" + step.parameters + "}");
  const Task task = make_task(operation, operands, parameters.entries(), parameters.where);
  const host::Implementation* implementation = operation.find(step.impl, device.kind);
  if (implementation == nullptr) implementation = operation.find(step.impl, DeviceKind::cpu);
  if (implementation == nullptr) reject({}, "no implementation " + step.impl + " on this device");
  const Offer offer = ask(*implementation, task, device, step.config);
  if (!offer.accepted()) reject(task.where, offer.refusal);
  return {task, offer};
}

}  // namespace

HostTensor run_step(const StepCase& step, const std::vector<HostTensor>& inputs) {
  const bool on_cpu = operation_of(step).find(step.impl, DeviceKind::cpu) != nullptr;
  Device& chosen = device(step.device.empty() ? (on_cpu ? "cpu" : "cuda") : step.device);
  const auto [task, offer] = bind(step, {inputs.begin(), inputs.end()}, chosen.info());
  PreparedStep prepared(task, offer, chosen.info());
  Workbench bench(task, chosen, offer.workspace_bytes);
  for (std::size_t i = 0; i < inputs.size(); ++i) bench.set_input(i, inputs[i]);
  bench.poison();
  bench.launch(prepared);
  return bench.outputs()[0];
}

void compile_step(const StepCase& step, const std::vector<TensorType>& inputs,
                  int compute_capability) {
  const DeviceInfo nominal = describe_nominal_gpu(compute_capability);
  const auto [task, offer] = bind(step, inputs, nominal);
  const PreparedStep compiled(task, offer, nominal);
}

HostTensor random_tensor(const TensorType& type, std::uint64_t seed) {
  HostTensor tensor(type);
  device("cpu").generate(test_data(type.dtype, seed), tensor);
  return tensor;
}

HostTensor tensor_of(const TensorType& type, const std::vector<double>& values) {
  if (std::ssize(values) != type.size())
    throw std::logic_error("tensor_of: wrong number of values");
  HostTensor tensor(type);
  visit(type.dtype,
        [&]<class T>(T) { std::ranges::transform(values, tensor.as<T>(), cast<T, double>); });
  return tensor;
}

std::vector<double> values_of(const Tensor& tensor) {
  std::vector<double> values(tensor.size());
  visit(tensor.dtype, [&]<class T>(T) {
    std::transform(tensor.as<T>(), tensor.as<T>() + values.size(), values.begin(), cast<double, T>);
  });
  return values;
}

double largest_difference(const Tensor& got, const Tensor& want) {
  if (TensorType(got) != TensorType(want)) return std::numeric_limits<double>::infinity();
  return compare(got, want, {}).largest_error;
}

bool built_with_cuda() { return host::built_with_cuda(); }
bool has_gpu() { return !why_no_gpu(); }
bool gpu_is_required() { return std::getenv("KERNELPIPE_REQUIRE_GPU") != nullptr; }

std::uint64_t first_seed() {
  const char* given = std::getenv("KERNELPIPE_TEST_SEED");
  return given != nullptr ? std::stoull(given) : 0;
}

}  // namespace kp::test
