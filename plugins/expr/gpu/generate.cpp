#include "generate.hpp"

#include <algorithm>

#include "../language/bounds.hpp"
#include "../language/guards.hpp"
#include "narrow.hpp"
#include "packets.hpp"
#include "spelling.hpp"
#include "text.hpp"

namespace expr::gpu {
namespace {

std::string axes(const Shape& numbers) {
  std::string list;
  for (const Int64 number : numbers) append_item(list, as_text(number));
  return format("Axes<$0>", list);
}

std::string header(const std::string& name, const Program& program, const Constants& constants) {
  // Room is left for an index to overshoot by a boundary's period.
  Int64 largest = program.size();
  for (const kp::TensorType& input : program.inputs) largest = std::max(largest, input.size());
  std::string text = format("struct $0 {\n  using Index = $1;\n  using Extents = $2;\n", name,
                            largest <= (1 << 29) ? "Int32" : "Int64", axes(program.domain));
  for (const auto& [constant, value] : constants) {
    text += format("  static constexpr Index $0 = $1;\n", constant, value);
  }
  return text;
}

constexpr const char* body_pattern = R"(
  struct Tensors {$0
  };
  const Tensors& tensors;
$1

  template <int lanes>
  struct Loaded {$2
  };
  template <class At>
  static Loaded<At::lanes> load(const Tensors& tensors, At at) {
    Loaded<At::lanes> loaded;$3
    return loaded;
  }

  struct Finished {$4
  };
  template <int count>
  void store(Index first, const Finished (&results)[count]) const {$5
  }
)";

constexpr const char* element_pattern = R"(
  static constexpr bool gathers = $0;
  struct Element {$1
  };
  struct Held {$5
  };
  template <int phase, class At>
  Element compute(At at, const Loaded<At::lanes>& loaded, int lane, const Finished& row, Held& held) const {$2
    return {$3};
  }
  template <class At>
  Element compute(At at, const Loaded<At::lanes>& loaded, int lane) const {
    Held held;
    return compute<0>(at, loaded, lane, {}, held);
  }
  template <int count>
  void store(Index first, const Element (&results)[count]) const {$4
  }
)";

constexpr const char* phase_pattern = R"(
  struct Totals$0 {
    static constexpr int phase = $0;
    static constexpr bool any = $1, is_last = $2;$3
    void take(const Element& element) {$4
    }
    template <class Fetch>
    void merge(const Totals$0& other, Fetch fetch) {$5
    }
  };
  Finished finish(const Totals$0& totals, Finished row = {}) const {$6
    return row;
  }
)";

const char* truth(bool value) { return value ? "true" : "false"; }

// The first phase that needs each node.
std::vector<int> first_uses(const Program& program, const std::vector<int>& phase_of) {
  std::vector<int> first(phase_of.size(), std::ranges::max(phase_of));
  for (Id id = first.size(); id-- > 0;) {
    if (program.nodes[id].kind == Kind::total) first[id] = phase_of[id];
    for (const Id argument : program.nodes[id].arguments)
      first[argument] = std::min(first[argument], first[id]);
  }
  return first;
}

class Generator {
public:
  Generator(const Program& program, const Tiling& tiling)
      : program_(program),
        tiling_(tiling),
        bounds_(bounds_of(program)),
        guards_(guards_of(program)),
        phase_of_(program.phases()),
        first_use_(first_uses(program, phase_of_)),
        phases_(std::ranges::max(phase_of_) + 1) {
    for (std::size_t i = 0; i < program.inputs.size(); ++i) {
      tensors_ += format("\n    const $0* in$1;", type_name(program.inputs[i].dtype), i);
    }
    for (Id id = 0; id < program.nodes.size(); ++id) add_node(id);
    for (std::size_t i = 0; i < program.outputs.size(); ++i) add_output(i);
  }

  std::string text() const {
    const auto is_gather = [](const Node& node) {
      return node.kind == Kind::gather && node.rate == Rate::element;
    };
    std::string text =
        format(body_pattern, tensors_, uniforms_, loaded_, loads_, row_fields_, row_stores_) +
        format(element_pattern, truth(std::ranges::any_of(program_.nodes, is_gather)),
               element_fields_, element_statements_, element_values_, element_stores_, held_);
    std::string list;
    for (std::size_t i = 0; i < phases_.size(); ++i) {
      const Phase& phase = phases_[i];
      text += format(phase_pattern, i, truth(!phase.totals.empty()), truth(i + 1 == phases_.size()),
                     phase.totals, phase.takes, phase.merges, phase.finish);
      append_item(list, format("Totals$0", i));
    }
    return text +
           format("\n  using Totals = Totals0;\n  using AllPhases = Phases<$0>;\n};\n", list);
  }

private:
  struct Phase {
    std::string totals{}, takes{}, merges{}, finish{};
  };

  std::string name(Id id) const {
    return format(program_.nodes[id].rate == Rate::total ? "row.v$0" : "v$0", id);
  }

  // A row stays in registers through all its phases, so what the cache can serve is read late.
  bool is_loaded_ahead(const Node& node) const {
    return is_streamed(node) && (tiling_.kernel != Kernel::rows || !is_broadcast(program_, node));
  }

  std::string load(const Node& node) const {
    const Access& access = node.access;
    if (program_.is_dense(access))
      return format("read_packet<At::lanes>(tensors.in$0 + at.start)", node.input);
    if (tiling_.run_axis && is_transposed(node, *tiling_.run_axis)) {
      return format("read_transposed<$0>(tensors.in$1 + $2, at)", axes(access.strides), node.input,
                    access.start);
    }
    return format("read<$0, $1, $2>(tensors.in$3 + $4, at, $5)", axes(access.strides),
                  axes(access.offsets), boundary_name(access.boundary), node.input, access.start,
                  literal(node));
  }

  std::string gather(Id id) const {
    const Node& node = program_.nodes[id];
    std::string text = format("tensors.in$0[$1]", node.input, name(node.arguments[0]));
    for (const auto [test, holds] : guards_[id]) {
      if (test > id) continue;
      text = format("($0 $1 0 ? $2 : $3{})", name(test), holds ? "!=" : "==", text,
                    type_name(node.dtype));
    }
    return text;
  }

  std::string value_of(Id id) const {
    const Node& node = program_.nodes[id];
    std::vector<std::string> arguments;
    arguments.reserve(node.arguments.size());
    for (const Id argument : node.arguments) arguments.push_back(name(argument));
    if (tiling_.held_input && node.op == Op::divide && node.rate == Rate::element)
      return format("at.divide($0, $1)", arguments[0], arguments[1]);
    switch (node.kind) {
      case Kind::coordinate: return format("at.coordinate($0, lane)", node.axis);
      case Kind::load:
        if (!is_streamed(node)) return format("tensors.in$0[$1]", node.input, node.access.start);
        return (is_loaded_ahead(node) ? format("loaded.v$0", id) : load(node)) + ".values[lane]";
      case Kind::gather: return gather(id);
      case Kind::total: return format("totals.v$0.$1", id, node.finds_place() ? "place" : "value");
      case Kind::spread: return arguments[0];
      case Kind::fold:
        // Beyond a constant boundary any cell will do, since its value is replaced.
        if (node.access.boundary != Boundary::constant) break;
        return format("is_inside($0, $1) ? $0 : 0", arguments[0], node.bits);
      default: break;
    }
    // `and` and `or` as bit operations, which the compiler keeps in predicate registers.
    const auto is_truth = [&](Id argument) { return bounds_[argument]->within(0, 1); };
    if ((node.op == Op::min || node.op == Op::max) && !is_float(node.dtype) &&
        std::ranges::all_of(node.arguments, is_truth)) {
      return substitute(node.op == Op::min ? "$0 & $1" : "$0 | $1", arguments);
    }
    if (!tests_edge(program_, node)) return spell(node, arguments);
    return format("is_inside($0, $1)", arguments[0], program_.nodes[node.arguments[1]].bits);
  }

  void add_node(Id id) {
    const Node& node = program_.nodes[id];
    const char* type = type_name(node.dtype);
    if (node.rate == Rate::total) {
      row_fields_ += format("\n    $0 v$1;", type, id);
      phases_[phase_of_[id]].finish += format("\n    row.v$0 = $1;", id, value_of(id));
    } else if (node.rate == Rate::element && is_dear(program_, node) &&
               first_use_[id] + 1 < std::ssize(phases_)) {
      held_ += format("\n    $0 v$1;", type, id);
      element_statements_ +=
          format("\n    if constexpr (phase <= $0) held.v$1 = $2;\n    const $3 v$1 = held.v$1;",
                 first_use_[id], id, value_of(id), type);
    } else if (node.rate == Rate::element) {
      element_statements_ += format("\n    const $0 v$1 = $2;", type, id, value_of(id));
    } else {
      uniforms_ += format("\n  const $0 v$1 = $2;", type, id, value_of(id));
    }
    if (is_loaded_ahead(node)) {
      loaded_ += format("\n    Packet<$0, lanes> v$1;", type, id);
      if (node.input == tiling_.held_input) {
        loaded_ += format("\n    auto& held() { return v$0; }", id);
      } else {
        loads_ += format("\n    loaded.v$0 = $1;", id, load(node));
      }
    }
    if (node.kind == Kind::total) add_total(id);
  }

  void add_total(Id id) {
    const Node& node = program_.nodes[id];
    std::string types, terms, others;
    for (std::size_t i = 0; i < node.arguments.size(); ++i) {
      const char* type = type_name(program_.nodes[node.arguments[i]].dtype);
      const char* part = i == 0 ? "value" : "place";
      element_fields_ += format("\n    $0 $1$2;", type, part, id);
      append_item(element_values_, name(node.arguments[i]));
      append_item(types, type);
      append_item(terms, format("element.$0$1", part, id));
      append_item(others, format("fetch(other.v$0.$1)", id, part));
    }
    if (node.finds_place()) append_item(types, truth(node.op == Op::max));
    const char* kind = node.finds_place()   ? "Extreme"
                       : node.op == Op::add ? "Sum"
                       : node.op == Op::min ? "Min"
                                            : "Max";
    Phase& phase = phases_[phase_of_[id]];
    phase.totals += format("\n    $0<$1> v$2;", kind, types, id);
    phase.takes += format("\n      v$0.take($1);", id, terms);
    phase.merges += format("\n      v$0.take($1);", id, others);
  }

  void add_output(std::size_t i) {
    const auto [value, per_element] = program_.outputs[i];
    const char* type = type_name(program_.nodes[value].dtype);
    tensors_ += format("\n    $0* out$1;", type, i);
    (per_element ? element_fields_ : row_fields_) += format("\n    $0 out$1;", type, i);
    (per_element ? element_stores_ : row_stores_) +=
        format("\n    write(tensors.out$0 + first, results, &$1::out$0);", i,
               per_element ? "Element" : "Finished");
    if (per_element) {
      append_item(element_values_, name(value));
    } else {
      phases_.back().finish += format("\n    row.out$0 = $1;", i, name(value));
    }
  }

  const Program& program_;
  const Tiling& tiling_;
  std::vector<Bounds> bounds_;
  std::vector<std::vector<Guard>> guards_;
  std::vector<int> phase_of_, first_use_;
  std::vector<Phase> phases_;
  std::string tensors_, uniforms_, loaded_, loads_, row_fields_, row_stores_;
  std::string element_fields_, element_statements_, element_values_, element_stores_, held_;
};

std::string in_namespace(const std::string& text) {
  return format("namespace expr {\nusing namespace kp::arithmetic;\n\n$0}\n", text);
}

}  // namespace

std::string generate_body(const Program& program, const Tiling& tiling) {
  const Program narrow = narrowed(program);
  return in_namespace(header("Body", narrow, tiling.constants) + Generator(narrow, tiling).text());
}

std::string generate_layout(const Program& program, const Tiling& tiling) {
  const Node& load = program.nodes.front();
  return in_namespace(header("Layout", program, tiling.constants) +
                      format("  using Element = $0;\n  using Strides = $1;\n};\n",
                             type_name(load.dtype), axes(load.access.strides)));
}

}  // namespace expr::gpu
