#include "code.hpp"

#include <cstring>

namespace expr::march::cpu {

Code::Code(const Program& of) : program(&of) {
  std::vector<Id> last_use(of.nodes.size());
  for (Id id = 0; id < of.nodes.size(); ++id) {
    for (const Id argument : of.nodes[id].arguments) last_use[argument] = id;
  }
  std::vector<std::size_t> vacant;
  std::map<Id, std::size_t> held;
  for (Id id = 0; id < of.nodes.size(); ++id) {
    const Node& node = of.nodes[id];
    const bool supplied = node.kind == Kind::load || node.kind == Kind::coordinate;
    Step step{id, supplied ? nullptr : expr::cpu::instruction_for(of, node), 0};
    if (node.rate == Rate::element && node.kind != Kind::load) {
      if (vacant.empty()) vacant.push_back(registers++);
      step.scratch = held[id] = vacant.back();
      vacant.pop_back();
    }
    (node.rate == Rate::element ? element : uniform).push_back(step);
    for (const Id argument : node.arguments) {
      if (last_use[argument] == id && held.contains(argument))
        vacant.push_back(held.extract(argument).mapped());
    }
  }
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
