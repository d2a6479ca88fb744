#include "random_pipeline.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <random>

#include "base/text.hpp"

namespace kp::test {
namespace {

using Names = std::vector<std::string>;

// A name keeps its shape, which its first letter gives: grid, row, column or scalar.
const Names all_names{"g0", "g1", "g2", "g3", "r0", "r1", "c0", "s0", "s1", "s2"};

struct Recipe {
  const char* op;
  const char* out;         ///< the first letter of a name
  const char* in;          ///< one for each input
  const char* parameters;  ///< {0}, {1} and {2} stand for the inputs, and {3} for a boundary
};

const std::vector<Recipe> recipes{
    {"stencil", "g", "g", "weights: [[1, 0, -1]], iterations: 2, boundary: {3}"},
    {"reduce", "r", "g", "axis: 0"},
    {"reduce", "c", "gr", "expr: {0} - {1}, kind: min, axis: 1, keepdims: true"},
    {"slice", "r", "g", "index: '-1, ::-1'"},
    {"transpose", "g", "g", "axes: [0, 1]"},
    {"reduce", "c", "gc", "expr: ({0} * {1}) % 5, axis: 1, keepdims: true"},
    {"reduce", "r", "gr", "expr: {0} + {1}, kind: max, axis: 0"},
    {"slice", "g", "g", "index: '::-1'"},
    {"slice", "c", "g", "index: '::-1, 1:2'"},
    {"map", "g", "g",
     "expr: '{0} + at({0}, index(0) - 1, index(1) + 2) - at({0}, index(1), 2 * index(0))', "
     "boundary: {3}"},
    {"map", "g", "gg", "expr: ({0} * {1} + 3) % 17"},
    {"map", "g", "ggs", "expr: {0} - {2} % 5 * {1} % 7"},
    {"map", "g", "grc", "expr: 'where({1} > {2}, {0}, index(1) - {0})'"},
    {"map", "g", "gg",
     "expr: '(shift({0}, 1, 0) - 2 * shift({1}, 0, -1)) % 13', cval: 2, boundary: {3}"},
    {"map", "g", "gr", "expr: '{0} % 11 + shift({1}, 2)', boundary: {3}"},
    {"map", "g", "gg", "expr: 'at({0}, {1} % 4, index(1) + 1)', boundary: {3}"},
    {"map", "r", "rs", "expr: ({0} + {1} * index(0)) % 19"},
    {"map", "s", "ss", "expr: ({0} * 3 + {1}) % 23"},
    {"map", "s", "gs", "expr: 'at({0}, 1, {1} % 3)'"},
    {"stencil", "g", "g", "weights: [[0, 1, 0], [1, -2, 0], [0, 0, -1]], boundary: {3}"},
    {"stencil", "g", "gg", "weights: [1, 0, -1], axes: 0, boundary: fixed"},
    {"dot", "s", "gg", ""},
    {"dot", "s", "rr", ""},
    {"reduce", "s", "gs", "expr: ({0} + {1}) % 3"},
    {"reduce", "s", "g", "kind: max"},
};
constexpr int awkward_recipes = 10;  // the first ones: rows, views and what joins no group

/// An operation, an assign or a loop.
struct Statement {
  const Recipe* recipe = nullptr;
  std::string boundary{};
  Names in{}, out{};

  std::vector<Statement> body{};
  int repeat = -1;
  std::string count{}, watched{}, collected{};

  std::string parameters(Names inputs) const {
    inputs.resize(3);
    return fmt::format(fmt::runtime(recipe->parameters), inputs[0], inputs[1], inputs[2], boundary);
  }
};

const Recipe adds_count{"map", "s", "st", "expr: ({0} + {1}) % 29"};

class Author {
public:
  explicit Author(std::uint64_t seed) : random_(seed), plain_(seed % 4 >= 2) {}

  int below(std::size_t limit) { return static_cast<int>(random_() % limit); }

  std::vector<Statement> block(int depth) {
    std::vector<Statement> statements(2 + below(6));
    for (Statement& statement : statements) {
      const int kind = below(12);
      statement = kind < 2                              ? assign()
                  : kind < 5 - (plain_ ? 3 : 2) * depth ? loop(depth)
                                                        : operation();
    }
    return statements;
  }

private:
  std::string name(char kind) {
    for (;;) {
      const std::string& drawn = all_names[below(all_names.size())];
      if (drawn[0] == kind) return drawn;
    }
  }

  Statement operation() {
    const Names boundaries{"constant", "nearest", "wrap", "reflect", "mirror"};
    const int skipped = plain_ ? awkward_recipes : 0;
    Statement statement{&recipes[skipped + below(recipes.size() - skipped)], boundaries[below(5)]};
    for (const char kind : std::string_view(statement.recipe->in)) {
      // Reading what was just written makes the chains that fuse.
      statement.in.push_back(latest_.contains(kind) && below(2) == 0 ? latest_[kind] : name(kind));
    }
    const char kind = statement.recipe->out[0];
    statement.out = {latest_[kind] = name(kind)};
    return statement;
  }

  Statement assign() {
    const char kind = below(3) == 0 ? 's' : 'g';
    const std::string a = name(kind), b = name(kind);
    if (a == b) return {.in = {name(kind)}, .out = {a}};
    return {.in = {b, below(2) == 0 ? a : name(kind)}, .out = {a, b}};
  }

  Statement loop(int depth) {
    Statement statement{.body = block(depth + 1), .repeat = below(depth == 0 ? 16 : 4)};
    if (plain_) return statement;
    const std::string number = std::to_string(loops_++);
    if (below(4) == 0) statement.watched = name('s');
    if (below(4) == 0) {
      statement.count = "t" + number;
      const auto place = statement.body.begin() + below(statement.body.size());
      statement.body.insert(place, {&adds_count, "", {name('s'), statement.count}, {name('s')}});
    }
    if (depth == 0 && below(4) == 0) {
      statement.in = {name(below(2) == 0 ? 's' : 'g')};
      statement.collected = "history" + number;
    }
    return statement;
  }

  std::mt19937_64 random_;
  bool plain_;  // only what fuses, in loops of fixed length
  std::map<char, std::string> latest_;
  int loops_ = 0;
};

std::string to_yaml(const std::vector<Statement>& block, const std::string& indent) {
  std::string text;
  for (const Statement& step : block) {
    text += indent + "- ";
    if (step.recipe != nullptr) {
      text += fmt::format("{{op: {}, in: [{}], out: {}, {}}}\n", step.recipe->op,
                          host::joined(step.in), step.out[0], step.parameters(step.in));
    } else if (step.repeat < 0) {
      Names pairs;
      for (std::size_t i = 0; i < step.in.size(); ++i)
        pairs.push_back(step.out[i] + ": " + step.in[i]);
      text += fmt::format("assign: {{{}}}\n", host::joined(pairs));
    } else {
      Names keys{fmt::format("repeat: {}", step.repeat)};
      if (!step.watched.empty())
        keys.insert(keys.end(), {"while: " + step.watched + " % 5 != 1", "unmet: ok"});
      if (!step.count.empty()) keys.push_back("count: " + step.count);
      if (!step.collected.empty())
        keys.push_back(fmt::format("collect: {{{}: {}}}", step.collected, step.in[0]));
      keys.push_back("steps:\n" + to_yaml(step.body, indent + "    "));
      text += host::joined(keys, "\n  " + indent);
    }
  }
  return text;
}

struct Interpreter {
  Tensors tensors;
  bool exact = true;

  void run(const std::vector<Statement>& block) {
    for (const Statement& step : block) {
      if (step.repeat >= 0) {
        run_loop(step);
        continue;
      }
      std::vector<HostTensor> values;
      values.reserve(step.in.size());
      for (const std::string& name : step.in) values.push_back(tensors.at(name));
      if (step.recipe != nullptr) {
        values = {
            run_step({step.recipe->op, "reference", step.parameters({"a", "b", "c"})}, values)};
        exact &= !is_float(values[0].dtype) || largest_magnitude(values[0]) < 0x1p20;
      }
      for (std::size_t i = 0; i < step.out.size(); ++i) tensors[step.out[i]] = values[i];
    }
  }

  bool holds(const std::string& watched) const {
    if (watched.empty()) return true;
    const HostTensor& scalar = tensors.at(watched);
    const Int64 value =
        is_float(scalar.dtype) ? static_cast<Int64>(*scalar.as<double>()) : *scalar.as<Int64>();
    return (value % 5 + 5) % 5 != 1;
  }

  void run_loop(const Statement& loop) {
    std::vector<HostTensor> rows;
    for (int pass = 0;; ++pass) {
      if (!loop.count.empty())
        tensors[loop.count] = tensor_of({DType::int64}, {static_cast<double>(pass)});
      if (pass == loop.repeat || !holds(loop.watched)) break;
      run(loop.body);
      if (!loop.collected.empty()) rows.push_back(tensors.at(loop.in[0]));
    }
    if (loop.collected.empty()) return;
    TensorType type = tensors.at(loop.in[0]);
    type.shape.insert(type.shape.begin(), std::ssize(rows));
    auto* to = (tensors[loop.collected] = HostTensor(type)).as<std::byte>();
    for (const HostTensor& row : rows) to = std::copy_n(row.as<std::byte>(), row.bytes(), to);
  }
};

}  // namespace

std::optional<RandomPipeline> random_pipeline(std::uint64_t seed) {
  Author author(seed);
  const DType dtype = seed % 2 == 0 ? DType::int64 : DType::float64;
  const Int64 m = 2 + author.below(6);
  const Int64 n = author.below(4) == 0 ? 128 + author.below(8) : 2 + author.below(9);
  const std::map<char, Shape> shapes{{'g', {m, n}}, {'r', {n}}, {'c', {m, 1}}, {'s', {}}};

  Interpreter interpreter;
  std::string inputs;
  for (const std::string& name : all_names) {
    const TensorType type{dtype, shapes.at(name[0])};
    std::vector<double> values(type.size());
    for (double& value : values) value = author.below(9) - 4;
    interpreter.tensors[name] = tensor_of(type, values);
    std::string text = fmt::format("{}", fmt::join(values, ", "));
    if (type.rank() == 2) {
      Names rows;
      for (auto row = values.begin(); row != values.end(); row += type.shape[1]) {
        rows.push_back(fmt::format("[{}]", fmt::join(row, row + type.shape[1], ", ")));
      }
      text = host::joined(rows);
    }
    inputs += fmt::format("  {}: {{dtype: {}, values: {}}}\n", name, to_string(dtype),
                          type.rank() == 0 ? text : "[" + text + "]");
  }

  const std::vector<Statement> steps = author.block(0);
  interpreter.run(steps);
  if (!interpreter.exact) return std::nullopt;

  // What is left out of the outputs can be fused away.
  RandomPipeline pipeline{"inputs:\n" + inputs + "steps:\n" + to_yaml(steps, "  ") + "outputs:\n",
                          {}};
  for (const auto& [name, tensor] : interpreter.tensors) {
    if (name[0] == 't' || (name != "g0" && name[0] != 'h' && author.below(2) == 0)) continue;
    pipeline.yaml += fmt::format("  {}: print\n", name);
    pipeline.outputs[name] = tensor;
  }
  return pipeline;
}

}  // namespace kp::test
