#include "generate.hpp"

#include <set>
#include <utility>

#include "../../gpu/spelling.hpp"
#include "../../gpu/text.hpp"
#include "../stage.hpp"

namespace expr::march::gpu {
namespace {

using expr::gpu::append_item;
using expr::gpu::format;
using expr::gpu::literal;
using expr::gpu::type_name;

constexpr Int64 most_kept_bytes = 64;  // in a thread's registers

constexpr const char* trip_pattern = R"(namespace expr::march {
using namespace kp::arithmetic;

struct Trip {
  struct Tensors {$0
  };
  struct Scalars {$1
  };
  const Tensors& tensors;
  const Place& place;
  Scalars& scalars;
$2

  __forceinline__ void compute_scalars(Int64 passes_done, bool stores) {$3
  }
  __forceinline__ void gather_once() {
    constexpr bool interior = false;
#pragma unroll
    for (int i = 0; i < cells; ++i) {$8
    }
  }
  template <bool interior>
  __forceinline__ void fetch(int step, int ahead) {$4
  }
  __forceinline__ void in_interior(int step) {
    constexpr bool interior = true;$5
  }
  __forceinline__ void anywhere(int step) {
    constexpr bool interior = false;$6
  }
  __forceinline__ void turn() {$7
  }
};
}
)";

constexpr const char* loop_pattern = R"(
#pragma unroll
    for (int i = 0; i < cells; ++i) {$0
    })";

// Such an operator has a slow path. With a loop over the cells to itself, its branches do not keep
// every operand of the later cells waiting in registers.
bool branches(const Node& node) {
  return node.kind == Kind::apply && is_float(node.dtype) &&
         (is_inexact(node.op) || node.op == Op::sqrt ||
          (node.op >= Op::divide && node.op <= Op::modulo));
}

std::string ring_type(DType dtype, const Ring& ring) {
  const Halo& apron = ring.apron;
  return format("Ring<$0, $1, $2, Apron<$3, $4, $5, $6>, $7, $8>", type_name(dtype), ring.offset,
                ring.slots, apron.before[rows], apron.after[rows], apron.before[columns],
                apron.after[columns], ring.origin, ring.pitch);
}

std::string interval(const Interval& of) { return format("Interval<$0, $1>", of.begin, of.end); }

std::string span_name(const SpanKey& span) {
  return format("span$0_$1_$2$3", span.field, span.age, span.row < 0 ? "up" : "",
                std::abs(span.row));
}

class Generator {
public:
  explicit Generator(const Layout& layout)
      : layout_(layout), trip_(*layout.trip), chain_(*trip_.chain) {
    declare_tensors();
    for (const FieldId id : trip_.order)
      trip_.fields[id].is_scalar ? add_scalar(id) : add_field(id);
    for (const auto& [store, ring] : layout.staging) {
      const DType dtype = trip_.fields[trip_.stores[store].field].dtype;
      members_ += format("\n  $0 staging$1{place};", ring_type(dtype, ring), store);
    }
  }

  std::string text() && {
    const std::string anywhere = step(&Stage::anywhere);
    const std::string interior = step(&Stage::interior);
    std::string fetches;
    for (const auto& [condition, calls] : fetches_)
      fetches += format("\n    if ($0) {$1\n    }", condition, calls);
    return format(trip_pattern, tensors_, table_, members_, scalars_, fetches, interior, anywhere,
                  turns_, gathers_);
  }

private:
  void declare_tensors() {
    for (std::size_t i = 0; i < chain_.input_count; ++i)
      tensors_ += format("\n    const $0* in$1;", type_name(chain_.types[i].dtype), i);
    std::vector<std::size_t> stored = chain_.outputs;
    for (const History& history : chain_.histories) {
      const Box& box = history.box;
      members_ += format("\n  const Box<$0, $1, $2> box$3{place};", interval(box.along(planes)),
                         interval(box.along(rows)), interval(box.along(columns)), stored.size());
      stored.push_back(history.value);
    }
    for (std::size_t i = 0; i < stored.size(); ++i)
      tensors_ += format("\n    $0* out$1;", type_name(chain_.types[stored[i]].dtype), i);
  }

  std::string target(const Store& store) const {
    return format("tensors.out$0 + $1L", store.target,
                  trip_.row_of(store) * volume(store.box.extents));
  }
  std::string is_wanted(const Store& store) const {
    const bool always = chain_.passes.count == 1 || chain_.is_collected(store.target) ||
                        store.target < chain_.passes.carried;
    return always ? "true" : format("tensors.out$0 != nullptr", store.target);
  }

  static std::string spelled(const Node& node, const std::vector<std::string>& names) {
    std::vector<std::string> arguments;
    arguments.reserve(node.arguments.size());
    for (const Id argument : node.arguments) arguments.push_back(names[argument]);
    if (node.kind == Kind::gather) return format("tensors.in$0[$1]", node.input, arguments[0]);
    return expr::gpu::spell(node, arguments);
  }

  // Computes, before the march, the nodes that are the same in every cell. Gives their names.
  std::vector<std::string> add_uniforms(const Field& field, const Program& code) {
    std::vector<std::string> names(code.nodes.size());
    for (Id id = 0; id < names.size(); ++id) {
      const Node& node = code.nodes[id];
      if (node.rate != Rate::uniform) continue;
      names[id] = node.kind == Kind::load ? format("scalar$0", trip_.source(field, node))
                                          : spelled(node, names);
      if (node.kind == Kind::load || node.kind == Kind::constant) continue;
      const auto [entry, is_new] =
          uniforms_.try_emplace(names[id], format("uniform$0", uniforms_.size()));
      if (is_new)
        scalars_ +=
            format("\n    const $0 $1 = $2;", type_name(node.dtype), entry->second, names[id]);
      names[id] = entry->second;
    }
    return names;
  }

  void add_scalar(FieldId id) {
    const Field& field = trip_.fields[id];
    std::string value = format("*tensors.in$0", field.value);
    if (field.stage != nullptr) {
      const Program& code = field.stage->anywhere;
      value = add_uniforms(field, code)[code.outputs[0].value];
    } else if (field.value == chain_.passes.counter) {
      value += format(" + passes_done + $0", field.pass);
    }
    scalars_ += format("\n    const $0 scalar$1 = $2;", type_name(field.dtype), id, value);
    for (const Store& store : trip_.stores) {
      if (store.field == id)
        scalars_ += format("\n    if (stores && $0) *($1) = scalar$2;", is_wanted(store),
                           target(store), id);
    }
  }

  void add_field(FieldId id) {
    const Field& field = trip_.fields[id];
    if (const auto ring = layout_.rings.find(id); ring != layout_.rings.end()) {
      members_ += format("\n  $0 ring$1{place};", ring_type(field.dtype, ring->second), id);
      turns_ += format("\n    ring$0.turn();", id);
    }
    if (field.stage == nullptr) {
      const std::optional<Node> padding = trip_.padding(field);
      const std::string plane = format("step + ahead - $0", field.lag);
      fetches_[format("place.needs($0, $1, $2)", plane, field.halo.before[planes],
                      field.halo.after[planes])] +=
          format("\n      ring$0.fetch<interior>(tensors.in$1, $2, ahead$3);", id, field.value,
                 plane, padding ? ", " + literal(*padding) : "");
    } else if (field.oldest_own > 0) {
      members_ +=
          format("\n  Queue<$0, $1> queue$2{};", type_name(field.dtype), field.oldest_own, id);
    }
  }

  // Declares the span where it is first read: a shuffle is not shared or dropped by the compiler.
  std::string span(const SpanKey& key, std::string& text) {
    const auto found = unread_.find(key);
    if (found == unread_.end()) return span_name(key);
    const std::string sides =
        format("$0, $1", found->second.before[columns], found->second.after[columns]);
    const std::string own = key.age == 0 ? format("field$0", key.field)
                                         : format("queue$0.aged<$1>()", key.field, key.age);
    text += format("\n    const auto $0 = $1;", span_name(key),
                   is_in_ring(trip_, key)
                       ? format("ring$0.read<$1, $2, $3>()", key.field, key.age, key.row, sides)
                       : format("with_neighbours<$0>($1)", sides, own));
    unread_.erase(found);
    return span_name(key);
  }

  static std::string coordinate(const Node& node, Int64 lag) {
    return node.axis == planes ? format("plane_at<interior>(step - $0)", lag)
           : node.axis == rows ? "place.grid_row<interior>()"
                               : "place.grid_column<interior>(place.lane * cells, i)";
  }

  // The node as one expression, if it is short, and the same in every plane and pass.
  static std::optional<std::string> same_in_every_plane(const Program& code, Id id, int& budget) {
    const Node& node = code.nodes[id];
    if (--budget < 0 || node.kind == Kind::load) return std::nullopt;
    if (node.kind == Kind::coordinate && node.axis == planes) return std::nullopt;
    std::vector<std::string> names(id);
    for (const Id argument : node.arguments) {
      const std::optional<std::string> text = same_in_every_plane(code, argument, budget);
      if (!text) return std::nullopt;
      names[argument] = *text;
    }
    return format("static_cast<$0>($1)", type_name(node.dtype),
                  node.kind == Kind::coordinate ? coordinate(node, 0) : spelled(node, names));
  }

  // A gather that does not change is made once, since a step would have to wait for it.
  std::optional<std::string> kept_gather(const Program& code, Id id, bool interior) {
    const Node& node = code.nodes[id];
    int budget = 32;
    const auto text =
        node.kind == Kind::gather ? same_in_every_plane(code, id, budget) : std::nullopt;
    if (!text) return std::nullopt;
    if (!kept_.contains(*text)) {
      const Int64 bytes = layout_.tile.cells * static_cast<Int64>(size_of(node.dtype));
      if (kept_bytes_ + bytes > most_kept_bytes) return std::nullopt;
      kept_bytes_ += bytes;
      const std::string name = format("kept$0", kept_.size());
      kept_[*text] = name;
      members_ += format("\n  Cells<$0> $1{};", type_name(node.dtype), name);
      gathers_ +=
          format("\n      $0$1[i] = $2;", interior ? "if (place.is_interior()) " : "", name, *text);
    }
    return kept_[*text] + "[i]";
  }

  void add_stage(FieldId id, const Program& code, std::string& text) {
    const Field& field = trip_.fields[id];
    std::vector<std::string> names = add_uniforms(field, code);
    const auto share = [&](Id uniform) {
      const Node& node = code.nodes[uniform];
      std::string& name = names[uniform];
      if (node.rate != Rate::uniform || node.kind == Kind::constant || name.starts_with("scalars."))
        return;
      if (shared_.insert(name).second) {
        table_ += format("\n    $0 $1;", type_name(node.dtype), name);
        scalars_ += format("\n    scalars.$0 = $0;", name);
      }
      name = "scalars." + name;
    };
    std::string statements, loops;
    const auto close_loop = [&] {
      if (!statements.empty()) loops += format(loop_pattern, std::exchange(statements, {}));
    };
    for (Id at = 0; at < code.nodes.size(); ++at) {
      const Node& node = code.nodes[at];
      if (node.rate == Rate::uniform) continue;
      std::ranges::for_each(node.arguments, share);
      std::string value;
      if (node.kind == Kind::load) {
        const Cell offset = offset_of(node);
        value =
            format("$0[i + $1]",
                   span({trip_.source(field, node), trip_.age(field, node), offset[rows]}, text),
                   offset[columns]);
      } else if (node.kind == Kind::coordinate) {
        value = coordinate(node, field.lag);
      } else if (const auto kept = kept_gather(code, at, &code == &field.stage->interior)) {
        value = *kept;
      } else {
        value = spelled(node, names);
      }
      names[at] = format("v$0_$1[i]", id, at);
      text += format("\n    Cells<$0> v$1_$2;", type_name(node.dtype), id, at);
      if (branches(node)) close_loop();
      statements += format("\n      $0 = $1;", names[at], value);
      if (branches(node)) close_loop();
    }
    share(code.outputs[0].value);
    std::string result = names[code.outputs[0].value];
    if (const std::optional<Node> padding = trip_.padding(field)) {
      result = format(
          "interior || place.is_on_grid(step - $0, place.row, place.lane * cells + i / alignment * "
          "alignment) ? $1 : $2",
          field.lag, result, literal(*padding));
    }
    statements += format("\n      field$0[i] = $1;", id, result);
    close_loop();
    text += format("\n    Cells<$0> field$1;$2", type_name(field.dtype), id, loops);
    if (field.oldest_across) text += format("\n    ring$0.write(field$0);", id);
  }

  void add_stores(FieldId id, bool interior, std::string& text) {
    for (std::size_t i = 0; i < trip_.stores.size(); ++i) {
      const Store& store = trip_.stores[i];
      if (store.field != id || (interior && !trip_.is_whole(store))) continue;
      const std::string values = span({id, 0, 0}, text);
      const std::string function = !trip_.is_whole(store) ? format("box$0.store", store.target)
                                   : layout_.staging.contains(i) ? format("staging$0.store", i)
                                                                 : "store_cells";
      text += format(
          "\n    if ($0 && place.needs(step - $1))\n      $2(place, $3, step - $1, $4.own());",
          is_wanted(store), trip_.fields[id].lag, function, target(store), values);
    }
  }

  std::string step(Program Stage::* code) {
    unread_ = spans_of(trip_, code);
    std::string text, pushes;
    for (const FieldId id : trip_.order) {
      const Field& field = trip_.fields[id];
      if (field.is_scalar) continue;
      if (field.stage != nullptr) {
        add_stage(id, field.stage->*code, text);
        if (field.oldest_own > 0) pushes += format("\n    queue$0.push(field$0);", id);
      }
      add_stores(id, code == &Stage::interior, text);
    }
    return text + pushes;
  }

  const Layout& layout_;
  const Trip& trip_;
  const Chain& chain_;
  std::string tensors_, table_, members_, scalars_, turns_, gathers_;
  std::map<std::string, std::string> fetches_;  // by their condition
  std::map<std::string, std::string> kept_;     // the name of each gather
  Int64 kept_bytes_ = 0;
  std::map<std::string, std::string> uniforms_;  // the name of each expression
  std::set<std::string> shared_;                 // those in the table of scalars
  Spans unread_;
};

}  // namespace

std::string generate_constants(const Layout& layout, Int64 unroll, Int64 resident_blocks) {
  const Trip& trip = *layout.trip;
  const Cell& extents = trip.chain->extents;
  const Tile& tile = layout.tile;
  const std::initializer_list<std::pair<const char*, Int64>> constants{
      {"grid_planes", extents[planes]},
      {"grid_rows", extents[rows]},
      {"grid_columns", extents[columns]},
      {"rows", tile.rows},
      {"lanes", tile.lanes},
      {"cells", tile.cells},
      {"tiles_a_block", tile.to_a_block()},
      {"tile_count", layout.tile_count()},
      {"edge_tile_count", layout.edge_tile_count()},
      {"alignment", layout.alignment},
      {"inset_rows", layout.inset[rows]},
      {"inset_columns", layout.inset[columns]},
      {"owned_rows", layout.owned[rows]},
      {"owned_columns", layout.owned[columns]},
      {"first_fetch", trip.steps.begin},
      {"first_step", trip.first_busy_step},
      {"last_step", trip.steps.end},
      {"longest_lag", trip.longest_lag},
      {"prefetch", tile.prefetch},
      {"unroll", unroll},
      {"resident_blocks", resident_blocks},
      {"shared_bytes", layout.shared_bytes},
  };
  std::string text;
  for (const auto& [name, value] : constants)
    text += format("inline constexpr int $0 = $1;\n", name, value);
  // Room is left for the planes that are fetched past the grid.
  const Int64 reached =
      (extents[planes] + trip.steps.size() + tile.prefetch + 1) * extents[rows] * extents[columns];
  text += format("using Index = $0;\n", reached < Int64{1} << 30 ? "int" : "Int64");
  const Halo& apron = layout.apron;
  text += format("using WidestApron = Apron<$0, $1, $2, $3>;\n", apron.before[rows],
                 apron.after[rows], apron.before[columns], apron.after[columns]);
  for (const Axis axis : all_axes) {
    constexpr std::array names{"Plane", "Row", "Column"};
    std::string list;
    for (const Interval& edge : trip.chain->edges[axis]) append_item(list, interval(edge));
    text += format("using $0Edges = Edges<$1>;\n", names[axis], list);
  }
  return format("namespace expr::march {\n$0}\n", text);
}

std::string generate_trip(const Layout& layout) { return Generator(layout).text(); }

}  // namespace expr::march::gpu
