// A slab of an expression's domain. Its text is rewritten so that `index`, `size` and random
// numbers are those of the whole domain, and it then fuses and blocks like any other.
#include "partition/step.hpp"

namespace expr {
namespace {

bool has_domain_rows(const DividedStep& step, std::size_t input) {
  const Shape& shape = step.formula().inputs[input].shape;
  if (shape.empty() || shape[0] != step.domain()[0]) return false;
  return shape.size() == step.domain().size() || step.formula().only_gathers(input);
}

// How far from its own row a call reads; none if that is not a constant.
std::optional<Int64> row_offset(const DividedStep& step, const FunctionCall& call) {
  if (call.function == "shift") return step.constant(call.written[1]);
  const DividedStep::Row row = step.row_of(call);
  return row.base == "+index(0)" ? std::optional(row.offset) : std::nullopt;
}

std::vector<kp::Partition::Input> shares_of(const DividedStep& step) {
  std::vector<kp::Partition::Input> inputs(step.formula().inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (has_domain_rows(step, i)) inputs[i].share = kp::Share::rows;
  }
  replace_calls(step.expression(), [&](const FunctionCall& call) {
    if (call.function != "shift" && call.function != "at") return "";
    const std::size_t i = step.subject_of(call);
    if (inputs[i].share == kp::Share::whole) return "";
    if (const std::optional<Int64> offset = row_offset(step, call)) {
      inputs[i].reach = std::max(inputs[i].reach, std::abs(*offset));
    } else if (step.formula().only_gathers(i)) {
      inputs[i] = {};
    } else {
      throw kp::Refusal("`at` may read any row of " + step.formula().names[i]);
    }
    return "";
  });
  return inputs;
}

std::string for_slab(const DividedStep& step, const std::vector<kp::Partition::Input>& inputs,
                     const kp::Slab& slab) {
  const Shape& domain = step.domain();
  std::string row = slab.first == 0 ? "index(0)" : "(index(0) + " + bracketed(slab.first) + ")";
  if (slab.first < 0 || slab.first + slab.count > domain[0])
    row = "(" + row + " % " + bracketed(domain[0]) + ")";
  std::string element = row;
  for (std::size_t axis = 1; axis < domain.size(); ++axis)
    element =
        "(" + element + " * " + bracketed(domain[axis]) + " + index(" + std::to_string(axis) + "))";

  return replace_calls(step.expression(), [&](FunctionCall call) {
    if (call.function == "index" && step.is_about_rows(call)) return row;
    if (call.function == "size" && step.is_about_rows(call))
      return "(size(0) + " + bracketed(domain[0] - slab.count) + ")";
    if ((call.function == "uniform" || call.function == "normal") && call.arguments.size() == 1)
      call.arguments.push_back(element);
    if (call.function == "at" && inputs[step.subject_of(call)].share == kp::Share::rows)
      call.arguments[1] = "index(0) + " + bracketed(step.row_of(call).offset);
    return call.text();
  });
}

std::string own_rows_test(const kp::Slab& slab) {
  if (slab.own_count == slab.count) return {};
  const Int64 first = slab.own_first - slab.first;
  return "index(0) >= " + bracketed(first) + " and index(0) < " + bracketed(first + slab.own_count);
}

}  // namespace

kp::Partition partition_domain(const DividedStep& step, const kp::Problem& problem) {
  if (step.domain().empty()) throw kp::Refusal("it reads rows that lie far apart");
  const bool has_text = problem.has("expr");
  const bool keeps_rows = !step.reduces() || (step.formula().reduced_axes & 1U) == 0;
  kp::Partition partition{.rows = step.domain()[0],
                          .inputs = shares_of(step),
                          .wraps = step.formula().boundary == Boundary::wrap,
                          .counts_own_rows = has_text};
  if (!keeps_rows) step.join_parts(partition);
  partition.settings = [step, inputs = partition.inputs, has_text, keeps_rows,
                        has_shape = problem.has("shape")](const kp::Slab& slab) {
    const std::string text = has_text ? for_slab(step, inputs, slab) : "";
    kp::Settings settings;
    if (!keeps_rows) settings = step.settings_of_part(text, own_rows_test(slab));
    if (keeps_rows && has_text) settings["expr"] = text;
    Shape shape = step.domain();
    shape[0] = slab.count;
    if (has_shape) settings["shape"] = kp::to_string(shape);
    return settings;
  };
  return partition;
}

}  // namespace expr
