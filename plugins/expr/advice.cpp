// The note for a step whose float result may round a count, an index or an integer.
#include <algorithm>
#include <kernelpipe/advice.hpp>

#include "language/bounds.hpp"
#include "operations.hpp"

namespace expr {
namespace {

/// The largest whole number that a node may carry on, and what kind it is.
struct Carried {
  Number largest = 0;
  const char* kind = "";
};

// In a product or a quotient, a float's relative error is all that anyone expects.
bool carries_whole_numbers(const Node& node) {
  constexpr std::array keeping{Op::negate, Op::abs, Op::add,  Op::subtract,
                               Op::min,    Op::max, Op::where};
  return node.kind != Kind::apply || std::ranges::find(keeping, node.op) != keeping.end();
}

Carried carried_by(const Program& program, Id id, std::span<const Bounds> bounds,
                   std::span<const Carried> earlier) {
  const Node& node = program.nodes[id];
  const auto own = [&](const char* kind) {
    return is_float(node.dtype) ? Carried{}
                                : Carried{bounds[id].value_or(Interval{}).magnitude(), kind};
  };
  if (node.kind == Kind::coordinate) return own("an index");
  if (node.kind == Kind::random) return {};
  if (node.kind == Kind::load || node.kind == Kind::gather) return own("an integer");

  Carried most;
  for (const Id argument : std::span(node.arguments).subspan(node.op == Op::where ? 1 : 0)) {
    if (earlier[argument].largest > most.largest) most = earlier[argument];
  }
  if (node.kind == Kind::total && node.op == Op::add) {
    const Bounds term = bounds[node.arguments[0]];
    if (!term) return most;
    return {term->magnitude() * program.length, term->magnitude() > 1 ? "a sum" : "a count"};
  }
  if (node.kind == Kind::apply && !is_float(node.dtype) && most.largest > 0) return own(most.kind);
  return carries_whole_numbers(node) ? most : Carried{};
}

template <Lowered (*lower)(const kp::Problem&)>
std::string advise(const kp::Problem& problem) {
  const DType dtype = problem.output().dtype;
  if (problem.has("dtype") || !is_float(dtype)) return {};
  const Program program = lower(problem).program;
  const std::vector<Bounds> bounds = bounds_of(program);
  std::vector<Carried> carried;
  carried.reserve(program.nodes.size());
  for (Id id = 0; id < program.nodes.size(); ++id) {
    carried.push_back(carried_by(program, id, bounds, carried));
  }
  const auto [largest, kind] = carried[program.outputs[0].value];
  if (largest <= largest_count(dtype)) return {};

  Id root = program.outputs[0].value;
  while (program.nodes[root].kind == Kind::convert || program.nodes[root].kind == Kind::total) {
    root = program.nodes[root].arguments[0];
  }
  const DType wider = bounds[root]                               ? DType::int64
                      : largest <= largest_count(DType::float32) ? DType::float32
                                                                 : DType::float64;
  if (wider == dtype) return {};
  return "the result is " + to_string(dtype) + ", which rounds " + kind + " above " +
         std::to_string(static_cast<Int64>(largest_count(dtype))) +
         "; add `dtype: " + to_string(wider) +
         "` to keep it exact, or `dtype: " + to_string(dtype) + "` to allow it";
}

const kp::Adviser map_adviser("map", advise<lower_map>);
const kp::Adviser reduce_adviser("reduce", advise<lower_reduce>);

}  // namespace
}  // namespace expr
