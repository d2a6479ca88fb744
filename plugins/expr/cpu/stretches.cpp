#include "stretches.hpp"

#include <algorithm>
#include <cmath>

namespace expr::cpu {
namespace {

// Shorter stretches do not repay the work of finding them.
constexpr Int64 shortest_stretch = 48;

// The steepest that a node can be as a ramp, from the same of its arguments; none if it is no ramp.
std::optional<Number> steepest_of(const Program& program, const Node& node,
                                  const std::vector<Number>& steepest) {
  const Number a = steepest[node.arguments.front()];
  const Number b = steepest[node.arguments.back()];
  if (node.kind == Kind::fold) {
    const bool stays = period(node.access.boundary, node.bits) == 0 ||
                       node.bits >= shortest_stretch * std::max<Number>(a, 1);
    return stays ? std::optional(a) : std::nullopt;
  }
  if (node.kind != Kind::apply) return {};
  switch (node.op) {
    case Op::negate: return a;
    case Op::add:
    case Op::subtract: return a + b;
    case Op::min:
    case Op::max: return std::max(a, b);
    case Op::where: return std::max(steepest[node.arguments[1]], b);
    case Op::multiply:
      for (const Id factor : node.arguments) {
        const Node& constant = program.nodes[factor];
        if (constant.kind == Kind::constant) return (a + b) * std::abs(constant.number());
      }
      return {};
    default: return {};
  }
}

}  // namespace

Forms::Forms(const Program& program) : forms_(program.nodes.size(), Form::varied) {
  const auto gathers = [](const Node& node) {
    return node.kind == Kind::gather && node.rate == Rate::element;
  };
  if (program.domain.back() < shortest_stretch || std::ranges::none_of(program.nodes, gathers))
    return;

  std::vector<Number> steepest(forms_.size());
  const auto form_of = [&](Id id) {
    const Node& node = program.nodes[id];
    const auto reads = [&](Form form) {
      return std::ranges::any_of(node.arguments, [&](Id argument) {
        return program.nodes[argument].rate != Rate::uniform && forms_[argument] == form;
      });
    };
    if (node.kind == Kind::load)
      return node.access.strides.back() == 0 ? Form::level : Form::varied;
    if (node.kind == Kind::coordinate && node.axis + 1 == program.domain.size()) {
      steepest[id] = 1;
      return Form::ramp;
    }
    if (reads(Form::varied)) return Form::varied;
    if (!reads(Form::ramp) || kp::expression::makes_truth(node.op)) return Form::level;
    if (node.op == Op::where && forms_[node.arguments[0]] == Form::ramp) return Form::varied;
    const std::optional<Number> slope = steepest_of(program, node, steepest);
    steepest[id] = slope.value_or(0);
    return slope && *slope < 0x1p40 ? Form::ramp : Form::varied;
  };
  for (Id id = 0; id < forms_.size(); ++id) {
    if (program.nodes[id].rate == Rate::element) forms_[id] = form_of(id);
    if (forms_[id] != Form::varied)
      simple_.emplace_back(id, instruction_for(program, program.nodes[id]));
  }
}

Stretch::Stretch(const Forms& forms, const Block& block) : forms_(forms), first_(block) {
  if (forms.simple().empty()) return;
  heads_.assign(block.values, block.values + block.program->nodes.size());
  slots_.resize(heads_.size());
  slopes_.resize(heads_.size());
  first_.values = heads_.data();
  first_.count = 1;
}

void Stretch::fit(Block& block) {
  if (forms_.simple().empty()) return;
  const Program& program = *block.program;
  first_.first = block.first;
  count_ = std::min(block.count, program.domain.back() - block.first[program.domain.size() - 1]);
  for (const auto& [id, run] : forms_.simple()) {
    const Node& node = program.nodes[id];
    heads_[id] = run(node, first_, &slots_[id]);
    if (forms_[id] == Form::ramp) {
      slopes_[id] = slope_of(node);
      Int64 last = 0;
      if (__builtin_add_overflow(head(id), slopes_[id] * (count_ - 1), &last)) count_ = 1;
    } else if (kp::expression::makes_truth(node.op)) {
      const Id a = node.arguments[0], b = node.arguments[1];
      if (slopes_[a] == slopes_[b]) continue;
      const Number gap = static_cast<Number>(head(a)) - head(b);
      if (node.op != Op::less_equal) stop_where_sign_changes(gap, slopes_[a] - slopes_[b]);
      if (node.op != Op::less) stop_where_sign_changes(gap - 1, slopes_[a] - slopes_[b]);
    }
  }
  block.count = count_;
}

// Zero counts as positive.
void Stretch::stop_where_sign_changes(Number value, Int64 slope) {
  if ((value < 0) == (value + slope * (count_ - 1) < 0)) return;
  const auto near = static_cast<Int64>(value);
  count_ = near < 0 ? kp::ceil_div(-near, slope) : near / -slope + 1;
}

Int64 Stretch::slope_of(const Node& node) {
  if (node.kind == Kind::coordinate) return 1;
  if (node.kind == Kind::fold) return slope_of_fold(node);
  const Id a = node.arguments.front(), b = node.arguments.back();
  switch (node.op) {
    case Op::negate: return -slopes_[a];
    case Op::add: return slopes_[a] + slopes_[b];
    case Op::subtract: return slopes_[a] - slopes_[b];
    case Op::multiply: return slopes_[a] * head(b) + slopes_[b] * head(a);
    case Op::where: return slopes_[is_true(a) ? node.arguments[1] : b];
    default:
      stop_where_sign_changes(static_cast<Number>(head(a)) - head(b), slopes_[a] - slopes_[b]);
      return slopes_[(head(a) < head(b)) == (node.op == Op::min) ? a : b];
  }
}

// Beyond its edges an axis is level, or repeats in images, of which every other may be reversed.
Int64 Stretch::slope_of_fold(const Node& node) {
  const Int64 index = head(node.arguments[0]);
  const Int64 slope = slopes_[node.arguments[0]];
  const Boundary boundary = node.access.boundary;
  const bool is_inside = index >= 0 && index < node.bits;
  if (is_inside || period(boundary, node.bits) == 0) {
    stop_where_sign_changes(index, slope);
    stop_where_sign_changes(static_cast<Number>(index) - node.bits, slope);
    return is_inside ? slope : 0;
  }
  const Int64 image = boundary == Boundary::mirror ? node.bits - 1 : node.bits;
  const Int64 within = kp::arithmetic::modulo(index, image);
  stop_where_sign_changes(within, slope);
  stop_where_sign_changes(within - image, slope);
  const bool is_odd = kp::arithmetic::floor_divide(index, image) % 2 != 0;
  return is_odd && boundary != Boundary::wrap ? -slope : slope;
}

bool Stretch::is_true(Id id) const {
  return kp::visit(first_.program->nodes[id].dtype, [&]<class T>(T) {
    return kp::cast<double>(*static_cast<const T*>(heads_[id])) != 0;
  });
}

const void* Stretch::expand(Id id, Int64 count, void* scratch) const {
  if (forms_[id] == Form::ramp) {
    const Int64 first = head(id), slope = slopes_[id];
#pragma omp simd
    for (Int64 i = 0; i < count; ++i) static_cast<Int64*>(scratch)[i] = first + i * slope;
  } else {
    repeat(first_.program->nodes[id].dtype, heads_[id], count, scratch);
  }
  return scratch;
}

const void* Stretch::follow(const Node& gather, Int64 count, void* scratch) const {
  return kp::visit(gather.dtype, [&]<class T>(T) -> const void* {
    const Int64 slope = slopes_[gather.arguments[0]];
    const T* from = static_cast<const T*>(first_.problem->inputs[gather.input]->data) +
                    head(gather.arguments[0]);
    if (slope == 1) return from;
    for (Int64 i = 0; i < count; ++i) static_cast<T*>(scratch)[i] = from[i * slope];
    return scratch;
  });
}

}  // namespace expr::cpu
