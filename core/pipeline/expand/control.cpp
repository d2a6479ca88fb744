// The steps that hold steps: loops, `for` and `if`.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.hpp"
#include "pipeline/expand/expander.hpp"

namespace kp::host {
namespace {

// No longer one can stay within the limit on nodes.
constexpr Int64 longest_range = 3'000'000;

/// The values of one variable of a `for`: a list's items, or a range.
struct Walk {
  Word name{};
  Int64 length = 0;
  Node list{};
  Int64 start = 0;
  Int64 stride = 1;

  Node at(Int64 pass) const {
    if (list.is(Node::Kind::list)) return list.items()[pass];
    return integer_node(arithmetic::add(start, arithmetic::multiply(pass, stride)), name.where);
  }
};

// The numbers in `range(...)`, which comes in parentheses if it is a param's value.
std::vector<Int64> range_arguments(const Node& node) {
  std::string_view text = trimmed(node.formula);
  const auto strip_parentheses = [&] {
    if (!text.starts_with('(') || closing_parenthesis(text, 0, node.where) != text.size() - 1)
      return false;
    text = trimmed(text.substr(1, text.size() - 2));
    return true;
  };
  strip_parentheses();
  const bool is_range = text.starts_with("range");
  if (is_range) text = trimmed(text.substr(std::string_view("range").size()));
  if (!is_range || !strip_parentheses()) {
    reject(node.where, "`for` walks a list or a range, not " + node.description(),
           "write [1, 2, 4], range(9) or \"range(1, 9, 2)\"");
  }
  std::vector<Int64> numbers;
  for (std::string& argument : split_arguments(text, node.where))
    numbers.push_back(as_integer(Node(std::move(argument), node.where)));
  if (numbers.size() > 3) reject(node.where, "range takes at most three numbers");
  return numbers;
}

Walk read_walk(const Entry& entry) {
  const Node& node = entry.value;
  if (node.is(Node::Kind::list)) return {key_name(entry), std::ssize(node.items()), node};
  std::vector<Int64> numbers = range_arguments(node);
  if (numbers.size() == 1) numbers.insert(numbers.begin(), 0);
  const Int64 stride = numbers.size() == 3 ? numbers[2] : 1;
  if (stride == 0) reject(node.where, "the step of a range cannot be 0");
  const long double length =
      std::ceil((static_cast<long double>(numbers[1]) - numbers[0]) / stride);
  if (length > longest_range) {
    reject(node.where,
           fmt::format("this range has {:.0f} values, and a pipeline may expand to 100,000 steps",
                       length),
           "`repeat` runs steps many times without unrolling them");
  }
  return {key_name(entry), static_cast<Int64>(std::max(length, 0.0L)), {}, numbers[0], stride};
}

std::vector<Walk> read_walks(const Node& variables) {
  require_map(variables, "`for`");
  std::vector<Walk> walks;
  for (const Entry& entry : variables.entries()) {
    const Walk& walk = walks.emplace_back(read_walk(entry));
    if (walk.length == walks[0].length) continue;
    reject(entry.value.where,
           fmt::format("{} has {} values and {} has {}, but lists walk together", walk.name.text,
                       walk.length, walks[0].name.text, walks[0].length),
           "for every pair, put one `for` inside another");
  }
  if (walks.empty()) reject(variables.where, "`for` needs a variable", "write {k: range(9)}");
  return walks;
}

// The fewest steps that a `for` can make, whatever values its variables take.
double least_steps(const Node& body, const std::vector<Walk>& walks, const Params& outer) {
  Params params(&outer);
  for (const Walk& walk : walks) params.set(walk.name.text, Node(std::vector<Node>{}, {}));
  double steps = 0;
  for (const Node& step : body.items()) {
    if (find(step, "op") != nullptr || find(step, "assign") != nullptr) ++steps;
    const Node* variables = find(step, "for");
    const Node* inner = find(step, "steps");
    if (variables == nullptr || inner == nullptr) continue;
    try {
      steps += least_steps(*inner, read_walks(params.substitute(*variables)), params);
    } catch (const Error&) {
      continue;  // its length depends on a variable or a size
    }
  }
  return steps * static_cast<double>(walks[0].length);
}

const Node& body_of(const Node& map, const char* what) {
  const Node* steps = find(map, "steps");
  if (steps == nullptr) reject(map.where, fmt::format("{} needs `steps`", what));
  return *steps;
}

std::string label_of(const Node& map) {
  const Node* name = find(map, "name");
  return name != nullptr ? as_word(*name).text : "";
}

// A param may well be a truth value.
std::optional<double> constant_in_condition(const std::string& name) {
  const std::string word = lowercase(name);
  if (word == "true" || word == "yes" || word == "on") return 1;
  if (word == "false" || word == "no" || word == "off") return 0;
  return named_constant(name);
}

// Decides each `$mode == fast`: a comparison of two words of which neither is a tensor.
void compare_words(Formula& formula, const Tensors& tensors) {
  std::map<std::size_t, std::string> words;
  for (const auto& [name, term] : formula.names) {
    if (!tensors.has(name)) words[term] = name;
  }
  std::set<std::size_t> decided;
  for (const Term& term : formula.terms) {
    const auto left = words.find(term.arguments[0]);
    const auto right = words.find(term.arguments[1]);
    if ((term.op != expression::Op::equal && term.op != expression::Op::not_equal) ||
        left == words.end() || right == words.end() ||
        (constant_in_condition(left->second) && constant_in_condition(right->second))) {
      continue;
    }
    formula.terms[left->first].value = Number::whole(1);
    formula.terms[right->first].value = Number::whole(left->second == right->second ? 1 : 0);
    decided.insert({left->first, right->first});
  }
  std::erase_if(formula.names, [&](const auto& name) { return decided.contains(name.second); });
}

}  // namespace

void Expander::expand_loop(const Node& map, const Scope& scope, Steps& into) {
  count_step(map.where);
  const bool is_every = kind_of_step(map) == StepKind::every;
  LoopStep loop = (is_every ? read_every : read_loop)(map, scope.extents());
  const std::string what = is_every ? "`every`" : "a loop";
  const Node& body = body_of(map, what.c_str());
  if (body.is(Node::Kind::list) && body.items().empty())
    reject(body.where, what + " needs at least one step");
  Tensors& tensors = scope.tensors;
  tensors.own(loop.condition_text);
  if (loop.count) {
    const auto scalar = [](const auto&) { return TensorType{DType::int64}; };
    tensors.bind(tensors.own(*loop.count).text, types_.add({}, scalar));
  }
  expand_list(body, scope, loop.steps);

  Tensors::Bindings collected;
  for (Binding& binding : loop.collect) {
    const auto stacked = [name = binding.target, rows = loop.repeat,
                          ragged = loop.condition.has_value()](std::vector<TensorType> row) {
      if (ragged) reject_ragged(name);
      row[0].shape.insert(row[0].shape.begin(), rows);
      return row[0];
    };
    collected[tensors.own(binding.target).text] =
        types_.add({tensors.find(tensors.own(binding.source))}, stacked);
  }
  for (const auto& [name, type] : collected) tensors.bind(name, type);
  into.emplace_back(std::move(loop));
}

void Expander::expand_for(const Node& map, const Scope& scope, Steps& into) {
  require_keys(map, "a `for` step", {"for", "steps", "name"});
  const Node& body = body_of(map, "`for`");
  const std::vector<Walk> walks = read_walks(with_sizes(*find(map, "for"), scope.extents()));
  if (const double least = least_steps(body, walks, scope.params); least > 0)
    foresee(least, map.where);
  for (Int64 pass = 0; pass < walks[0].length; ++pass) {
    const auto within =
        std::make_shared<Expansion>(Expansion{map.where, "in the pass with", label_of(map)});
    Params params(&scope.params, within);
    for (const Walk& walk : walks) {
      Node value = walk.at(pass);
      spend(value.weight(), map.where);
      within->what += fmt::format(" {} = {},", walk.name.text, value.description());
      params.set(walk.name.text, std::move(value));
    }
    within->what += " of the `for`";
    expand_list(body, {scope.source, params, scope.tensors, scope.depth}, into);
  }
}

void Expander::expand_if(const Node& map, const Scope& scope, Steps& into) {
  require_keys(map, "an `if` step", {"if", "steps", "else", "name"});
  const Node condition = with_sizes(*find(map, "if"), scope.extents());
  BranchStep branch{.condition = as_formula(condition),
                    .condition_text = as_word(condition),
                    .steps = {},
                    .otherwise = {},
                    .name = label_of(map),
                    .where = map.where};
  Formula& formula = branch.condition;
  if (condition.stage != Node::Stage::written) compare_words(formula, scope.tensors);
  std::erase_if(formula.names, [&](const auto& mention) {
    const Word name{mention.first, condition.where};
    if (scope.tensors.has(name.text)) return false;
    const std::optional<double> constant = constant_in_condition(name.text);
    if (!constant) {
      scope.refuse_bare_param(name);
      scope.tensors.reject_unknown(name);
    }
    formula.terms[mention.second].value = {*constant};
    return true;
  });

  const Node& taken = body_of(map, "`if`");
  const Node* otherwise = section(map, "else");
  const auto expand_arm = [&](const Node* arm, Steps& steps) {
    if (arm != nullptr) expand_list(*arm, scope, steps);
  };
  if (formula.names.empty()) {
    const bool holds = evaluate(formula.terms.data(), formula.terms.size()).real != 0;
    return expand_arm(holds ? &taken : otherwise, into);
  }
  count_step(map.where);
  scope.tensors.own(branch.condition_text);
  scope.tensors.branch([&] { expand_arm(&taken, branch.steps); },
                       [&] { expand_arm(otherwise, branch.otherwise); }, map.where);
  into.emplace_back(std::move(branch));
}

}  // namespace kp::host
