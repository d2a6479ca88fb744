// concat on a GPU: kernels/concat.cu, with a generated choice between the inputs.
#include "../concat.hpp"

#include <numeric>

#include "compile.hpp"
#include "launch.hpp"
#include "packets.hpp"
#include "spelling.hpp"
#include "text.hpp"
#include "tiling.hpp"

namespace expr::gpu {
namespace {

constexpr const char* pieces_pattern = R"(namespace expr {

struct Pieces {
  using Element = $0;
  using Index = $1;
  static constexpr Index rows = $2, width = $3, lanes = $4, depth = $5;

  struct Tensors {$6
    Element* out;
  };

  static Packet<Element, lanes> fetch(const Tensors& tensors, Index row, Index column) {$7
    return {};
  }
};

}
)";

kp::Launcher prepare_concat(const kp::Problem& problem) {
  constexpr Int64 depth = 4;
  const kp::Tensor output = problem.output();
  if (output.size() == 0) return [](const kp::Call&) {};
  const Concatenation joined(problem);

  auto lanes = static_cast<Int64>(packet_bytes / size_of(output.dtype));
  std::string tensors, choices;
  for (std::size_t i = 0; i < problem.input_count(); ++i) {
    const Int64 begin = joined.starts[i], end = joined.starts[i + 1];
    lanes = std::gcd(lanes, end);
    tensors += format("\n    const $0* in$1;", type_name(problem.input(i).dtype), i);
    if (begin == end) continue;
    choices += format(
        "\n    if (column < $0) return read_as<Element, lanes>(tensors.in$1 + (row * $2 + column - "
        "$3));",
        end, i, end - begin, begin);
  }
  const std::string pieces =
      format(pieces_pattern, type_name(output.dtype), output.size() <= 1 << 30 ? "Int32" : "Int64",
             joined.rows, joined.width(), lanes, depth, tensors, choices);
  const Int64 blocks = kp::ceil_div(output.size(), lanes * depth * block_threads);
  return [kernel = compile(problem.device(), "concat", {{"generated.cuh", pieces}}, block_threads),
          blocks](const kp::Call& call) { launch(call, kernel, {.blocks = blocks}); };
}

kp::ImplementationSpec concat_on(kp::DeviceKind device) {
  return {.operation = "concat",
          .name = "tuned",
          .summary = "one kernel for all the inputs, compiled for their shapes",
          .device = device,
          .priority = 40,
          .flags = kp::loop_safe | kp::repeatable | kp::jit | kp::concurrent,
          .prepare = prepare_concat};
}

const kp::Implementation emulated_concat(concat_on(kp::DeviceKind::emulator));
#ifdef KP_WITH_CUDA
const kp::Implementation native_concat(concat_on(kp::DeviceKind::cuda));
#endif

}  // namespace
}  // namespace expr::gpu
