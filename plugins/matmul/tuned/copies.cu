// Launches what puts the operands into the workspace, where the plan calls for that.
#include <bit>
#include <kernelpipe/cuda.hpp>

#include "tuned/launchers.hpp"
#include "tuned/split.cuh"

namespace matmul {
namespace {

constexpr int pad_threads = 256;

template <class Bits>
struct Rows {
  Bits* data;
  Int64 count, length, pitch;
};

template <class Bits>
struct PadJob {
  Rows<const Bits> from;
  Rows<Bits> to;
  unsigned blocks;
};

// Copies rows to a pitch that is a multiple of 16 bytes, of which each thread writes 16. Zeros fill
// whatever the source does not. The operands share one launch, as they do for the split.
template <class Bits>
__global__ void pad_rows(const __grid_constant__ PadJob<Bits> a,
                         const __grid_constant__ PadJob<Bits> b) {
  constexpr int count = 16 / sizeof(Bits);
  const bool of_a = blockIdx.x < a.blocks;
  const auto& [from, to, blocks] = of_a ? a : b;
  const Int64 block = blockIdx.x - (of_a ? 0 : a.blocks);
  const Int64 first = (block * pad_threads + threadIdx.x) * count;
  const Int64 row = first / to.pitch;
  const Int64 column = first - row * to.pitch;
  const Int64 length = row < from.count ? from.length : 0;
  join_chain();
  if (row >= to.count) return;
  alignas(16) Bits values[count];
#pragma unroll
  for (int i = 0; i < count; ++i) {
    values[i] = column + i < length ? from.data[row * from.pitch + column + i] : 0;
  }
  *reinterpret_cast<int4*>(to.data + first) = *reinterpret_cast<const int4*>(values);
}

template <class Bits>
PadJob<Bits> pad_job(const kp::Call& call, const Recipe& recipe, int input, int part) {
  const Plan& plan = recipe.plan;
  const Factor& factor = plan.factors[input];
  const Copy& copy = plan.copies[input];
  if (copy.pitch == 0) return {};
  const Rows<Bits> to{reinterpret_cast<Bits*>(call.workspace() + copy.values),
                      factor.matrices * factor.outer(), factor.inner(), copy.pitch};
  const Int64 k = recipe.step.product.k;
  const Int64 start = part * factor.k;
  const Int64 present = std::min(factor.k, k - start);
  const Bits* const data = recipe.step.data<Bits>(call, input);
  const auto from = factor.along_k
                        ? Rows<const Bits>{data + start, to.count, present, k}
                        : Rows<const Bits>{data + start * to.length, factor.matrices * present,
                                           to.length, to.length};
  return {from, to, kp::blocks_for(to.count * to.pitch, pad_threads * 16 / sizeof(Bits))};
}

template <class Bits>
void launch_pad(const kp::Call& call, const Recipe& recipe, int part) {
  const PadJob<Bits> a = pad_job<Bits>(call, recipe, 0, part);
  const PadJob<Bits> b = pad_job<Bits>(call, recipe, 1, part);
  if (a.blocks + b.blocks == 0) return;
  kp::launch(call, pad_rows<Bits>,
             {.blocks = a.blocks + b.blocks, .threads = pad_threads, .pdl = true}, a, b);
}

SplitJob split_job(const kp::Call& call, const Recipe& recipe, int input) {
  const Plan& plan = recipe.plan;
  const Copy& copy = plan.copies[input];
  const Factor& factor = plan.factors[input];
  // A scaled value is stored to within 2^-25 at worst, and meets a partner under 2^15. `share` is
  // the relative error allowed for that: an eighth of a float32 loop's bound, and less for long k.
  const auto terms = static_cast<float>(std::bit_floor(std::min<std::size_t>(factor.k, 1024)));
  const float share = plan.planes == 2 ? terms * 0x1p-27F : 0x1p-14F;
  const bool interleaves = plan.kernel == Kernel::staged && plan.planes == 2;
  return {
      .factor = factor,
      .from = recipe.step.data<float>(call, input),
      .to = reinterpret_cast<kp::Half*>(call.workspace() + copy.values),
      .line_pitch = (interleaves ? 2 : 1) * copy.pitch,
      .plane_pitch = interleaves ? interleaved_run : factor.matrices * factor.lines * copy.pitch,
      .whole_runs = interleaves ? -interleaved_run : 0,
      .scales = reinterpret_cast<LineScale*>(call.workspace() + copy.scales),
      .tiny = plan.planes == 2 ? 0x1p-25F / share : 0x1p-14F,
      .floor_step = 0x1p-10F / share};
}

unsigned power_of_two_for(Int64 items, Int64 each, unsigned least, unsigned most) {
  return std::clamp(std::bit_ceil(static_cast<unsigned>(kp::ceil_div(items, each))), least, most);
}

template <int planes>
void launch_split(const kp::Call& call, const Recipe& recipe) {
  const Plan& plan = recipe.plan;
  const Int64 k = plan.k_of_a_part();
  // A crew covers as much of k at a time as it has threads.
  const bool has_clusters = plan.kernel == Kernel::tensor_cores;
  const bool has_crews = !plan.factors[0].along_k || !plan.factors[1].along_k;
  const unsigned team = power_of_two_for(k, quads_held * 4, 32, split_threads);
  const unsigned for_crews =
      has_clusters && k > 256 && k <= 2048 ? 256 : power_of_two_for(k, 1, 128, split_threads);
  const unsigned threads = std::max(team, has_crews ? for_crews : 128U);
  const unsigned crew =
      has_crews && has_clusters ? std::min(kp::blocks_for(k, threads), largest_crew) : 1;
  const auto blocks = [&](const Factor& factor) -> unsigned {
    if (factor.along_k)
      return kp::blocks_for(factor.matrices * factor.lines, threads / team * crew) * crew;
    return kp::blocks_for(factor.lines, strip_lines) * factor.matrices * crew;
  };
  const SplitJobs jobs{{split_job(call, recipe, 0), split_job(call, recipe, 1)},
                       blocks(plan.factors[0]),
                       static_cast<int>(team),
                       reinterpret_cast<unsigned*>(call.workspace() + plan.doubts),
                       Doubts::words_to_clear(recipe.step.product)};
  kp::launch(call, crew > 1 ? split_operands<planes, true> : split_operands<planes, false>,
             {.blocks = jobs.blocks_for_a + blocks(plan.factors[1]),
              .threads = threads,
              .pdl = true,
              .cluster_blocks = crew > 1 ? crew : 0},
             jobs);
}

void launch_copies(const kp::Call& call, const Recipe& recipe, int part) {
  const Plan& plan = recipe.plan;
  if (plan.planes > 0)
    return plan.planes == 2 ? launch_split<2>(call, recipe) : launch_split<1>(call, recipe);
  switch (recipe.step.element_bytes()) {
    case 8: return launch_pad<std::uint64_t>(call, recipe, part);
    case 4: return launch_pad<std::uint32_t>(call, recipe, part);
    default: return launch_pad<std::uint16_t>(call, recipe, part);
  }
}

}  // namespace

kp::Launcher prepare_copies(const Recipe& recipe, int part) {
  return [=](const kp::Call& call) { launch_copies(call, recipe, part); };
}

}  // namespace matmul
