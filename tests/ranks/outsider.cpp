// Someone else's operations: a running difference that says how ranks share it, the same that does
// not, and one that fails on a chosen value.
#include <csignal>
#include <kernelpipe/partition.hpp>
#include <kernelpipe/plugin.hpp>

namespace {

kp::OperationSpec like_its_input(const char* name) {
  return {.name = name,
          .summary = "For tests",
          .inputs = {"x"},
          .infer = [](const kp::Problem& problem) {
            return std::vector<kp::TensorType>{problem.input(0)};
          }};
}

void difference(const kp::Call& call) {
  const double* x = call.in<double>(0);
  for (kp::Int64 i = 0; i < call.output().size(); ++i)
    call.out<double>()[i] = x[i] - (i > 1 ? x[i - 2] : 0);
}

void fail_on_request(const kp::Call& call) {
  for (kp::Int64 i = 0; i < call.output().size(); ++i) {
    const double x = call.out<double>()[i] = call.in<double>(0)[i];
    if (x == -1) throw std::runtime_error("it met a -1");
    if (x == -2) std::raise(SIGSEGV);
    if (x == -3) std::raise(SIGKILL);
  }
}

template <void (*run)(const kp::Call&)>
kp::ImplementationSpec on_cpu(const char* operation) {
  return {.operation = operation,
          .name = "reference",
          .device = kp::DeviceKind::cpu,
          .prepare = [](const kp::Problem&) -> kp::Launcher { return run; }};
}

const kp::Operation divided(like_its_input("divided"));
const kp::Operation undivided(like_its_input("undivided"));
const kp::Operation fragile(like_its_input("fragile"));
const kp::Implementation divided_on_cpu(on_cpu<difference>("divided"));
const kp::Implementation undivided_on_cpu(on_cpu<difference>("undivided"));
const kp::Implementation fragile_on_cpu(on_cpu<fail_on_request>("fragile"));

const kp::Partitioner divided_partitioner("divided",
                                          [](const kp::Problem& problem, const kp::Large&) {
                                            return kp::by_rows(problem, 2);
                                          });
const kp::Partitioner fragile_partitioner("fragile",
                                          [](const kp::Problem& problem, const kp::Large&) {
                                            return kp::by_rows(problem);
                                          });

}  // namespace

KERNELPIPE_PLUGIN("ranks_outsider", "1.0")
