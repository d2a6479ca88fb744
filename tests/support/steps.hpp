// Runs one operation through the real registry, planner and device.
#pragma once

#include <string>
#include <vector>

#include "base/host_tensor.hpp"
#include "support/catch.hpp"

namespace kp::test {

using host::HostTensor;

struct StepCase {
  std::string op{};
  std::string impl{};        ///< runs on the GPU if it has to, else on the CPU
  std::string parameters{};  ///< YAML pairs: "radius: 2, boundary: wrap"
  std::string config{};
  std::string device{};  ///< to insist on "cpu", "cuda" or "emulator"
};

/// The step's first output. Inputs are named a, b, c and so on. Output and workspace start
/// poisoned. Throws host::Error as `kernelpipe run` would.
HostTensor run_step(const StepCase& step, const std::vector<HostTensor>& inputs);

/// Plans and prepares the step for a described GPU, so that NVRTC compiles its kernels. Needs no
/// GPU and launches nothing.
void compile_step(const StepCase& step, const std::vector<TensorType>& inputs,
                  int compute_capability = 90);

/// Seeded: normal for floats, and whole numbers in [-9, 9] for integers.
HostTensor random_tensor(const TensorType& type, std::uint64_t seed);
HostTensor tensor_of(const TensorType& type, const std::vector<double>& values);
std::vector<double> values_of(const Tensor& tensor);

/// The largest absolute difference; infinite if the types differ or only one side is NaN.
double largest_difference(const Tensor& got, const Tensor& want);

bool built_with_cuda();
bool has_gpu();
/// True when KERNELPIPE_REQUIRE_GPU is set.
bool gpu_is_required();

/// Of a search through random cases: 0, or KERNELPIPE_TEST_SEED to search further.
std::uint64_t first_seed();

}  // namespace kp::test

/// Opens a test that needs a GPU. Tag it [gpu].
#define REQUIRE_GPU()                                                     \
  do {                                                                    \
    if (kp::test::has_gpu()) break;                                       \
    if (kp::test::gpu_is_required()) FAIL("no GPU, and one is required"); \
    SKIP("no GPU");                                                       \
  } while (false)
