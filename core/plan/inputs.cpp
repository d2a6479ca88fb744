#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "plan/passes.hpp"

namespace kp::host {
namespace {

Shape reshaped(const Shape& actual, const Input& input, const std::optional<Shape>& wanted) {
  if (!wanted) return actual;
  Shape shape = *wanted;
  const Int64 size = element_count(actual);
  const auto unknown = std::ranges::find(shape, -1);
  if (unknown != shape.end() && element_count(shape) != 0) *unknown = size / -element_count(shape);
  if (is_addressable(shape) && element_count(shape) == size) return shape;
  reject(input.name.where,
         fmt::format("cannot reshape {} from {} ({} elements) to {}", input.name.text,
                     kp::to_string(actual), size, kp::to_string(*wanted)));
}

Int64 element_of(const Node& node, DType dtype) {
  as_tensor(node, dtype);  // rejects what does not fit
  return as_integer(node);
}

Generator integer_generator(const GeneratedSource& source, DType dtype, const Location& where) {
  Generator generator{.kind = source.kind, .seed = source.seed};
  if (source.first) generator.integer = element_of(*source.first, dtype);
  if (source.kind == Generator::Kind::fill) return generator;
  if (source.kind == Generator::Kind::normal || !source.second) {
    reject(where, "random integers need `random: uniform` and `high`",
           "for example {random: uniform, low: 0, high: 10}; `high` is excluded");
  }
  const Int64 high = as_integer(*source.second);
  generator.scale = static_cast<double>(static_cast<long double>(high) - generator.integer);
  const bool fits = dtype == DType::int64 || high <= Int64{1} << 31U;
  if (generator.scale < 1 || generator.scale > 0x1p53 || !fits) {
    reject(source.second->where, "`high` must be above `low` by at most 2^53, and fit the dtype");
  }
  return generator;
}

Generator float_generator(const GeneratedSource& source, DType dtype, const Location& where) {
  Generator generator{.kind = source.kind, .seed = source.seed};
  if (source.first) generator.offset = as_number(*source.first).real;
  if (source.kind == Generator::Kind::fill) {
    // Rounded here, so that the device's own conversion is exact.
    if (source.first) generator.offset = value_at(as_tensor(*source.first, dtype), 0);
    return generator;
  }
  if (source.second) generator.scale = as_number(*source.second).real;
  const bool uniform = source.kind == Generator::Kind::uniform;
  if (uniform) generator.scale -= generator.offset;
  if (!std::isfinite(generator.offset + generator.scale) || generator.scale < 0) {
    reject(source.second ? source.second->where : where,
           uniform ? "`low` and `high` must be finite, and `high` (1 by default) not below `low`"
                   : "`mean` and `std` must be finite, and `std` not negative");
  }
  return generator;
}

const TensorType& earlier_input(const Plan& plan, const Word& name) {
  std::vector<std::string> names;
  for (const Value& value : plan.values) {
    if (value.type.name == name.text) return value.type;
    names.push_back(value.type.name);
  }
  reject(name.where, "no earlier input is called " + in_quotes(name.text),
         suggestion(name.text, names));
}

void plan_input(Plan& plan, const Input& input, const Notes& notes) {
  std::optional<DType> dtype = input.dtype;
  std::optional<Shape> shape = input.shape;
  if (input.like) {
    const TensorType& model = earlier_input(plan, *input.like);
    dtype = dtype.value_or(model.dtype);
    shape = shape.value_or(model.shape);
  }

  PlannedInput planned;
  TensorType type{dtype.value_or(DType::float32)};
  if (const auto* file = std::get_if<FileSource>(&input.source)) {
    ReadOptions reading = file->reading(input.name.text);
    reading.dtype = dtype;
    reading.note = notes;
    type = open_tensor(file->path, reading)->type();
    reading.note = ignore_note;
    planned.source = [path = file->path, reading] { return open_tensor(path, reading); };
  } else if (std::holds_alternative<Given>(input.source)) {
    reject(input.name.where, in_quotes(input.name.text) + " is `given`, and nothing gives it",
           "add --input " + input.name.text +
               "=FILE, pass an array for it, or run this pipeline through `use`");
  } else if (const auto* supplied = std::get_if<Supplied>(&input.source)) {
    type = supplied->type;
    planned.source = Borrowed{};
    if (supplied->values) planned.source = *supplied->values;
  } else if (const auto* values = std::get_if<Node>(&input.source)) {
    const HostTensor literal = as_tensor(*values, type.dtype);
    type.shape = literal.shape;
    planned.source = literal;
  } else {
    const auto& source = std::get<GeneratedSource>(input.source);
    type.shape = *shape;
    planned.source = is_float(type.dtype) ? float_generator(source, type.dtype, input.name.where)
                                          : integer_generator(source, type.dtype, input.name.where);
  }
  type.shape = reshaped(type.shape, input, shape);
  const bool mapped = input.mapped && plan.device.kind == DeviceKind::cuda;
  planned.value = plan.add_value({type, input.name.text, mapped}, input.name.where);
  plan.inputs.push_back(std::move(planned));
}

}  // namespace

void plan_inputs(Plan& plan, const PlanOptions& options) {
  std::map<std::string, int> seen;
  for (const Input& input : plan.pipeline.inputs) {
    plan_input(plan, input, options.notes);
    if (input.name.scope == 0) continue;
    // Each use may bring its own tensor of this name, and reports must tell them apart.
    std::string& name = plan.values.back().type.name;
    name = use_path(input.name.where) + "/" + name;
    if (const int count = ++seen[name]; count > 1) name += fmt::format("#{}", count);
  }
}

}  // namespace kp::host
