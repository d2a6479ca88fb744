// One element at a time. Each operator is rounded to the expression's float type, as the language
// says, so comparisons fall as they do elsewhere; sums are kept in extended precision.
#include "reference.hpp"

#include <algorithm>
#include <utility>

#include "language/apply.hpp"

namespace expr {
namespace {

class Evaluator {
public:
  Evaluator(const Program& program, const kp::Problem& problem)
      : program_(program),
        problem_(problem.raw()),
        totals_(program.totals()),
        coordinates_(program.domain.size()),
        values_(program.nodes.size()) {}

  Number operator[](Id id) const { return values_[id]; }

  /// Evaluates every node that depends on no total.
  void move_to(Int64 index) {
    // Mostly the next element of a row, which needs no division.
    if (std::exchange(index_, index) + 1 != index ||
        ++coordinates_.back() == program_.domain.back()) {
      for (std::size_t axis = coordinates_.size(); axis-- > 0; index /= program_.domain[axis])
        coordinates_[axis] = index % program_.domain[axis];
    }
    for (Id id = 0; id < values_.size(); ++id) {
      if (program_.nodes[id].rate != Rate::total) values_[id] = evaluate(program_.nodes[id]);
    }
  }

  /// Element `index` of a lone step's output.
  Number result(Int64 index) {
    const Output& output = program_.outputs[0];
    if (totals_.empty()) {
      move_to(index);
    } else {
      reduce(totals_[0], index);
    }
    return values_[output.value];
  }

  std::array<Number, 3> arguments(const Node& node) const {
    std::array<Number, 3> numbers{};
    std::ranges::transform(node.arguments, numbers.begin(), [&](Id id) { return values_[id]; });
    return numbers;
  }

  Number evaluate(const Node& node, const std::array<Number, 3>& numbers) const {
    switch (node.kind) {
      case Kind::coordinate: return coordinates_[node.axis];
      case Kind::load: return load(node);
      case Kind::gather: return element(node, static_cast<Int64>(numbers[0]));
      case Kind::fold: return fold(node.access.boundary, static_cast<Int64>(numbers[0]), node.bits);
      case Kind::convert:
        return convert(node.dtype, program_.nodes[node.arguments[0]].dtype, numbers[0]);
      case Kind::apply: return apply(node.op, node.dtype, numbers);
      case Kind::random:
        return draw(node, static_cast<Int64>(numbers[0]), static_cast<Int64>(numbers[1]));
      default: return node.number();
    }
  }

private:
  Number evaluate(const Node& node) const { return evaluate(node, arguments(node)); }

  static Number draw(const Node& node, Int64 seed, Int64 index) {
    return visit_arithmetic(node.dtype, [&]<class T>(T) -> Number {
      return (node.op == Op::uniform ? draw_uniform<T> : draw_normal<T>)(seed, index);
    });
  }

  Number element(const Node& node, Int64 index) const {
    return kp::visit(node.dtype, [&]<class T>(T) {
      return kp::cast<Number>(static_cast<const T*>(problem_.inputs[node.input]->data)[index]);
    });
  }

  Number load(const Node& node) const {
    const Access& access = node.access;
    Int64 index = access.start;
    for (std::size_t axis = 0; axis < coordinates_.size(); ++axis) {
      const Int64 wanted = coordinates_[axis] + access.offsets[axis];
      const Int64 folded = fold(access.boundary, wanted, program_.domain[axis]);
      if (folded != wanted && access.boundary == Boundary::constant) return node.number();
      index += folded * access.strides[axis];
    }
    return element(node, index);
  }

  struct Partial {
    Number value = 0;
    Int64 place = 0;  ///< of a min or max
  };

  static Partial combine(const Node& total, Partial earlier, Partial later) {
    if (total.finds_place()) {
      const bool holds =
          total.op == Op::min ? earlier.value <= later.value : earlier.value >= later.value;
      return holds || std::isnan(earlier.value) ? earlier : later;
    }
    if (total.op == Op::add && is_float(total.dtype)) return {earlier.value + later.value};
    return {apply(total.op, total.dtype, {earlier.value, later.value})};
  }

  Partial total_of(const Node& total, Int64 index, Int64 begin, Int64 end) {
    const Int64 inner = program_.inner;
    const Int64 first = index / inner * program_.length * inner + index % inner;
    Partial so_far;
    for (Int64 step = begin; step < end; ++step) {
      move_to(first + step * inner);
      const Partial term{values_[total.arguments[0]], step};
      so_far = step == begin ? term : combine(total, so_far, term);
    }
    return so_far;
  }

  // A spot check cannot skip any term of a long reduction, so threads share those.
  void reduce(Id id, Int64 index) {
    constexpr Int64 piece_length = 1 << 16;
    const Node& total = program_.nodes[id];
    std::vector<Partial> pieces(kp::ceil_div(program_.length, piece_length));
#pragma omp parallel for if (pieces.size() > 2)
    for (std::size_t i = 1; i < pieces.size(); ++i) {
      const auto begin = static_cast<Int64>(i) * piece_length;
      pieces[i] = Evaluator(*this).total_of(total, index, begin,
                                            std::min(begin + piece_length, program_.length));
    }
    Partial so_far = total_of(total, index, 0, std::min(piece_length, program_.length));
    for (std::size_t i = 1; i < pieces.size(); ++i) so_far = combine(total, so_far, pieces[i]);
    values_[id] = total.finds_place()     ? so_far.place
                  : is_float(total.dtype) ? static_cast<double>(so_far.value)
                                          : so_far.value;
    while (++id < values_.size()) values_[id] = evaluate(program_.nodes[id]);
  }

  const Program& program_;
  const kp_problem& problem_;
  std::vector<Id> totals_;
  Int64 index_ = 0;
  Shape coordinates_;
  std::vector<Number> values_;
};

// Every index of a small count, and otherwise both ends and a scatter between them.
Int64 sample(Int64 i, Int64 samples, Int64 count, std::uint64_t seed) {
  if (samples == count) return i;
  if (i < 2) return i * (count - 1);
  return static_cast<Int64>((((seed + i) * 0x9e3779b97f4a7c15U) >> 1U) % count);
}

// How far a node can move if its arguments are off by their errors, and it rounds anew.
Number error_of(const Program& program, const Evaluator& values, Id id,
                const std::vector<Number>& errors) {
  const Node& node = program.nodes[id];
  Number error = 0;
  bool disturbed = false;
  for (std::size_t i = 0; i < node.arguments.size(); ++i) {
    const Id argument = node.arguments[i];
    if (errors[argument] == 0) continue;
    disturbed = true;
    Number worst = 0;
    for (const Number direction : {-1, 1}) {
      std::array<Number, 3> moved = values.arguments(node);
      moved[i] = convert(program.nodes[argument].dtype, DType::float64,
                         moved[i] + direction * errors[argument]);
      if (node.kind == Kind::gather)
        moved[i] = std::clamp<Number>(moved[i], 0, program.inputs[node.input].size() - 1);
      worst = std::fmax(worst, std::abs(values.evaluate(node, moved) - values[id]));
    }
    error += worst;
  }
  const int roundings = is_inexact(node.op) ? 16 : disturbed ? 2 : 0;
  error += roundings * kp::roundoff(node.dtype) * std::abs(values[id]);
  return std::isfinite(error) ? error : 0;
}

kp::Launcher prepare(const Program& program, const kp::Problem& /*problem*/) {
  return [program](const kp::Call& call) {
    kp::visit(call.output().dtype, [&]<class T>(T) {
      const Int64 size = call.output().size();
#pragma omp parallel if (size >= 64 && program.size() > 1 << 16)
      {
        Evaluator evaluator(program, call);
#pragma omp for
        for (Int64 i = 0; i < size; ++i) call.out<T>()[i] = kp::cast<T>(evaluator.result(i));
      }
    });
  };
}

const Backend reference{
    .spec = {.name = "reference",
             .summary = "one element at a time, with sums in extended precision",
             .flags = kp::repeatable},
    .prepare = prepare,
};
const Implementations<reference> implementations;

}  // namespace

double tolerance(const Program& program, const kp::Problem& problem) {
  const std::vector<Id> totals = program.totals();
  const Node* total = totals.empty() ? nullptr : &program.nodes[totals[0]];
  const bool sums = total != nullptr && total->op == Op::add;
  const auto inexact = [](const Node& node) { return is_inexact(node.op) && is_float(node.dtype); };
  if (total != nullptr && total->finds_place()) return 0;
  if (!(sums && is_float(total->dtype)) && std::ranges::none_of(program.nodes, inexact)) return 0;

  const Id watched = total != nullptr ? total->arguments[0] : program.outputs[0].value;
  const Int64 samples =
      std::min<Int64>(program.size(), std::max<Int64>((1 << 21) / program.nodes.size(), 1 << 12));
  Number error = 0;
  Number magnitude = 0;
#pragma omp parallel if (samples > 1 << 12) reduction(max : error, magnitude)
  {
    Evaluator values(program, problem);
    std::vector<Number> errors(watched + 1);
#pragma omp for
    for (Int64 i = 0; i < samples; ++i) {
      values.move_to(sample(i, samples, program.size(), 0));
      for (Id id = 0; id <= watched; ++id) errors[id] = error_of(program, values, id, errors);
      error = std::max(error, errors[watched]);
      if (std::isfinite(values[watched]))
        magnitude = std::max(magnitude, std::abs(values[watched]));
    }
  }
  if (samples < program.size()) error *= 4;  // the worst element may not have been drawn
  if (!sums) return static_cast<double>(error);

  const auto length = static_cast<Number>(program.length);
  const bool averages = std::ranges::any_of(program.nodes, [](const Node& node) {
    return node.rate == Rate::total && node.op == Op::divide;
  });
  error += (4 + std::sqrt(length)) * kp::roundoff(total->dtype) * magnitude;
  return static_cast<double>(averages ? error : error * length);
}

void spot_check(const Program& program, const kp::Problem& problem, kp::Spots& spots) {
  const Int64 count = problem.output().size();
  const Int64 each = (program.totals().empty() ? 1 : program.length) * program.nodes.size();
  const Int64 affordable = std::max<Int64>((1 << 25) / std::max<Int64>(each, 1), 1);
  const Int64 samples = std::min({count, affordable, static_cast<Int64>(spots.capacity())});
  Evaluator evaluator(program, problem);
  kp::visit(problem.output().dtype, [&]<class T>(T) {
    for (Int64 i = 0; i < samples; ++i) {
      const Int64 index = sample(i, samples, count, spots.seed());
      spots.add(index, kp::cast<T>(evaluator.result(index)));
    }
  });
}

}  // namespace expr
