// Threads sweep the domain in blocks, so no intermediate is ever whole. The work is cut by the
// shape alone: the result does not depend on how many threads there are.
#include <omp.h>

#include <algorithm>
#include <cstring>

#include "../operations.hpp"
#include "instructions.hpp"
#include "rates.hpp"

namespace expr::cpu {
namespace {

/// A tile is a block of totals at most. One that is long, where tiles are few, is cut in pieces.
struct Tiling {
  explicit Tiling(const Program& program) {
    constexpr Int64 task_elements = 1 << 15;
    constexpr Int64 enough_tasks = 1024;
    inner = std::min(program.inner, block_length);
    outer = std::clamp<Int64>(task_elements / (program.length * inner), 1, block_length / inner);
    across = kp::ceil_div(program.inner, inner);
    tiles = kp::ceil_div(program.outer, outer) * across;
    const Int64 shortest = std::max(task_elements / inner, block_length);
    length = kp::round_up(
        std::max(shortest, kp::ceil_div(program.length, kp::ceil_div(enough_tasks, tiles))),
        block_length);
    pieces = kp::ceil_div(program.length, length);
  }

  Int64 outer, length, inner;  ///< the extents of one piece of one tile
  Int64 across, tiles, pieces;
};

struct Step {
  Id id;
  Instruction run;
};

/// What every launch shares.
struct Schedule {
  Schedule(Program lowered, const kp_device& device)
      : program(std::move(lowered)),
        tiling(program),
        totals(program.totals()),
        threads(static_cast<int>(
            std::clamp<Int64>(device.multiprocessors, 1, tiling.tiles * tiling.pieces))) {
    for (Id id = 0; id < program.nodes.size(); ++id) {
      const Node& node = program.nodes[id];
      if (node.kind == Kind::total) {
        accumulators.push_back(accumulator_for(node));
      } else {
        steps[static_cast<int>(node.rate)].push_back({id, instruction_for(program, node)});
      }
    }
    assign_registers();
  }

  // An element's value gives its register up after its last reader, unless a total or an output
  // still wants it.
  void assign_registers() {
    const Id forever = program.nodes.size();
    std::vector<Id> last_use(forever);
    for (Id id = 0; id < forever; ++id) {
      const Node& node = program.nodes[id];
      if (node.rate != Rate::element) last_use[id] = forever;
      for (const Id argument : node.arguments) {
        last_use[argument] =
            std::max(last_use[argument], node.rate == Rate::element ? id : forever);
      }
    }
    for (const Output& output : program.outputs) last_use[output.value] = forever;

    std::vector<std::size_t> vacant;
    for (Id id = 0; id < forever; ++id) {
      const bool reuses = program.nodes[id].rate == Rate::element && !vacant.empty();
      register_of.push_back(reuses ? vacant.back() : registers++);
      if (reuses) vacant.pop_back();
      for (const Id argument : program.nodes[id].arguments) {
        if (last_use[argument] != id) continue;
        vacant.push_back(register_of[argument]);
        last_use[argument] = forever;
      }
    }
  }

  std::size_t thread_bytes() const {
    return registers * register_bytes + kp::round_up(program.nodes.size() * sizeof(void*), 64);
  }
  std::size_t partial_bytes() const { return tiling.outer * tiling.inner * sizeof(double); }
  std::size_t workspace_bytes() const {
    const std::size_t partials = tiling.pieces > 1 ? tiling.tiles * tiling.pieces : 0;
    return threads * thread_bytes() + partials * totals.size() * partial_bytes();
  }

  Program program;
  Tiling tiling;
  std::vector<Id> totals;
  int threads;
  std::vector<Accumulator> accumulators;
  std::array<std::vector<Step>, 3> steps;  ///< by Rate
  std::vector<std::size_t> register_of;
  std::size_t registers = 0;
};

/// One thread's registers. Those of the total nodes are its running totals.
class Worker {
public:
  Worker(const Schedule& schedule, const kp::Call& call, int thread)
      : schedule_(schedule),
        program_(schedule.program),
        tiling_(schedule.tiling),
        call_(call),
        registers_(call.workspace() + thread * schedule.thread_bytes()),
        block_{&program_, &call.raw(),
               reinterpret_cast<const void**>(registers_ + schedule.registers * register_bytes)} {
    run(Rate::uniform, std::min(program_.size(), block_length));
    for (const Id id : schedule.totals) block_.values[id] = scratch(id);
  }

  void sweep(Int64 tile, Int64 piece) {
    open(tile);
    const Int64 begin = piece * tiling_.length;
    const Int64 end = std::min(begin + tiling_.length, program_.length);
    const auto index = [&](Int64 outer, Int64 step) {
      return (outer * program_.length + step) * program_.inner + first_inner_;
    };
    if (tiling_.across == 1) {
      const Int64 stop = index(first_outer_ + outer_count_ - 1, end);
      for (Int64 at = index(first_outer_, begin); at < stop; at += block_length) {
        evaluate(at, std::min(block_length, stop - at));
      }
    } else {
      for (Int64 step = begin; step < end; ++step)
        evaluate(index(first_outer_, step), inner_count_);
    }
    if (tiling_.pieces == 1) return finish();
    for (std::size_t t = 0; t < schedule_.totals.size(); ++t) {
      std::memcpy(partial(tile, piece, t), scratch(schedule_.totals[t]), schedule_.partial_bytes());
    }
  }

  void join_pieces(Int64 tile) {
    open(tile);
    for (std::size_t t = 0; t < schedule_.totals.size(); ++t) {
      for (Int64 piece = 0; piece < tiling_.pieces; ++piece) {
        schedule_.accumulators[t].take_each(scratch(schedule_.totals[t]), partial(tile, piece, t),
                                            outer_count_ * inner_count_);
      }
    }
    finish();
  }

private:
  std::byte* scratch(Id id) const {
    return registers_ + schedule_.register_of[id] * register_bytes;
  }

  std::byte* partial(Int64 tile, Int64 piece, std::size_t total) const {
    const std::size_t slot = (tile * tiling_.pieces + piece) * schedule_.totals.size() + total;
    return call_.workspace() + schedule_.threads * schedule_.thread_bytes() +
           slot * schedule_.partial_bytes();
  }

  void run(Rate rate, Int64 count) {
    block_.count = count;
    for (const Step& step : schedule_.steps[static_cast<int>(rate)]) {
      block_.values[step.id] = step.run(program_.nodes[step.id], block_, scratch(step.id));
    }
  }

  void open(Int64 tile) {
    first_outer_ = tile / tiling_.across * tiling_.outer;
    first_inner_ = tile % tiling_.across * tiling_.inner;
    outer_count_ = std::min(tiling_.outer, program_.outer - first_outer_);
    inner_count_ = std::min(tiling_.inner, program_.inner - first_inner_);
    for (std::size_t t = 0; t < schedule_.totals.size(); ++t) {
      schedule_.accumulators[t].clear(scratch(schedule_.totals[t]), outer_count_ * inner_count_);
    }
  }

  void evaluate(Int64 first, Int64 count) {
    Int64 rest = first;
    for (std::size_t axis = program_.domain.size(); axis-- > 0; rest /= program_.domain[axis]) {
      block_.first[axis] = rest % program_.domain[axis];
    }
    run(Rate::element, count);
    for (std::size_t t = 0; t < schedule_.totals.size(); ++t) accumulate(t, first, count);
    store(true, first, count);
  }

  void accumulate(std::size_t total, Int64 first, Int64 count) const {
    const Id id = schedule_.totals[total];
    const Node& node = program_.nodes[id];
    const Accumulator& accumulator = schedule_.accumulators[total];
    const std::size_t size = size_of(node.dtype);
    const auto* values = static_cast<const std::byte*>(block_.values[node.arguments[0]]);
    const bool along_rows = program_.inner == 1;
    Int64 outer = first / (program_.length * program_.inner) - first_outer_;
    Int64 step = first / program_.inner % program_.length;
    for (Int64 inner = first % program_.inner - first_inner_; count > 0; inner = 0) {
      const Int64 taken =
          std::min(count, along_rows ? program_.length - step : inner_count_ - inner);
      (along_rows ? accumulator.take_all : accumulator.take_each)(
          scratch(id) + (outer * inner_count_ + inner) * size, values, taken);
      values += taken * size;
      count -= taken;
      if (along_rows || ++step == program_.length) {
        step = 0;
        ++outer;
      }
    }
  }

  void finish() {
    run(Rate::total, outer_count_ * inner_count_);
    store(false, first_outer_ * program_.inner + first_inner_, block_.count);
  }

  // The first output goes last: it may overwrite an input that another's values lie in.
  void store(bool per_element, Int64 first, Int64 count) const {
    for (std::size_t i = program_.outputs.size(); i-- > 0;) {
      const Output& output = program_.outputs[i];
      if (output.per_element != per_element) continue;
      const std::size_t size = size_of(program_.nodes[output.value].dtype);
      std::memmove(call_.out<std::byte>(i) + first * size, block_.values[output.value],
                   count * size);
    }
  }

  const Schedule& schedule_;
  const Program& program_;
  const Tiling& tiling_;
  const kp::Call& call_;
  std::byte* registers_;
  Block block_;
  Int64 first_outer_ = 0, outer_count_ = 0;
  Int64 first_inner_ = 0, inner_count_ = 0;
};

void launch(const Schedule& schedule, const kp::Call& call) {
  const Tiling& tiling = schedule.tiling;
  if (tiling.tiles * tiling.pieces == 1) return Worker(schedule, call, 0).sweep(0, 0);
#pragma omp parallel num_threads(schedule.threads)
  {
    Worker worker(schedule, call, omp_get_thread_num());
#pragma omp for
    for (Int64 task = 0; task < tiling.tiles * tiling.pieces; ++task) {
      worker.sweep(task / tiling.pieces, task % tiling.pieces);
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

// One core's rates, as in every bid on a CPU.
double seconds(const Program& program, const kp_device& /*device*/) {
  const auto shifts = std::ranges::count_if(program.nodes, [](const Node& node) {
    return node.access.is_shifted() || node.kind == Kind::fold;
  });
  const double additions = program.work() + static_cast<double>(shifts);
  return launch_seconds + program.bytes() / bytes_a_second +
         additions * static_cast<double>(program.size()) / additions_a_second;
}

const Backend backend{
    .spec = {.name = "cpu",
             .summary = "threaded and vectorised, in blocks that stay in the cache",
             .priority = 10,
             .flags = kp::repeatable | kp::in_place},
    .workspace = workspace,
    .prepare = prepare,
    .seconds = seconds,
};
const Implementations<backend> implementations;

}  // namespace
}  // namespace expr::cpu
