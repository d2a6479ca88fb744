#include "guards.hpp"

#include <algorithm>

namespace expr {
namespace {

// The earliest node that is true just where this truth is.
Id source_of(const Program& program, Id truth) {
  while (program.nodes[truth].kind == Kind::convert) truth = program.nodes[truth].arguments[0];
  const Node& test = program.nodes[truth];
  if (test.op != Op::not_equal) return truth;
  const Node& other = program.nodes[test.arguments[1]];
  return other.kind == Kind::constant && other.bits == 0 ? test.arguments[0] : truth;
}

}  // namespace

bool tests_edge(const Program& program, const Node& test) {
  if (test.op != Op::equal) return false;
  const Node& fold = program.nodes[test.arguments[1]];
  return fold.kind == Kind::fold && fold.arguments[0] == test.arguments[0];
}

std::vector<std::vector<Guard>> guards_of(const Program& program) {
  constexpr std::size_t most_guards = 4;
  std::vector<std::vector<Guard>> guards(program.nodes.size());
  std::vector<bool> is_used(program.nodes.size());
  for (const Output& output : program.outputs) is_used[output.value] = true;

  // A node keeps the guards that all of its readers share.
  for (Id id = program.nodes.size(); id-- > 0;) {
    const Node& node = program.nodes[id];
    if (node.rate != Rate::element) guards[id].clear();
    for (std::size_t i = 0; i < node.arguments.size(); ++i) {
      std::vector<Guard> own = guards[id];
      if (node.op == Op::where && node.rate == Rate::element && i > 0 && own.size() < most_guards) {
        const Id test = source_of(program, node.arguments[0]);
        if (!tests_edge(program, program.nodes[test])) own.push_back({test, i == 1});
      }
      const Id argument = node.arguments[i];
      if (!is_used[argument]) guards[argument] = own;
      is_used[argument] = true;
      std::erase_if(guards[argument],
                    [&](Guard guard) { return std::ranges::find(own, guard) == own.end(); });
    }
  }
  return guards;
}

}  // namespace expr
