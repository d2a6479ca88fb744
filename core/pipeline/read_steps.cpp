#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "pipeline/sections.hpp"

namespace kp::host {
namespace {

const std::vector<std::string> operation_keys{"op", "in", "out", "impl", "config", "name"};
const std::vector<std::string> loop_keys{"repeat", "while", "count", "collect",
                                         "unmet",  "steps", "name"};
const std::vector<std::string> reserved_keys{"use", "with", "for", "if", "every", "device"};

bool among(const std::vector<std::string>& keys, const std::string& key) {
  return std::ranges::find(keys, key) != keys.end();
}

std::vector<Word> read_names(const Node* node) {
  std::vector<Word> names;
  if (node == nullptr) return names;
  for (const Node& item : node->one_or_many()) names.push_back(as_name(item));
  return names;
}

std::vector<Binding> read_bindings(const Node& node, const std::string& what) {
  require_map(node, what);
  std::vector<Binding> bindings;
  for (const Entry& entry : node.entries()) {
    bindings.push_back({key_name(entry), as_name(entry.value)});
  }
  return bindings;
}

class StepReader {
public:
  std::vector<Step> read_list(const Node& list) {
    if (!list.is(Node::Kind::list)) {
      reject(list.where, "steps must be a list, not " + list.description(),
             "start each step with `- `");
    }
    std::vector<Step> steps;
    for (const Node& item : list.items()) steps.push_back(read_step(item));
    return steps;
  }

private:
  Step read_step(const Node& map) {
    require_map(map, "a step");
    for (const Entry& entry : map.entries()) {
      if (!among(reserved_keys, entry.key)) continue;
      reject(entry.where, in_quotes(entry.key) + " is reserved, and has no meaning in a step yet");
    }
    if (find(map, "op") != nullptr) return read_operation(map);
    if (const Node* bindings = find(map, "assign")) {
      require_keys(map, "an assign step", {"assign", "name"});
      return AssignStep{read_bindings(*bindings, "assign")};
    }
    if (find(map, "steps") != nullptr || find(map, "repeat") != nullptr) return read_loop(map);
    for (const Entry& entry : map.entries()) {
      const std::string hint = suggestion(entry.key, {"op", "assign", "repeat"});
      if (!hint.starts_with("did")) continue;
      reject(entry.where, "unknown key " + in_quotes(entry.key) + " in a step", hint);
    }
    reject(map.where, "a step needs `op`, `assign` or `repeat`");
  }

  OperationStep read_operation(const Node& map) {
    OperationStep step{.op = as_word(*find(map, "op")),
                       .in = read_names(find(map, "in")),
                       .out = read_names(find(map, "out")),
                       .where = map.where,
                       .number = operations_++};
    if (const Node* node = find(map, "impl")) step.impl = as_word(*node);
    if (const Node* node = find(map, "config")) step.config = as_word(*node);
    if (const Node* node = find(map, "name")) step.name = as_word(*node).text;
    for (const Entry& entry : map.entries()) {
      if (among(operation_keys, entry.key)) continue;
      if (among(host_step_keys(), entry.key)) {
        reject(entry.where, in_quotes(entry.key) + " cannot share a step with `op`",
               "a loop is a step of its own: {repeat: 10, steps: [...]}");
      }
      step.parameters.push_back(entry);
    }
    std::set<std::string> written;
    for (const Word& out : step.out) {
      if (!written.insert(out.text).second) reject(out.where, "`out` names this twice");
    }
    return step;
  }

  LoopStep read_loop(const Node& map) {
    require_keys(map, "a loop", loop_keys);
    const Node* repeat = find(map, "repeat");
    const Node* steps = find(map, "steps");
    if (repeat == nullptr) reject(map.where, "a loop needs `repeat`, the most passes it may make");
    if (steps == nullptr) reject(map.where, "a loop needs `steps`");
    LoopStep loop{.repeat = as_integer(*repeat), .steps = read_list(*steps), .where = map.where};
    if (loop.repeat < 0) reject(repeat->where, "`repeat` cannot be negative");
    if (loop.steps.empty()) reject(steps->where, "a loop needs at least one step");
    if (const Node* node = find(map, "while")) {
      loop.condition_text = {as_word(*node).text, node->where};
      loop.condition = as_formula(*node);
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

  std::size_t operations_ = 0;
};

}  // namespace

const std::vector<std::string>& host_step_keys() {
  static const std::vector<std::string> keys = [] {
    std::vector<std::string> all{"assign"};
    for (const auto* group : {&operation_keys, &loop_keys, &reserved_keys}) {
      all.insert(all.end(), group->begin(), group->end());
    }
    return all;
  }();
  return keys;
}

std::vector<Step> read_steps(const Node& section) { return StepReader().read_list(section); }

}  // namespace kp::host
