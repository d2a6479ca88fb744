// Threads sweep the domain in blocks, so no intermediate is ever whole. The work is cut by the
// shape alone: the result does not depend on how many threads there are.
#include <omp.h>

#include <algorithm>
#include <cstring>

#include "../operations.hpp"
#include "rates.hpp"
#include "schedule.hpp"

namespace expr::cpu {
namespace {

/// One thread's memory, and the tile that it is at.
class Worker {
public:
  Worker(const Schedule& schedule, const kp::Call& call, int thread)
      : schedule_(schedule),
        program_(schedule.program),
        tiling_(schedule.tiling),
        call_(call),
        memory_(call.workspace() + thread * schedule.thread_bytes),
        block_(with_uniforms()),
        stretch_(schedule.forms, block_) {}

  void run(Int64 tile, Int64 piece) {
    open(tile);
    for (const Phase& phase : schedule_.phases) {
      sweep(phase, piece);
      if (tiling_.pieces == 1) finish(phase);
    }
    if (tiling_.pieces > 1) std::memcpy(partials(tile, piece), memory_, schedule_.running_bytes);
  }

  void join_pieces(Int64 tile) {
    open(tile);
    const Phase& phase = schedule_.phases.front();
    for (const auto& [id, accumulator, offset] : phase.totals) {
      for (Int64 piece = 0; piece < tiling_.pieces; ++piece)
        accumulator.merge(memory_ + offset, partials(tile, piece) + offset, results());
    }
    finish(phase);
  }

private:
  Block with_uniforms() const {
    const Block block{&program_, &call_.raw(),
                      reinterpret_cast<const void**>(memory_ + schedule_.running_bytes),
                      std::min(program_.size(), block_length)};
    for (const Step& step : schedule_.uniforms) compute(step, block, memory_ + step.offset);
    return block;
  }

  void compute(const Step& step, const Block& block, void* scratch) const {
    block.values[step.id] = step.run(program_.nodes[step.id], block, scratch);
  }

  Int64 results() const { return outer_count_ * inner_count_; }

  std::byte* partials(Int64 tile, Int64 piece) const {
    return call_.workspace() + schedule_.threads * schedule_.thread_bytes +
           (tile * tiling_.pieces + piece) * schedule_.running_bytes;
  }

  void open(Int64 tile) {
    first_outer_ = tile / tiling_.across * tiling_.outer;
    first_inner_ = tile % tiling_.across * tiling_.inner;
    outer_count_ = std::min(tiling_.outer, program_.outer - first_outer_);
    inner_count_ = std::min(tiling_.inner, program_.inner - first_inner_);
    for (const Phase& phase : schedule_.phases) {
      for (const Total& total : phase.totals)
        total.accumulator.clear(memory_ + total.offset, results());
    }
  }

  void sweep(const Phase& phase, Int64 piece) {
    const Int64 begin = piece * tiling_.length;
    const Int64 end = std::min(begin + tiling_.length, program_.length);
    const auto index = [&](Int64 outer, Int64 step) {
      return (outer * program_.length + step) * program_.inner + first_inner_;
    };
    swept_ = 0;
    if (tiling_.across == 1) {
      return evaluate(phase, index(first_outer_, begin),
                      index(first_outer_ + outer_count_ - 1, end));
    }
    for (Int64 step = begin; step < end; ++step)
      evaluate(phase, index(first_outer_, step), index(first_outer_, step) + inner_count_);
  }

  // Rows are cut alike wherever they lie, so that their sums do not depend on their places.
  Int64 longest_block() const {
    const Int64 row = program_.length;
    if (program_.inner > 1) return block_length;
    return row <= block_length ? block_length / row * row
                               : std::min(block_length, row - first_ % row);
  }

  void evaluate(const Phase& phase, Int64 begin, Int64 end) {
    for (first_ = begin; first_ < end; first_ += block_.count, swept_ += block_.count) {
      Int64 rest = first_;
      for (std::size_t axis = program_.domain.size(); axis-- > 0; rest /= program_.domain[axis]) {
        block_.first[axis] = rest % program_.domain[axis];
      }
      block_.count = std::min(longest_block(), end - first_);
      stretch_.fit(block_);
      for (const Step& step : phase.elements) {
        const auto fails = [&](Guard guard) { return stretch_.is_true(guard.test) != guard.holds; };
        if (std::ranges::none_of(step.guards, fails)) block_.values[step.id] = values_of(step);
      }
      for (const Total& total : phase.totals) accumulate(total);
      if (&phase == &schedule_.phases.back()) store(true, first_);
    }
  }

  const void* values_of(const Step& step) const {
    const Node& node = program_.nodes[step.id];
    std::byte* scratch = memory_ + step.offset;
    switch (step.source) {
      case Source::keep: return step.run(node, block_, scratch + swept_ * size_of(node.dtype));
      case Source::recall: return scratch + swept_ * size_of(node.dtype);
      case Source::spread: return spread(node, scratch);
      case Source::expand: return stretch_.expand(step.id, block_.count, scratch);
      case Source::follow: return stretch_.follow(node, block_.count, scratch);
      case Source::choose: {
        const Id arm = node.arguments[stretch_.is_true(node.arguments[0]) ? 1 : 2];
        return std::memcpy(scratch, block_.values[arm], block_.count * size_of(node.dtype));
      }
      default: return step.run(node, block_, scratch);
    }
  }

  // Calls `use(result, done, count)` for each part of the block that meets one of the tile's
  // results, or, if inner is not 1, consecutive ones.
  template <class Use>
  void for_each_part(Use use) const {
    const bool along_rows = program_.inner == 1;
    Int64 outer = first_ / (program_.length * program_.inner) - first_outer_;
    Int64 step = first_ / program_.inner % program_.length;
    Int64 inner = first_ % program_.inner - first_inner_;
    for (Int64 done = 0; done < block_.count; inner = 0) {
      const Int64 count =
          std::min(block_.count - done, along_rows ? program_.length - step : inner_count_ - inner);
      use(outer * inner_count_ + inner, done, count);
      done += count;
      if (along_rows || ++step == program_.length) {
        step = 0;
        ++outer;
      }
    }
  }

  void accumulate(const Total& total) const {
    const Node& node = program_.nodes[total.id];
    const Accumulator& accumulator = total.accumulator;
    const auto take = program_.inner == 1 ? accumulator.take_all : accumulator.take_each;
    const std::size_t size = size_of(program_.nodes[node.arguments[0]].dtype);
    const auto* values = static_cast<const std::byte*>(block_.values[node.arguments[0]]);
    const auto* places = static_cast<const Int64*>(block_.values[node.arguments.back()]);
    for_each_part([&](Int64 result, Int64 done, Int64 count) {
      take(memory_ + total.offset + result * accumulator.size, values + done * size,
           node.finds_place() ? places + done : nullptr, count);
    });
  }

  const void* spread(const Node& node, std::byte* scratch) const {
    const std::size_t size = size_of(node.dtype);
    const auto* values = static_cast<const std::byte*>(block_.values[node.arguments[0]]);
    const void* spread_out = scratch;
    for_each_part([&](Int64 result, Int64 done, Int64 count) {
      if (program_.inner == 1) {
        repeat(node.dtype, values + result * size, count, scratch + done * size);
      } else if (count == block_.count) {
        spread_out = values + result * size;
      } else {
        std::memcpy(scratch + done * size, values + result * size, count * size);
      }
    });
    return spread_out;
  }

  void finish(const Phase& phase) {
    block_.count = results();
    for (std::size_t i = 0; i < phase.finish.size(); ++i) {
      const Step& step = phase.finish[i];
      if (i >= phase.totals.size()) {
        compute(step, block_, memory_ + step.offset);
        continue;
      }
      const Total& total = phase.totals[i];
      total.accumulator.read(memory_ + total.offset, memory_ + step.offset, results());
      block_.values[step.id] = memory_ + step.offset;
    }
    if (&phase == &schedule_.phases.back())
      store(false, first_outer_ * program_.inner + first_inner_);
  }

  // The first output goes last: it may overwrite an input that another's values lie in.
  void store(bool per_element, Int64 first) const {
    for (std::size_t i = program_.outputs.size(); i-- > 0;) {
      const Output& output = program_.outputs[i];
      if (output.per_element != per_element) continue;
      const std::size_t size = size_of(program_.nodes[output.value].dtype);
      std::memmove(call_.out<std::byte>(i) + first * size, block_.values[output.value],
                   block_.count * size);
    }
  }

  const Schedule& schedule_;
  const Program& program_;
  const Tiling& tiling_;
  const kp::Call& call_;
  std::byte* memory_;
  Block block_;
  Stretch stretch_;
  Int64 first_outer_ = 0, outer_count_ = 0;
  Int64 first_inner_ = 0, inner_count_ = 0;
  Int64 first_ = 0;  // the block's row-major index
  Int64 swept_ = 0;  // how many of the tile's elements come before it
};

void launch(const Schedule& schedule, const kp::Call& call) {
  const Tiling& tiling = schedule.tiling;
  if (tiling.tiles * tiling.pieces == 1) return Worker(schedule, call, 0).run(0, 0);
#pragma omp parallel num_threads(schedule.threads)
  {
    Worker worker(schedule, call, omp_get_thread_num());
#pragma omp for
    for (Int64 task = 0; task < tiling.tiles * tiling.pieces; ++task) {
      worker.run(task / tiling.pieces, task % tiling.pieces);
    }
    if (tiling.pieces > 1) {
#pragma omp for nowait
      for (Int64 tile = 0; tile < tiling.tiles; ++tile) worker.join_pieces(tile);
    }
  }
}

std::size_t workspace(const Program& program, const kp::Problem& problem) {
  return Schedule(program, problem.device()).workspace_bytes();
}

kp::Launcher prepare(const Program& program, const kp::Problem& problem) {
  return [schedule = Schedule(program, problem.device())](const kp::Call& call) {
    launch(schedule, call);
  };
}

// Loads that are not plain copies, in additions.
double addressing(const Program& program) {
  double additions = 0;
  for (const Node& node : program.nodes) {
    if (node.rate != Rate::element) continue;
    if (node.access.is_shifted() || node.kind == Kind::fold) additions += 1;
    if (node.kind == Kind::gather) additions += 4;
    if (node.kind != Kind::load) continue;
    // Up to a cache line for each element.
    const Int64 stride = std::abs(node.access.strides.back());
    if (stride > 1) additions += static_cast<double>(std::min<Int64>(2 * stride, 32));
  }
  return additions;
}

// How much longer a program takes for keeping each row on one core. It counts on a few cores, not
// the machine's own, so that the plan and the order of its sums are the same everywhere.
double imbalance(const Program& program) {
  constexpr Int64 usual_cores = 4;
  const Tiling tiling(program);
  if (program.length * tiling.inner > Tiling::cached_elements) {
    throw kp::Refusal("its rows do not fit the cache");
  }
  const Int64 otherwise = std::clamp<Int64>(program.size() / Tiling::task_elements, 1, usual_cores);
  return static_cast<double>(otherwise) / static_cast<double>(std::min(tiling.tiles, otherwise));
}

// One core's rates, as in every bid on a CPU.
double seconds(const Program& program, const kp_device& /*device*/) {
  const double additions =
      (program.work() + addressing(program)) * static_cast<double>(program.size());
  const double busy = program.bytes() / bytes_a_second + additions / additions_a_second;
  return launch_seconds + (program.spreads() ? busy * imbalance(program) : busy);
}

const Backend backend{
    .spec = {.name = "cpu",
             .summary = "threaded and vectorised, in blocks that stay in the cache",
             .priority = 10,
             .flags = kp::repeatable | kp::in_place | kp::concurrent | kp::unaligned},
    .workspace = workspace,
    .prepare = prepare,
    .seconds = seconds,
};
const Implementations<backend> implementations;

}  // namespace
}  // namespace expr::cpu
