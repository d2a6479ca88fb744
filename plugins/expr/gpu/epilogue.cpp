// Writes the end of another plugin's group as CUDA: maps, then reshapes and at most one transpose.
#include <kernelpipe/epilogue_abi.h>

#include <kernelpipe/jit.hpp>
#include <kernelpipe/machine.hpp>
#include <numeric>

#include "../groups.hpp"
#include "../operations.hpp"
#include "generate.hpp"
#include "text.hpp"

namespace expr::gpu {
namespace {

void require_of_epilogue(bool condition, const char* otherwise) {
  if (!condition) throw kp::Refusal(otherwise);
}

/// Takes the views off the end of a group. Gives the transpose among them, if there is one.
std::optional<Program> strip_views(kp::Group& group) {
  std::optional<Program> transpose;
  for (; group.members.size() > 1; group.members.pop_back()) {
    const kp::GroupMember& last = group.members.back();
    if (last.operation != "reshape" && last.operation != "transpose") break;
    const std::size_t own = group.inputs.size() + group.members.size() - 1;
    require_of_epilogue(group.outputs == std::vector{own} && last.operands[0] == own - 1,
                        "a view must be the only result");
    group.outputs = {own - 1};
    if (last.operation == "reshape") continue;
    require_of_epilogue(!transpose, "it has two transposes");
    transpose = lower_transpose(last.problem).program;
  }
  return transpose;
}

/// The members after the first, which read its result as one more input.
Program lower_rest(kp::Group group) {
  const std::size_t held = group.inputs.size();
  kp::GroupMember copy = group.members[0];
  group.inputs.push_back(copy.result);
  group.members.erase(group.members.begin());
  if (const auto stored = std::ranges::find(group.outputs, held); stored != group.outputs.end()) {
    *stored = group.inputs.size() + group.members.size();
    copy.description = {.expression = "x", .names = {"x"}};
    copy.operands = {held};
    group.members.push_back(std::move(copy));
  }

  Program program = lower(group_of(group));
  const auto reads_held = [&](const Node& node) {
    return (node.kind == Kind::load || node.kind == Kind::gather) && node.input == held;
  };
  const auto read = std::ranges::find_if(program.nodes, reads_held);
  require_of_epilogue(std::ranges::count_if(program.nodes, reads_held) == 1 &&
                          read->kind == Kind::load && read->rate == Rate::element &&
                          program.is_dense(read->access) &&
                          program.size() == group.inputs[held].size(),
                      "it reads other elements than the one at hand");
  require_of_epilogue(
      program.totals().empty() && std::ranges::all_of(program.outputs, &Output::per_element),
      "it reduces");
  return program;
}

// Every packet must stay aligned, and within a row of the domain and of the transpose.
Int64 epilogue_lanes(const Program& program, Int64 run) {
  Int64 lanes = std::gcd(std::gcd(Int64{8}, run), program.domain.back());
  for (const Node& node : program.nodes) {
    if (node.kind != Kind::load || node.rate != Rate::element || node.access.strides.back() != 1)
      continue;
    lanes = std::accumulate(node.access.strides.begin(), node.access.strides.end() - 1,
                            std::gcd(lanes, node.access.start),
                            [](Int64 a, Int64 b) { return std::gcd(a, b); });
  }
  return lanes;
}

// An epilogue's arithmetic and loads do not overlap with the kernel's own work.
double epilogue_seconds(const Program& program, const kp_device& device) {
  const kp::Machine machine = kp::machine_of(device);
  const double bytes = program.bytes() - 2 * static_cast<double>(program.inputs.back().bytes());
  const double additions = (program.work() + 1) * static_cast<double>(program.size());
  return machine.seconds(std::max(bytes, 0.0) / machine.memory_bytes_per_cycle +
                         additions / machine.float32_lanes) /
         device.multiprocessors;
}

std::string axes_of(const Shape& numbers) {
  std::string list;
  for (const Int64 number : numbers) append_item(list, as_text(number));
  return format("Axes<$0>", list);
}

std::vector<kp::Source> sources_for(const Program& program,
                                    const std::optional<Program>& transpose) {
  const Shape extents = transpose ? transpose->domain : Shape{program.size()};
  const Shape strides = transpose ? transpose->nodes[0].access.strides : Shape{1};
  constexpr Int64 sector = 32;
  const auto bytes = static_cast<Int64>(size_of(program.nodes[program.outputs[0].value].dtype));
  require_of_epilogue(!transpose || (strides.back() == 1 && extents.back() * bytes >= sector),
                      "its stores would be scattered");
  const std::size_t held = program.inputs.size() - 1;
  const Tiling tiling{
      .constants = {{"lanes", epilogue_lanes(program, extents.back())}, {"held_input", held}},
      .held_input = held};

  std::vector<kp::Source> sources = kp::embedded_sources();
  std::erase_if(sources, [](const kp::Source& any) { return any.name.ends_with(".cu"); });
  std::swap(sources[0], *std::ranges::find(sources, "kernels/epilogue.cuh", &kp::Source::name));
  sources.push_back({"generated.cuh", generate_body(program, tiling) +
                                          format("namespace expr {\nusing TransposedExtents = "
                                                 "$0;\nusing TransposedStrides = $1;\n}\n",
                                                 axes_of(extents), axes_of(strides))});
  return sources;
}

void answer_with(std::vector<kp::Source> sources, kp_epilogue_args& args) {
  static std::vector<kp::Source> kept;
  static std::vector<kp_source> raw;
  static std::vector<const kp_source*> list;
  // Without fused multiply-adds, arithmetic has NumPy's bits, whatever is fused with what.
  static constexpr std::array options{"--fmad=false"};
  kept = std::move(sources);
  raw.clear();
  list.clear();
  for (const kp::Source& source : kept)
    raw.push_back({sizeof(kp_source), source.name.c_str(), source.text.c_str()});
  for (const kp_source& source : raw) list.push_back(&source);
  args.source_count = list.size();
  args.sources = list.data();
  args.option_count = options.size();
  args.options = options.data();
}

kp_status write_epilogue(kp_epilogue_args* args) noexcept {
  return kp::detail::guarded(*args->message, [&] {
    kp::Group group = kp::detail::group_from(*args->group);
    const std::optional<Program> transpose = strip_views(group);
    if (group.members.size() == 1 && !transpose) return;
    const Program program = lower_rest(group);
    // The kernel holds a copy of the code for each of the sums that a thread stores at once.
    constexpr std::size_t most_nodes = 100;
    require_of_epilogue(program.nodes.size() <= most_nodes, "too large for an epilogue");
    answer_with(sources_for(program, transpose), *args);
    args->seconds = epilogue_seconds(program, group.device());
  });
}

const kp_epilogue_extension epilogue_table{sizeof(kp_epilogue_extension), write_epilogue};
const kp::Extension epilogue_extension({KP_EXTENSION_EPILOGUE, &epilogue_table});

}  // namespace
}  // namespace expr::gpu
