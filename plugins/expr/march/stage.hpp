// From a member's own program to a stage on the torus.
#pragma once

#include "../language/builder.hpp"
#include "chain.hpp"

namespace expr::march {

/// A member lowered by itself: its loads and gathers name values of the group.
struct LoneMember {
  std::size_t index = 0;
  Program program{};
  /// The grid's axis that each of the program's lies along; none where the extent is 1.
  std::vector<std::optional<Axis>> axes{};
};

/// Adds what the stage treats specially to the chain's edges.
Stage make_stage(Chain& chain, const LoneMember& member);

inline Cell offset_of(const Node& load) {
  return {load.access.offsets[planes], load.access.offsets[rows], load.access.offsets[columns]};
}

inline bool is_neighbour(const Node& node) {
  return node.kind == Kind::load && node.rate == Rate::element;
}

/// Copies a program node by node. `replace` gets each with its new arguments, and adds its
/// stand-in.
template <class Replace>
Program rebuilt(const Program& program, Shape domain, Replace replace) {
  Builder builder;
  std::vector<Id> moved_to;
  for (Node node : program.nodes) {
    for (Id& argument : node.arguments) argument = moved_to[argument];
    node.rate = Rate::uniform;
    moved_to.push_back(replace(builder, std::move(node)));
  }
  const Output& output = program.outputs[0];
  const Id result = builder.convert(program.nodes[output.value].dtype, moved_to[output.value]);
  Program copy{
      .nodes = std::move(builder).take(), .outputs = {{result}}, .domain = std::move(domain)};
  drop_unused_nodes(copy);
  return copy;
}

/// Adds a node whose arguments are the builder's, folding constants.
Id add_folded(Builder& builder, Node node);

/// What a load gives, as a gather: `fetch` reads the tensor at a row-major index.
Id load_as_gather(Builder& builder, const Node& load, const Shape& domain,
                  const std::function<Id(std::size_t axis)>& coordinate,
                  const std::function<Id(Id index)>& fetch);

}  // namespace expr::march
