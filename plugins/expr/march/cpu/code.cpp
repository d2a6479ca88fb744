#include "code.hpp"

#include <cstring>

#include "../stage.hpp"

namespace expr::march::cpu {

namespace {

bool is_link(const Node& node) {
  return node.kind == Kind::apply && node.rate == Rate::element &&
         (node.op == Op::add || node.op == Op::subtract || node.op == Op::multiply);
}

// By the last node of each. A sequence goes on through a result that nothing else reads.
std::map<Id, Sequence> sequences_in(const Program& program) {
  std::vector<int> readers(program.nodes.size());
  for (const Node& node : program.nodes) {
    for (const Id argument : node.arguments) ++readers[argument];
  }
  std::map<Id, Sequence> sequences;
  const auto operand = [&](Id id) { return Operand{id, program.nodes[id].rate == Rate::uniform}; };
  const auto length = [&](Id id) {
    return readers[id] == 1 && sequences.contains(id) ? sequences[id].links.size() : 0;
  };
  for (Id id = 0; id < program.nodes.size(); ++id) {
    const Node& node = program.nodes[id];
    if (!is_link(node)) continue;
    const int side = length(node.arguments[1]) > length(node.arguments[0]) ? 1 : 0;
    const Id last = node.arguments[side];
    Sequence sequence =
        length(last) > 0 ? sequences.extract(last).mapped() : Sequence{operand(last)};
    sequence.links.push_back({node.op == Op::add        ? Link::Op::add
                              : node.op == Op::multiply ? Link::Op::multiply
                              : side == 0               ? Link::Op::subtract
                                                        : Link::Op::subtract_from,
                              operand(node.arguments[1 - side])});
    sequences[id] = std::move(sequence);
  }
  return sequences;
}

// Gives how many are needed. No result takes the register of its own operand.
std::size_t assign_registers(const Program& program, std::vector<Code::Step>& steps) {
  std::vector<Id> last_use(program.nodes.size());
  for (const Code::Step& step : steps) {
    for (const Id operand : step.operands) last_use[operand] = step.id;
  }
  std::size_t count = 0;
  std::vector<std::size_t> vacant;
  std::map<Id, std::size_t> held;
  for (Code::Step& step : steps) {
    if (vacant.empty()) vacant.push_back(count++);
    step.scratch = held[step.id] = vacant.back();
    vacant.pop_back();
    for (const Id operand : step.operands) {
      if (last_use[operand] == step.id && held.contains(operand))
        vacant.push_back(held.extract(operand).mapped());
    }
  }
  return count;
}

}  // namespace

Code::Code(const Program& of) : program(&of) {
  const std::map<Id, Sequence> sequences = sequences_in(of);
  for (Id id = 0; id < of.nodes.size(); ++id) {
    const Node& node = of.nodes[id];
    if (is_neighbour(node)) continue;
    Step step{.id = id, .operands = node.arguments};
    if (is_link(node)) {
      if (!sequences.contains(id)) continue;
      step.run_sequence = runner_for(node.dtype);
      step.sequence = sequences.at(id);
      step.operands = {step.sequence.first.id};
      for (const Link& link : step.sequence.links) step.operands.push_back(link.operand.id);
    } else if (node.kind != Kind::load && node.kind != Kind::coordinate) {
      step.run = expr::cpu::instruction_for(of, node);
    }
    (node.rate == Rate::element ? element : uniform).push_back(std::move(step));
  }
  registers = assign_registers(of, element);
}

Uniforms::Uniforms(const Trip& trip, const CodeOf& code_of, const kp::Call& call,
                   std::span<void*> tensors, Int64 passes_done)
    : values_(2 * trip.fields.size()) {
  const Chain& chain = *trip.chain;
  std::vector<const void*> scalars(trip.fields.size());
  const auto evaluate = [&](FieldId id, bool interior) {
    const Field& field = trip.fields[id];
    const Code& code = code_of(field, interior);
    std::vector<const void*>& values = values_[2 * id + (interior ? 1 : 0)];
    values.resize(code.program->nodes.size());
    const expr::cpu::Block block{code.program, &call.raw(), values.data(), 1};
    for (const Code::Step& step : code.uniform) {
      const Node& node = code.program->nodes[step.id];
      alignas(double) std::array<std::byte, sizeof(double)> one{};
      values[step.id] = step.run == nullptr ? scalars[trip.source(field, node)]
                                            : filled(step.run(node, block, one.data()), node.dtype);
    }
    return values[code.program->outputs[0].value];
  };

  for (const FieldId id : trip.order) {
    const Field& field = trip.fields[id];
    if (field.stage != nullptr) {
      evaluate(id, true);
      scalars[id] = evaluate(id, false);
    } else if (field.value == chain.passes.counter) {
      const Int64 count =
          *static_cast<const Int64*>(tensors[field.value]) + passes_done + field.pass;
      scalars[id] = filled(&count, field.dtype);
    } else if (field.is_scalar) {
      scalars[id] = filled(tensors[field.value], field.dtype);
    }
  }
  for (const Store& store : trip.stores) {
    auto* const target = static_cast<std::byte*>(tensors[chain.input_count + store.target]);
    if (!trip.fields[store.field].is_scalar || target == nullptr) continue;
    const std::size_t size = size_of(trip.fields[store.field].dtype);
    std::memcpy(target + trip.row_of(store) * size, scalars[store.field], size);
  }
}

const void* Uniforms::filled(const void* value, DType dtype) {
  Int64 bits = 0;
  std::memcpy(&bits, value, size_of(dtype));
  const auto [entry, is_new] = registers_.try_emplace({bits, size_of(dtype)});
  void* const cells = entry->second.bytes.data();
  if (is_new) {
    kp::visit(dtype, [&]<class T>(T) {
      std::fill_n(static_cast<T*>(cells), expr::cpu::block_length, *static_cast<const T*>(value));
    });
  }
  return cells;
}

}  // namespace expr::march::cpu
