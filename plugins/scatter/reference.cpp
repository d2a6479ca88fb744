#include <vector>

#include "updates.hpp"

namespace scatter {
namespace {

template <class T>
void run(const kp::Call& call, const Updates& updates) {
  using Total = std::conditional_t<kp::is_integer<T>, T, double>;
  std::vector<Total> totals(updates.base_cells());
  for (std::size_t i = 0; i < totals.size(); ++i) totals[i] = kp::cast<Total>(call.in<T>(0)[i]);
  for (Int64 row = 0; row < updates.rows; ++row) {
    const Int64 target = updates.target_of(row);
    for (Int64 column = 0; target != skipped && column < updates.width; ++column) {
      Total& total = totals[target * updates.width + column];
      total = combine(updates.kind, total, updates.value_at<Total>(row, column));
    }
  }
  for (std::size_t i = 0; i < totals.size(); ++i) call.out<T>()[i] = kp::cast<T>(totals[i]);
}

void launch(const kp::Call& call) {
  kp::visit(call.input(0).dtype, [&]<class T>(T) { run<T>(call, updates_of(call)); });
}

const kp::Implementation reference({
    .operation = "scatter",
    .name = "reference",
    .summary = "one update after another, in float64",
    .flags = kp::repeatable,
    .launch = launch,
});

}  // namespace
}  // namespace scatter
