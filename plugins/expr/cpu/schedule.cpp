#include "schedule.hpp"

#include <algorithm>
#include <map>

namespace expr::cpu {
namespace {

constexpr std::size_t cache_line_bytes = 64;

}  // namespace

Tiling::Tiling(const Program& program) {
  constexpr Int64 enough_tasks = 1024;
  constexpr Int64 narrowest = 64;
  const bool whole_rows = program.spreads();
  const Int64 widest = whole_rows ? task_elements / program.length / 16 * 16 : block_length;
  inner = std::min(program.inner, std::clamp(widest, narrowest, block_length));
  outer = std::clamp<Int64>(task_elements / (program.length * inner), 1, block_length / inner);
  across = kp::ceil_div(program.inner, inner);
  // A tile that spans several outer indices is one stretch of memory.
  if (across > 1) outer = 1;
  tiles = kp::ceil_div(program.outer, outer) * across;
  const Int64 shortest =
      whole_rows ? program.length : std::max(task_elements / inner, block_length);
  const Int64 whole_tiles = kp::ceil_div(program.whole_outer, outer) * across;
  length = kp::round_up(
      std::max(shortest, kp::ceil_div(program.length, kp::ceil_div(enough_tasks, whole_tiles))),
      block_length);
  pieces = kp::ceil_div(program.length, length);
}

Schedule::Schedule(Program lowered, const kp_device& device)
    : program(std::move(lowered)),
      tiling(program),
      forms(program),
      threads(static_cast<int>(
          std::clamp<Int64>(device.multiprocessors, 1, tiling.tiles * tiling.pieces))),
      is_computed_(program.nodes.size()) {
  if (!forms.simple().empty()) guards_ = guards_of(program);
  const std::vector<int> phase_of = program.phases();
  phases.resize(std::ranges::max(phase_of) + 1);
  std::vector<std::vector<Id>> roots(phases.size());

  for (const Id id : program.totals()) {
    const Node& node = program.nodes[id];
    const Accumulator accumulator = accumulator_for(program, node);
    phases[phase_of[id]].totals.push_back(
        {id, accumulator, allocate(tiling.outer * tiling.inner * accumulator.size)});
    std::ranges::copy(node.arguments, std::back_inserter(roots[phase_of[id]]));
  }
  running_bytes = thread_bytes;
  allocate(program.nodes.size() * sizeof(void*));
  for (const Output& output : program.outputs) {
    if (output.per_element) roots.back().push_back(output.value);
  }

  for (Phase& phase : phases) {
    for (const Total& total : phase.totals)
      phase.finish.push_back({.id = total.id, .offset = allocate(register_bytes)});
  }
  for (Id id = 0; id < program.nodes.size(); ++id) {
    const Node& node = program.nodes[id];
    if (node.rate == Rate::element || node.kind == Kind::total) continue;
    (node.rate == Rate::uniform ? uniforms : phases[phase_of[id]].finish)
        .push_back(
            {.id = id, .run = instruction_for(program, node), .offset = allocate(register_bytes)});
  }

  for (std::size_t i = 0; i < phases.size(); ++i) add_elements(phases[i], roots[i]);
  for (std::size_t i = 0; i < phases.size(); ++i) assign_registers(phases[i].elements, roots[i]);
}

std::size_t Schedule::allocate(std::size_t bytes) {
  return std::exchange(thread_bytes, thread_bytes + kp::round_up(bytes, cache_line_bytes));
}

Source Schedule::source_of(Id id) const {
  const Node& node = program.nodes[id];
  if (forms[id] != Form::varied) return Source::expand;
  if (node.kind == Kind::spread) return Source::spread;
  if (node.kind == Kind::gather && forms[node.arguments[0]] == Form::ramp) return Source::follow;
  if (node.op == Op::where && !forms.simple().empty() && is_level(node.arguments[0]))
    return Source::choose;
  return is_computed_[id] && is_dear(program, node) ? Source::recall : Source::instruction;
}

std::vector<Id> Schedule::reads_of(const Step& step) const {
  const std::vector<Id>& arguments = program.nodes[step.id].arguments;
  if (step.source == Source::choose) return {arguments[1], arguments[2]};
  if (step.source == Source::instruction || step.source == Source::keep) return arguments;
  return {};
}

void Schedule::add_elements(Phase& phase, const std::vector<Id>& roots) {
  std::vector<bool> is_needed(program.nodes.size());
  for (const Id root : roots) is_needed[root] = true;
  for (Id id = is_needed.size(); id-- > 0;) {
    if (!is_needed[id] || program.nodes[id].rate != Rate::element) continue;
    Step step{.id = id, .source = source_of(id)};
    if (step.source == Source::instruction) step.run = instruction_for(program, program.nodes[id]);
    if (step.source == Source::recall) step.offset = buffer_for(id);
    if (!guards_.empty()) {
      std::ranges::copy_if(guards_[id], std::back_inserter(step.guards),
                           [&](Guard guard) { return is_level(guard.test); });
    }
    for (const Id argument : reads_of(step)) is_needed[argument] = true;
    is_computed_[id] = true;
    phase.elements.push_back(std::move(step));
  }
  std::ranges::reverse(phase.elements);
}

// Makes the step that first computed the node keep it.
std::size_t Schedule::buffer_for(Id id) {
  for (Phase& phase : phases) {
    const auto step = std::ranges::find(phase.elements, id, &Step::id);
    if (step == phase.elements.end()) continue;
    if (std::exchange(step->source, Source::keep) != Source::keep) {
      step->offset =
          allocate(tiling.outer * program.length * tiling.inner * size_of(program.nodes[id].dtype));
    }
    return step->offset;
  }
  throw std::logic_error("a node is recalled before it is computed");
}

// A value gives its register up after its last reader, unless a total or an output still wants it.
void Schedule::assign_registers(std::vector<Step>& steps, const std::vector<Id>& roots) {
  std::vector<Id> last_reader(program.nodes.size());
  for (const Step& step : steps) {
    for (const Id argument : reads_of(step)) last_reader[argument] = step.id;
  }
  for (const Id root : roots) last_reader[root] = program.nodes.size();

  std::vector<std::size_t> vacant = registers_;
  std::map<Id, std::size_t> held;
  for (Step& step : steps) {
    if (step.source != Source::keep && step.source != Source::recall) {
      if (vacant.empty()) vacant.push_back(registers_.emplace_back(allocate(register_bytes)));
      step.offset = held[step.id] = vacant.back();
      vacant.pop_back();
    }
    for (const Id argument : reads_of(step)) {
      if (last_reader[argument] != step.id) continue;
      if (const auto freed = held.extract(argument)) vacant.push_back(freed.mapped());
    }
  }
}

}  // namespace expr::cpu
