#include "loop.hpp"

#include "launch.hpp"
#include "text.hpp"
#include "tiling.hpp"

namespace expr::gpu {
namespace {

// As kernels/exchange.cuh lays them out.
constexpr std::size_t mailbox_bytes = 2 * 16 * block_threads * sizeof(std::uint64_t);
constexpr Int64 slot_alignment = 256;

constexpr const char* loop_pattern = R"(
namespace expr {
struct Tensors {$0
};

void run_passes(const Tensors& tensors, char* slots, Int64 passes, Exchange& exchange) {$1
  for (unsigned pass = 0;; ++pass) {$2
    if (pass + 1 == passes) {$3
      return;
    }$4$5
  }
}
}
)";

/// Where a stage's result lives. It takes turns among as many slots as there can be live versions.
struct Slots {
  std::size_t value;
  Int64 count;
  Int64 offset = 0;
  Int64 bytes = 0;  ///< of one; 0 for a scalar, which lives in shared memory
};

// For how many passes after its own a value is handed on from one carried input to the next.
Int64 passes_carried(const Passes& passes, std::size_t value) {
  Int64 longest = 0;
  for (std::size_t input = 0; input < passes.yields.size(); ++input) {
    if (passes.yields[input] == value)
      longest = std::max(longest, 1 + passes_carried(passes, input));
  }
  return longest;
}

struct Layout {
  Layout(const Passes& passes, const kp_device& device) {
    // A thread watches each block's mailbox.
    const Int64 resident = std::min<Int64>(device.multiprocessors, block_threads);
    for (const Stage& stage : passes.stages) {
      tilings.push_back(tile_resident(stage.program, resident));
      blocks = std::max(blocks, tilings.back().blocks);
      for (std::size_t i = stage.program.inputs.size(); i < stage.values.size(); ++i) {
        const kp::TensorType& type = passes.types[stage.values[i]];
        const Int64 each = type.size() == 1 ? 0 : kp::round_up(type.bytes(), slot_alignment);
        slots.push_back(
            {stage.values[i], 1 + passes_carried(passes, stage.values[i]), bytes, each});
        bytes += slots.back().count * each;
      }
    }
  }

  std::vector<Tiling> tilings;
  std::vector<Slots> slots;
  Int64 blocks = 1;
  Int64 bytes = 0;
};

std::string generate_loop(const Passes& passes, const Layout& layout) {
  const auto type = [&](std::size_t value) { return type_name(passes.types[value].dtype); };
  std::string bodies, tensors, before, each_pass, last_pass, yields, carries;
  for (std::size_t i = 0; i < passes.input_count; ++i) {
    tensors += format("\n  const $0* in$1;", type(i), i);
    before += format("\n  const $0* v$1 = tensors.in$1;", type(i), i);
  }
  for (const auto& [value, count, offset, bytes] : layout.slots) {
    if (bytes == 0) before += format("\n  __shared__ $0 scalar$1[$2];", type(value), value, count);
    each_pass += format(
        bytes == 0 ? "\n    $0* v$1 = &scalar$1[pass % $2];"
                   : "\n    auto* v$1 = reinterpret_cast<$0*>(slots + $3 + pass % $2 * $4L);",
        type(value), value, count, offset, bytes);
  }
  for (std::size_t i = 0; i < passes.stages.size(); ++i) {
    const Stage& stage = passes.stages[i];
    bodies += generate_body(format("Stage$0", i), stage.program, layout.tilings[i].constants);
    std::string pointers;
    for (const std::size_t value : stage.values) append_item(pointers, format("v$0", value));
    each_pass += format("\n    run_stage<Stage$0>({$1}, exchange);", i, pointers);
  }
  for (std::size_t i = 0; i < passes.outputs.size(); ++i) {
    const std::size_t value = passes.outputs[i];
    tensors += format("\n  $0* out$1;", type(value), i);
    last_pass +=
        format("\n      copy_out(tensors.out$0, v$1, $2);", i, value, passes.types[value].size());
  }
  for (std::size_t i = 0; i < passes.yields.size(); ++i) {
    yields += format("\n    const auto* next$0 = v$1;", i, passes.yields[i]);
    carries += format("\n    v$0 = next$0;", i);
  }
  return bodies + format(loop_pattern, tensors, before, each_pass, last_pass, yields, carries);
}

kp::Launcher prepare(const Passes& passes, const Layout& layout, const kp_device& device) {
  return [kernel = compile(device, "loop", generate_loop(passes, layout)), blocks = layout.blocks,
          count = passes.count](const kp::Call& call) {
    std::byte* mailboxes = call.workspace();
    kp::zero_bytes(call, mailboxes, mailbox_bytes);
    launch(call, kernel, blocks, Start::together, mailboxes, mailboxes + mailbox_bytes, count);
  };
}

}  // namespace

Offer offer_loop(const Passes& passes, const kp_device& device) {
  constexpr std::size_t most_stages = 8;
  constexpr double start_seconds = 6e-6;
  constexpr double exchange_seconds = 1.2e-6;
  if (passes.stages.size() > most_stages || passes.count >= (Int64{1} << 28)) {
    throw kp::Refusal("too long for one kernel");
  }
  double seconds = 0;
  for (const Stage& stage : passes.stages) {
    const Program& program = stage.program;
    if (program.outer * program.inner > 1) throw kp::Refusal("it reduces along some axes only");
    // One block a multiprocessor hides less latency than a kernel of its own would.
    seconds += exchange_seconds + 1.25 * busy_seconds(program, device);
  }
  const Layout layout(passes, device);
  if (static_cast<std::size_t>(layout.bytes) > device.l2_bytes / 2) {
    throw kp::Refusal("it does not stay in the cache");
  }
  return {.seconds = start_seconds + seconds * static_cast<double>(passes.count),
          .workspace = [bytes = mailbox_bytes + layout.bytes](const kp::Problem&) { return bytes; },
          .prepare =
              [passes, layout](const kp::Problem& problem) {
                return prepare(passes, layout, problem.device());
              }};
}

}  // namespace expr::gpu
