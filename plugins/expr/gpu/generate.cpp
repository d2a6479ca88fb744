#include "generate.hpp"

#include <algorithm>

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

  struct Element {$4
  };
  template <class At>
  Element compute(At at, const Loaded<At::lanes>& loaded, int lane) const {$5
    return {$6};
  }
  template <int count>
  void store(Index first, const Element (&results)[count]) const {$7
  }
)";

constexpr const char* totals_pattern = R"(
  static constexpr bool has_totals = $0;
  struct Totals {$1
    void take(const Element& element) {$2
    }
    template <class Fetch>
    void merge(const Totals& other, Fetch fetch) {$3
    }
  };

  struct Finished {$4
  };
  Finished finish(const Totals& totals) const {$5
    return {$6};
  }
  template <int count>
  void store(Index first, const Finished (&results)[count]) const {$7
  }
};
)";

/// What a function of the body returns, and how that is stored.
struct Results {
  std::string fields{}, statements{}, values{}, stores{};
};

class Generator {
public:
  explicit Generator(const Program& program) : program_(program) {
    for (std::size_t i = 0; i < program.inputs.size(); ++i) {
      tensors_ += format("\n    const $0* in$1;", type_name(program.inputs[i].dtype), i);
    }
    for (Id id = 0; id < program.nodes.size(); ++id) add_node(id);
    for (std::size_t i = 0; i < program.outputs.size(); ++i) add_output(i);
  }

  std::string text() const {
    return format(body_pattern, tensors_, uniforms_, loaded_, loads_, element_.fields,
                  element_.statements, element_.values, element_.stores) +
           format(totals_pattern, totals_.empty() ? "false" : "true", totals_, takes_, merges_,
                  finished_.fields, finished_.statements, finished_.values, finished_.stores);
  }

private:
  std::string load(const Node& node) const {
    const Access& access = node.access;
    if (node.rate == Rate::uniform) return format("tensors.in$0[$1]", node.input, access.start);
    if (program_.is_dense(access))
      return format("read_packet<At::lanes>(tensors.in$0 + at.start)", node.input);
    return format("read<$0, $1, $2>(tensors.in$3 + $4, at, $5)", axes(access.strides),
                  axes(access.offsets), boundary_name(access.boundary), node.input, access.start,
                  literal(node));
  }

  std::string value_of(Id id) const {
    const Node& node = program_.nodes[id];
    std::vector<std::string> arguments;
    arguments.reserve(node.arguments.size());
    for (const Id argument : node.arguments) arguments.push_back(format("v$0", argument));
    switch (node.kind) {
      case Kind::coordinate: return format("at.coordinate($0, lane)", node.axis);
      case Kind::load:
        return node.rate == Rate::uniform ? load(node) : format("loaded.v$0.values[lane]", id);
      case Kind::gather: return format("tensors.in$0[$1]", node.input, arguments[0]);
      case Kind::total: return format("totals.v$0.value", id);
      default: return spell(node, arguments);
    }
  }

  void add_node(Id id) {
    const Node& node = program_.nodes[id];
    const char* type = type_name(node.dtype);
    const std::string definition = format("const $0 v$1 = $2;", type, id, value_of(id));
    if (node.rate == Rate::uniform) {
      uniforms_ += format("\n  $0", definition);
      return;
    }
    (node.rate == Rate::element ? element_ : finished_).statements +=
        format("\n    $0", definition);
    if (node.kind == Kind::load) {
      loaded_ += format("\n    Packet<$0, lanes> v$1;", type, id);
      loads_ += format("\n    loaded.v$0 = $1;", id, load(node));
    } else if (node.kind == Kind::total) {
      const char* kind = node.op == Op::add ? "Sum" : node.op == Op::min ? "Min" : "Max";
      totals_ += format("\n    $0<$1> v$2;", kind, type, id);
      takes_ += format("\n      v$0.take(element.term$0);", id);
      merges_ += format("\n      v$0.take(fetch(other.v$0.value));", id);
      element_.fields += format("\n    $0 term$1;", type, id);
      append_item(element_.values, format("v$0", node.arguments[0]));
    }
  }

  void add_output(std::size_t i) {
    const auto [value, per_element] = program_.outputs[i];
    const char* type = type_name(program_.nodes[value].dtype);
    Results& results = per_element ? element_ : finished_;
    tensors_ += format("\n    $0* out$1;", type, i);
    results.fields += format("\n    $0 out$1;", type, i);
    append_item(results.values, format("v$0", value));
    results.stores += format("\n    write(tensors.out$0 + first, results, &$1::out$0);", i,
                             per_element ? "Element" : "Finished");
  }

  const Program& program_;
  std::string tensors_, uniforms_, loaded_, loads_, totals_, takes_, merges_;
  Results element_, finished_;
};

std::string in_namespace(const std::string& text) {
  return format("namespace expr {\nusing namespace kp::arithmetic;\n\n$0}\n", text);
}

}  // namespace

std::string generate_body(const Program& program, const Constants& constants) {
  return in_namespace(header("Body", program, constants) + Generator(program).text());
}

std::string generate_layout(const Program& program, const Constants& constants) {
  const Node& load = program.nodes.front();
  return in_namespace(header("Layout", program, constants) +
                      format("  using Element = $0;\n  using Strides = $1;\n};\n",
                             type_name(load.dtype), axes(load.access.strides)));
}

}  // namespace expr::gpu
