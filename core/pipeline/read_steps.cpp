// One step's own keys. The steps inside it are expand/'s to read.
#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "pipeline/sections.hpp"

namespace kp::host {
namespace {

const std::vector<std::string> operation_keys{"op", "in", "out", "impl", "config", "name"};
const std::vector<std::string> loop_keys{"repeat", "while", "count", "collect",
                                         "unmet",  "steps", "name"};
const std::vector<std::string> expanded_keys{"use", "with", "for", "if", "every"};
const std::vector<std::string> reserved_keys{"device"};

// The first of these that a step has says what it is.
const std::pair<std::string_view, StepKind> leading_keys[] = {
    {"op", StepKind::operation}, {"assign", StepKind::assign}, {"use", StepKind::use},
    {"for", StepKind::unrolled}, {"if", StepKind::branch},     {"repeat", StepKind::loop},
    {"every", StepKind::every},  {"save", StepKind::save}};

bool among(const std::vector<std::string>& keys, const std::string& key) {
  return std::ranges::find(keys, key) != keys.end();
}

std::vector<Binding> read_bindings(const Node& node, const std::string& what) {
  require_map(node, what);
  std::vector<Binding> bindings;
  for (const Entry& entry : node.entries()) {
    bindings.push_back({key_name(entry), as_name(entry.value)});
  }
  return bindings;
}

std::vector<Word> read_out(const Node& map) {
  std::vector<Word> names = read_names(find(map, "out"));
  std::set<std::string> written;
  for (const Word& out : names) {
    if (!written.insert(out.text).second) reject(out.where, "`out` names this twice");
  }
  return names;
}

}  // namespace

const std::vector<std::string>& host_step_keys() {
  static const std::vector<std::string> keys = [] {
    std::vector<std::string> all{"assign"};
    for (const auto* group : {&operation_keys, &loop_keys, &expanded_keys, &reserved_keys}) {
      all.insert(all.end(), group->begin(), group->end());
    }
    return all;
  }();
  return keys;
}

std::vector<Word> read_names(const Node* node) {
  std::vector<Word> names;
  if (node == nullptr) return names;
  for (const Node& item : node->one_or_many()) names.push_back(as_name(item));
  return names;
}

StepKind kind_of_step(const Node& map) {
  for (const Entry& entry : map.entries()) {
    if (!among(reserved_keys, entry.key)) continue;
    reject(entry.where, in_quotes(entry.key) + " is reserved, and has no meaning in a step yet");
  }
  std::vector<std::string> keys;
  for (const auto& [key, kind] : leading_keys) {
    if (find(map, key) != nullptr) return kind;
    keys.emplace_back(key);
  }
  if (const Node* otherwise = find(map, "else")) {
    reject(otherwise->where, "`else` belongs in the same step as its `if`",
           "write {if: ..., steps: [...], else: [...]}");
  }
  if (find(map, "steps") != nullptr) return StepKind::loop;
  for (const Entry& entry : map.entries()) {
    const std::string hint = suggestion(entry.key, keys);
    if (!hint.starts_with("did") || among(host_step_keys(), entry.key)) continue;
    reject(entry.where, "unknown key " + in_quotes(entry.key) + " in a step", hint);
  }
  reject(map.where, "a step needs one of " + joined(keys));
}

OperationStep read_operation(const Node& map) {
  OperationStep step{.op = as_word(*find(map, "op")),
                     .in = read_names(find(map, "in")),
                     .out = read_out(map),
                     .where = map.where};
  if (const Node* node = find(map, "impl")) step.impl = as_word(*node);
  if (const Node* node = find(map, "config")) step.config = as_word(*node);
  if (const Node* node = find(map, "name")) step.name = as_word(*node).text;
  for (const Entry& entry : map.entries()) {
    if (among(operation_keys, entry.key)) continue;
    if (among(host_step_keys(), entry.key)) {
      reject(
          entry.where, in_quotes(entry.key) + " cannot share a step with `op`",
          among(expanded_keys, entry.key)
              ? "`use`, `for`, `if` and `every` are steps of their own: {if: $n > 1, steps: [...]}"
              : "a loop is a step of its own: {repeat: 10, steps: [...]}");
    }
    step.parameters.push_back(entry);
  }
  return step;
}

AssignStep read_assign(const Node& map) {
  require_keys(map, "an assign step", {"assign", "name"});
  return {read_bindings(*find(map, "assign"), "assign")};
}

UseStep read_use(const Node& map) {
  require_keys(map, "a `use` step", {"use", "with", "in", "out", "name"});
  UseStep use{.pipeline = as_word(*find(map, "use")),
              .in = read_names(find(map, "in")),
              .out = read_out(map),
              .where = map.where};
  if (const Node* node = find(map, "with"); node != nullptr && !node->is(Node::Kind::null)) {
    require_map(*node, "`with`");
    use.with.assign(node->entries().begin(), node->entries().end());
  }
  if (const Node* node = find(map, "name")) use.name = as_word(*node).text;
  return use;
}

LoopStep read_loop(const Node& map, const Extents& extents) {
  if (const Node* every = find(map, "every")) {
    reject(every->where, "`every` is a step of its own, among the loop's steps",
           "write {repeat: 1000, steps: [..., {every: 100, steps: [...]}]}");
  }
  require_keys(map, "a loop", loop_keys);
  const Node* repeat = find(map, "repeat");
  if (repeat == nullptr) reject(map.where, "a loop needs `repeat`, the most passes it may make");
  LoopStep loop{
      .repeat = as_integer(with_sizes(*repeat, extents)), .steps = {}, .where = map.where};
  if (loop.repeat < 0) reject(repeat->where, "`repeat` cannot be negative");
  if (const Node* node = find(map, "while")) {
    const Node condition = with_sizes(*node, extents);
    loop.condition_text = as_word(condition);
    loop.condition = as_formula(condition);
  }
  if (const Node* node = find(map, "unmet")) {
    if (!loop.condition) reject(node->where, "`unmet` needs a `while`");
    loop.unmet_is_ok = as_choice(*node, {"error", "ok"}) == 1;
  }
  if (const Node* node = find(map, "count")) loop.count = as_name(*node);
  if (const Node* node = find(map, "collect")) loop.collect = read_bindings(*node, "collect");
  if (const Node* node = find(map, "name")) loop.name = as_word(*node).text;
  return loop;
}

LoopStep read_every(const Node& map, const Extents& extents) {
  if (const Node* save = find(map, "save")) {
    reject(save->where, "`save` is a step of its own", "write {every: 100, steps: [{save: ...}]}");
  }
  require_keys(map, "an `every` step", {"every", "steps", "name"});
  const Node& period = *find(map, "every");
  LoopStep arm{.repeat = 1,
               .every = as_integer(with_sizes(period, extents)),
               .steps = {},
               .where = map.where};
  if (arm.every < 1) reject(period.where, "`every` must be at least 1");
  if (const Node* node = find(map, "name")) arm.name = as_word(*node).text;
  return arm;
}

SaveStep read_save(const Node& map) {
  require_keys(map, "a `save` step", {"save", "name"});
  const Node& what = *find(map, "save");
  SaveStep step;
  if (!what.is(Node::Kind::null)) step.outputs = read_outputs(what, {});
  if (step.outputs.empty())
    reject(map.where, "`save` names no tensor", "write {save: {u: u-%04d.npy, energy: print}}");
  return step;
}

}  // namespace kp::host
