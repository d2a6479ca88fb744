// Receivers in a field that ranks share. Each element is computed by the slab that owns the row of
// its first `at`, so the field stays where it is.
#include "partition/step.hpp"

namespace expr {
namespace {

// Further apart, the rows between them would cost more than they save.
constexpr Int64 most_rows_apart = 16;
// Beyond this, float32 cannot tell one row from the next once they are folded.
constexpr Int64 most_rows_by_float = Int64{1} << 22U;

// The row that an index stands for. A constant boundary leaves it outside.
std::string folded(const std::string& index, Boundary boundary, Int64 rows) {
  std::string row = "floor(" + index + ")";
  if (boundary == Boundary::constant) return row;
  if (boundary == Boundary::nearest) return "clip(" + row + ", 0, " + bracketed(rows - 1) + ")";
  const Int64 period = kp::period(boundary, rows);
  std::string phase = "(" + row + " % " + bracketed(period) + ")";
  if (boundary == Boundary::wrap) return phase;
  return "min(" + phase + ", " + bracketed(period - (boundary == Boundary::reflect ? 1 : 0)) +
         " - " + phase + ")";
}

// The first slab also answers for what lies before it, and for NaN; the last for what lies after.
std::string ownership_test(const std::string& row, const kp::Slab& slab, Int64 rows) {
  const Int64 end = slab.own_first + slab.own_count;
  const std::string is_before_end = "not " + row + " >= " + bracketed(end);
  const std::string is_after_start = row + " >= " + bracketed(slab.own_first);
  if (slab.own_first == 0) return end == rows ? "" : is_before_end;
  return end == rows ? is_after_start : is_after_start + " and " + is_before_end;
}

}  // namespace

std::optional<kp::Partition> partition_probed(const DividedStep& step, const kp::Large& large) {
  const Formula& formula = step.formula();
  kp::Partition partition{.inputs = std::vector<kp::Partition::Input>(large.size()),
                          .counts_own_rows = true};
  std::vector<FunctionCall> probes;
  replace_calls(step.expression(), [&](const FunctionCall& call) {
    if (call.function != "at") return call.text();
    const std::size_t i = step.subject_of(call);
    const kp::TensorType& input = formula.inputs[i];
    if (large[i] && formula.only_gathers(i) && 2 * kp::element_count(step.domain()) <= input.size())
      probes.push_back(call);
    return call.text();
  });
  if (probes.empty()) return std::nullopt;

  partition.rows = formula.inputs[step.subject_of(probes[0])].shape[0];
  const DividedStep::Row first = step.row_of(probes[0]);
  const bool is_exact = !is_float(step.dtype_of(probes[0].written[1]));
  if (!is_exact && partition.rows > most_rows_by_float) return std::nullopt;
  // Its own rows serve it better.
  if (first.base == "+index(0)" && step.domain()[0] == partition.rows) return std::nullopt;
  for (const FunctionCall& probe : probes) {
    const std::size_t i = step.subject_of(probe);
    const DividedStep::Row row = step.row_of(probe);
    const Int64 apart = std::abs(row.offset - first.offset);
    if (formula.inputs[i].shape[0] != partition.rows || row.base != first.base ||
        apart > (formula.boundary == Boundary::wrap ? 0 : most_rows_apart))
      return std::nullopt;
    // A sum of floats may round up to the next row.
    const Int64 reach = apart + (apart > 0 && !is_exact ? 1 : 0);
    partition.inputs[i] = {kp::Share::rows, std::max(partition.inputs[i].reach, reach)};
  }
  if (formula.reduction > kp::Reduction::max) return std::nullopt;
  step.join_parts(partition);

  partition.settings = [step, inputs = partition.inputs, rows = partition.rows,
                        index = probes[0].written[1],
                        is_exact](const kp::Slab& slab) -> std::optional<kp::Settings> {
    const Boundary boundary = step.formula().boundary;
    const std::string text = replace_calls(step.expression(), [&](FunctionCall call) {
      if (call.function != "at" || inputs[step.subject_of(call)].share != kp::Share::rows)
        return call.text();
      const std::string row = folded(call.arguments[1], boundary, rows);
      call.arguments[1] = row + " - " + bracketed(slab.first);
      // A slab that wraps has rows where the constant should be.
      if (boundary == Boundary::constant && (slab.first < 0 || slab.first + slab.count > rows))
        call.arguments[1] = "where(" + row + " < 0 or " + row + " >= " + bracketed(rows) +
                            ", -1, " + call.arguments[1] + ")";
      return call.text();
    });
    const std::string test = ownership_test(folded(index, boundary, rows), slab, rows);
    const std::optional<Int64> is_own =
        is_exact && !test.empty() ? step.constant(test) : std::nullopt;
    if (is_own == 0 && step.formula().reduction < kp::Reduction::min) return std::nullopt;
    return step.settings_of_part(text, is_own == 1 ? "" : test);
  };
  return partition;
}

}  // namespace expr
