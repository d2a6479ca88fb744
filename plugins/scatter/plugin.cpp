// The scatter operation: its parameters, cost, tolerance and sample problems.
#include <algorithm>
#include <cmath>
#include <kernelpipe/plugin.hpp>

#include "updates.hpp"

namespace scatter {
namespace {

std::vector<kp::TensorType> infer(const kp::Problem& problem) {
  updates_of(problem);
  return {problem.input(0)};
}

// In place, only the cells that are hit need to move.
kp::Cost cost(const kp::Problem& problem) {
  const Updates updates = updates_of(problem);
  std::size_t bytes =
      2 * std::min(updates.count(), updates.base_cells()) * kp::size_of(problem.input(0).dtype);
  for (std::size_t i = 1; i < problem.input_count(); ++i) bytes += problem.input(i).bytes();
  return {.bytes = static_cast<double>(bytes), .flops = static_cast<double>(updates.count())};
}

struct Terms {
  double count = 0;
  double sum = 0;
  double squares = 0;

  void add(double term) {
    if (!std::isfinite(term)) return;
    count += 1;
    sum += term;
    squares += term * term;
  }
  // Atomics add one term at a time, in any order, and each rounds a partial sum of about this size.
  double roundings() const { return (count + 1) * (std::abs(sum) + 2 * std::sqrt(squares)); }
};

double tolerance(const kp::Problem& problem) {
  const Updates updates = updates_of(problem);
  const kp::Tensor base = problem.input(0);
  if (!kp::is_float(base.dtype) || updates.kind != Kind::add || updates.count() == 0) return 0;
  std::vector<Terms> cells(base.size());
  for (Int64 row = 0; row < updates.rows; ++row) {
    const Int64 target = updates.target_of(row);
    for (Int64 column = 0; target != skipped && column < updates.width; ++column) {
      cells[target * updates.width + column].add(updates.value_at<double>(row, column));
    }
  }
  double worst = 0;
  kp::visit(base.dtype, [&]<class T>(T) {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (cells[i].count == 0) continue;
      cells[i].add(kp::cast<double>(base.as<T>()[i]));
      worst = std::max(worst, cells[i].roundings());
    }
  });
  return worst * std::min(kp::roundoff(base.dtype), kp::roundoff(kp::DType::float32));
}

constexpr const char* every_dtype = "float32, float64, float16, bfloat16, int32, int64";

const kp::Operation operation({
    .name = "scatter",
    .summary = "A copy of base with values added at the indices, as numpy.add.at",
    .inputs = {"base", "values", "index"},
    .max_inputs = 2 + most_axes,
    .parameters = {{.name = "kind",
                    .type = kp::Type::choice,
                    .default_value = "add",
                    .choices = {"add", "min", "max"},
                    .help = "how a value joins the cell that it is sent to"}},
    .infer = infer,
    .cost = cost,
    .tolerance = tolerance,
    .samples =
        {
            {"[$m, 3], [$n, 3], {shape: [$n], dtype: int64, low: -1, high: $m + 1}", "",
             every_dtype},
            {"[7], {shape: [], dtype: float64}, {shape: [$n], dtype: int32}", "", "float32, int32"},
            {"[5, $m], [$n, 1], {shape: [$n], dtype: int32}", "kind: min", "float32, int64"},
            {"[8, 6], [$n], {shape: [$m, 1], dtype: int32}, {shape: [$m, $n], dtype: int64}",
             "kind: max", "float64, float16"},
        },
});

}  // namespace
}  // namespace scatter

KERNELPIPE_PLUGIN("scatter", "1.0")
