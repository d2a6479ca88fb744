// y = gain * x^2 + offsets[0], in the C++ wrapper, with every field of its declarations in use.
#include <kernelpipe/arithmetic.hpp>
#include <kernelpipe/expression/parse.hpp>
#include <kernelpipe/fusion.hpp>
#include <kernelpipe/library.hpp>
#include <kernelpipe/plugin.hpp>

#ifdef WITH_CUDA
#include <kernelpipe/cublas.hpp>
#include <kernelpipe/jit.hpp>
#endif

KERNELPIPE_PLUGIN("wrapped", "1.0")

namespace {

double gain(const kp::Problem& problem) {
  const kp::expression::Tree tree = kp::expression::parse(problem.text("gain"));
  if (tree.size() != 1 || tree[0].op != kp::expression::Op::real) {
    throw kp::Refusal("the gain is not a plain float", "gain");
  }
  return tree[0].real;
}

double offset(const kp::Problem& problem) { return problem.array("offsets").values.at(0); }

float element(const kp::Problem& problem, kp::Int64 i) {
  const double x = problem.input(0).as<float>()[i];
  return kp::cast<float>(gain(problem) * x * x + offset(problem));
}

const kp::Operation operation({
    .name = "parabola",
    .summary = "gain * x^2 + offsets[0]",
    .inputs = {"x"},
    .min_inputs = 1,
    .max_inputs = 1,
    .outputs = 1,
    .parameters = {{.name = "gain",
                    .type = kp::Type::expression,
                    .default_value = nullptr,
                    .required = true,
                    .choices = {},
                    .help = "a float"},
                   {"offsets", kp::Type::array, "[0]"}},
    .infer = [](const kp::Problem& problem) -> std::vector<kp::TensorType> {
      if (kp::common_dtype(problem) != kp::DType::float32) throw kp::Refusal("needs float32");
      gain(problem);
      return {problem.input(0)};
    },
    .cost =
        [](const kp::Problem& problem) {
          const auto size = static_cast<double>(problem.output().size());
          return kp::Cost{8 * size, 3 * size};
        },
    .tolerance =
        [](const kp::Problem& problem) {
          const double x = kp::largest_magnitude(problem.input(0));
          return 4 * kp::roundoff(kp::DType::float32) *
                 (std::abs(gain(problem)) * x * x + std::abs(offset(problem)));
        },
    .spot_check = [](const kp::Problem& problem,
                     kp::Spots& spots) { spots.add(0, element(problem, 0)); },
    .samples = {{"[$n]", "gain: 1.5, offsets: [2]", "float32"}},
});

void launch(const kp::Call& call) {
  const auto a = gain(call);
  const auto b = offset(call);
  for (kp::Int64 i = 0, size = call.output().size(); i < size; ++i) {
    call.out<float>()[i] = static_cast<float>(a * call.in<float>(0)[i] * call.in<float>(0)[i] + b);
  }
}

const kp::Implementation reference({.operation = "parabola",
                                    .name = "reference",
                                    .launch = launch});

const kp::Implementation staged({
    .operation = "parabola",
    .name = "staged",
    .summary = "keeps its gain in the workspace",
    .device = kp::DeviceKind::cpu,
    .priority = 1,
    .flags = kp::repeatable | kp::in_place,
    .parameters = {"gain", "offsets"},
    .configs = {"plain"},
    .supports = [](const kp::Problem&) { return kp::Support{2, 1, 0}; },
    .workspace = [](const kp::Problem&) { return sizeof(double); },
    .prepare = [](const kp::Problem& problem) -> kp::Launcher {
      return [a = gain(problem)](const kp::Call& call) {
        *call.workspace<double>() = a;
        launch(call);
      };
    },
});

#ifdef WITH_CUDA
const kp::Implementation compiled({
    .operation = "parabola",
    .name = "compiled",
    .device = kp::gpu,
    .flags = kp::loop_safe,
    .prepare = [](const kp::Problem& problem) -> kp::Launcher {
      const kp::JitKernel kernel(problem.device(), {.source = {"parabola.cu", R"(
        extern "C" __global__ void parabola(const float* x, float* y, long long n, float a, float b) {
          const long long i = blockIdx.x * 64LL + threadIdx.x;
          if (i < n) y[i] = a * x[i] * x[i] + b;
        })"},
                                                    .kernel = "parabola",
                                                    .block_threads = 64});
      return [kernel](const kp::Call& call) {
        const kp::Int64 n = call.output().size();
        kernel.launch(call, kp::blocks_for(n, 64), call.in<float>(0), call.out<float>(), n,
                      static_cast<float>(gain(call)), static_cast<float>(offset(call)));
      };
    },
});
#endif

const kp::Fusable fusable("parabola", [](const kp::Problem& problem) -> kp::Description {
  return {.expression = kp::literal(gain(problem)) + " * x * x + " + kp::literal(offset(problem)),
          .names = {"x"},
          .boundary = "constant",
          .cval = 0,
          .reduction = kp::Reduction::none,
          .reduced_axes = 0,
          .widen_to = kp::DType::float64};
});

}  // namespace
