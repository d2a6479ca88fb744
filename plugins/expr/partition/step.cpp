#include "partition/step.hpp"

#include "operations.hpp"

namespace expr {
namespace {

kp::Partition partition(const DividedStep& step, const kp::Problem& problem,
                        const kp::Large& large) {
  const std::optional<kp::Partition> probed = partition_probed(step, large);
  return probed ? *probed : partition_domain(step, problem);
}

const kp::Partitioner map_partitioner("map", [](const kp::Problem& problem,
                                                const kp::Large& large) {
  return partition({describe_map(problem), group_of_map(problem).members[0]}, problem, large);
});

const kp::Partitioner reduce_partitioner("reduce", [](const kp::Problem& problem,
                                                      const kp::Large& large) {
  kp::Description description = describe_reduction(problem);
  return partition({description, group_of_reduce(problem).members[0]}, problem, large);
});

}  // namespace

DividedStep::DividedStep(const kp::Description& description, Member whole)
    : expression_(description.expression), member_(std::move(whole)) {}

std::size_t DividedStep::subject_of(const FunctionCall& call) const {
  std::string name = call.arguments[0];
  std::erase_if(name, [](char c) { return c == ' ' || c == '(' || c == ')' || c == '+'; });
  return std::ranges::find(formula().names, name) - formula().names.begin();
}

std::optional<Int64> DividedStep::constant(const std::string& part) const {
  try {
    Group group{.outputs = {0}};
    group.members.push_back({Formula({.expression = part}, {}), {}, domain(), domain(), {}});
    const Program program = lower_as_written(group);
    const Node& root = program.nodes[program.outputs[0].value];
    const bool is_whole = root.number() == std::floor(root.number());
    if (root.kind != Kind::constant || !is_whole || std::abs(root.number()) > 0x1p53) return {};
    return static_cast<Int64>(root.number());
  } catch (const kp::Refusal&) {
    return {};  // it names an input
  }
}

bool DividedStep::is_about_rows(const FunctionCall& call) const {
  const std::optional<Int64> axis = constant(call.written[0]);
  return axis == 0 || axis == -std::ssize(domain());
}

DividedStep::Row DividedStep::row_of(const FunctionCall& at) const {
  Row row;
  for (const std::string& term : terms_of(at.written[1])) {
    const std::optional<Int64> value = constant(term);
    value ? void(row.offset += *value) : void(row.base += term);
  }
  return row;
}

DType DividedStep::dtype_of(const std::string& part) const {
  Member alone = member_;
  alone.formula = Formula({.expression = part, .names = formula().names}, formula().inputs);
  if (alone.formula.has_float) return formula().float_type;
  alone.shape = domain();
  alone.dtype.reset();
  const Program program = lower_as_written({formula().inputs, {alone}, {formula().inputs.size()}});
  return program.nodes[program.outputs[0].value].dtype;
}

void DividedStep::join_parts(kp::Partition& partition) const {
  using kp::Reduction;
  const Reduction kind = formula().reduction;
  if (kind == Reduction::argmin || kind == Reduction::argmax)
    throw kp::Refusal("it looks for a place among all the rows");
  partition.join = kind == Reduction::none  ? kp::Join::one
                   : kind == Reduction::min ? kp::Join::min
                   : kind == Reduction::max ? kp::Join::max
                                            : kp::Join::sum;
  if (kind != Reduction::mean) return;
  const Int64 totals = std::max<Int64>(kp::element_count(member_.shape), 1);
  partition.divisor =
      static_cast<double>(kp::element_count(domain())) / static_cast<double>(totals);
}

kp::Settings DividedStep::settings_of_part(const std::string& expression,
                                           const std::string& test) const {
  using kp::Reduction;
  const Reduction kind = formula().reduction;
  const DType dtype = dtype_of(expression_);
  kp::Settings settings;
  std::string neutral = "0";
  if (kind == Reduction::min || kind == Reduction::max) {
    const std::string highest = is_float(dtype)         ? "inf"
                                : dtype == DType::int32 ? "2147483647"
                                                        : "9223372036854775807";
    neutral = kind == Reduction::min ? highest : "-" + highest + (is_float(dtype) ? "" : " - 1");
  } else if (reduces()) {
    // Only the total is narrowed. But a wider `dtype` would change how float terms are computed.
    const bool is_exact = kind == Reduction::sum && !formula().wants_float;
    const bool computes_floats = is_float(dtype) && formula().tree.size() > 1;
    const DType part = computes_floats ? formula().float_type
                       : is_exact      ? DType::int64
                                       : DType::float64;
    settings = {{"kind", "sum"}, {"dtype", kp::to_string(part)}};
  }
  if (!expression.empty())
    settings["expr"] =
        test.empty() ? expression : "where(" + test + ", " + expression + ", " + neutral + ")";
  return settings;
}

}  // namespace expr
