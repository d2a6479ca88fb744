#include "narrow.hpp"

#include <algorithm>

#include "../language/builder.hpp"

namespace expr::gpu {

Program narrowed(const Program& program) {
  // Room is left for a boundary's period.
  constexpr Number limit = 0x1p29L;
  const std::vector<Bounds> bounds = bounds_of(program);
  const auto is_small = [&](Id id) {
    return !is_float(program.nodes[id].dtype) && bounds[id]->magnitude() <= limit;
  };

  Builder builder;
  std::vector<Id> moved_to;
  for (Id id = 0; id < program.nodes.size(); ++id) {
    Node node = program.nodes[id];
    const bool narrows = is_small(id) && (node.kind == Kind::convert ||
                                          std::ranges::all_of(node.arguments, is_small));
    if (narrows) node.dtype = DType::int32;
    for (Id& argument : node.arguments) {
      const bool is_index =
          node.kind == Kind::gather || (node.finds_place() && &argument == &node.arguments.back());
      const bool stays_narrow = is_small(argument) && (narrows || is_index);
      const DType wanted = stays_narrow ? DType::int32 : program.nodes[argument].dtype;
      argument = node.kind == Kind::convert ? moved_to[argument]
                                            : builder.convert(wanted, moved_to[argument]);
    }
    moved_to.push_back(node.kind == Kind::convert ? builder.convert(node.dtype, node.arguments[0])
                                                  : builder.add(std::move(node)));
  }

  Program narrow = program;
  for (Output& output : narrow.outputs) {
    output.value = builder.convert(program.nodes[output.value].dtype, moved_to[output.value]);
  }
  narrow.nodes = std::move(builder).take();
  drop_unused_nodes(narrow);
  return narrow;
}

}  // namespace expr::gpu
