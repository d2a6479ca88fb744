// transpose, reshape and slice: each is one strided load.
#include <algorithm>

#include "language/lower.hpp"
#include "operations.hpp"

namespace expr {
namespace {

struct View {
  Shape shape{};
  Shape strides{};
  Int64 start = 0;

  void add_axis(Int64 extent, Int64 stride) {
    shape.push_back(extent);
    strides.push_back(stride);
  }
};

Lowered lower_view(const kp::TensorType& input, const View& view) {
  const Node load{.kind = Kind::load,
                  .dtype = input.dtype,
                  .access = {view.start, view.strides, Shape(view.shape.size())},
                  .rate = Rate::element};
  Program program{{input}, {load}, {{0}}, view.shape};
  normalise(program, ~0U);
  return {std::move(program), view.shape};
}

[[noreturn]] void refuse_index(const std::string& cause) { throw kp::Refusal(cause, "index"); }

// Not within parentheses, which a function's arguments have.
std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  int depth = 0;
  for (const char c : text) {
    depth += c == '(' ? 1 : c == ')' ? -1 : 0;
    if (c == separator && depth == 0) {
      parts.emplace_back();
    } else if (!parts.back().empty() || c > ' ' || c < 0) {
      parts.back() += c;
    }
  }
  for (std::string& part : parts) part.erase(part.find_last_not_of(" \t\r\n") + 1);
  return parts;
}

// Arithmetic is welcome, as wherever a number is.
Int64 whole_number(const std::string& text) {
  try {
    Group group{.outputs = {0}};
    group.members.push_back({Formula({.expression = text}, {}), {}, {}, {}, {}});
    const Number number = lower(group).nodes.back().number();
    if (number == std::floor(number) && std::abs(number) < 0x1p63)
      return static_cast<Int64>(number);
  } catch (const kp::Refusal&) {  // NOLINT(bugprone-empty-catch): the message below suits better
  }
  refuse_index("'" + text + "' is not a whole number; an index looks like \"1:-1, ::2, 0\"");
}

// As Python's slice.indices.
void add_range(View& view, const std::vector<std::string>& parts, Int64 extent, Int64 stride) {
  if (parts.size() > 3) refuse_index("a range has at most three parts, start:stop:step");
  const Int64 given_step = parts.size() == 3 && !parts[2].empty() ? whole_number(parts[2]) : 1;
  if (given_step == 0) refuse_index("a range's step cannot be 0");
  const Int64 step = std::clamp(given_step, -extent - 1, extent + 1);
  const Int64 low = step > 0 ? 0 : -1;
  const Int64 high = extent + low;
  const auto end = [&](const std::string& text, Int64 otherwise) {
    if (text.empty()) return otherwise;
    const Int64 index = whole_number(text);
    return std::clamp(index < 0 ? index + extent : index, low, high);
  };
  const Int64 start = end(parts[0], step > 0 ? low : high);
  const Int64 span = end(parts[1], step > 0 ? high : low) - start;
  view.add_axis(kp::ceil_div(std::max<Int64>(step > 0 ? span : -span, 0), std::abs(step)),
                step * stride);
  view.start += start * stride;
}

bool is_new_axis(const std::string& item) { return item == "None" || item == "newaxis"; }

// With `...` and the axes left out at the end spelled as ":".
std::vector<std::string> index_items(std::string text, const Shape& shape) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  std::vector<std::string> items = split(text, ',');
  if (items.size() > 1 && items.back().empty()) items.pop_back();
  if (std::ranges::count(items, "...") > 1) refuse_index("an index has at most one '...'");
  auto gap = std::ranges::find(items, "...");
  if (gap != items.end()) gap = items.erase(gap);
  const std::size_t used = items.size() - std::ranges::count_if(items, is_new_axis);
  if (used > shape.size()) {
    refuse_index(std::to_string(used) + " indices are too many for a tensor of shape " +
                 kp::to_string(shape));
  }
  items.insert(gap, shape.size() - used, ":");
  return items;
}

}  // namespace

Lowered lower_transpose(const kp::Problem& problem) {
  const kp::Tensor input = problem.input(0);
  const std::size_t rank = input.shape.size();
  std::vector<std::size_t> axes;
  if (problem.has("axes")) {
    for (const Int64 axis : problem.integers("axes"))
      axes.push_back(checked_axis(axis, rank, "axes"));
  } else {
    for (std::size_t axis = rank; axis-- > 0;) axes.push_back(axis);
  }
  const auto is_repeated = [&](std::size_t axis) { return std::ranges::count(axes, axis) > 1; };
  if (axes.size() != rank || std::ranges::any_of(axes, is_repeated)) {
    throw kp::Refusal("axes must name each of the " + std::to_string(rank) + " axes of " +
                          problem.input_name(0) + " " + kp::to_string(input.shape) + " once",
                      "axes");
  }
  const Shape strides = dense_strides(input.shape);
  View view;
  for (const std::size_t axis : axes) view.add_axis(input.shape[axis], strides[axis]);
  return lower_view(input, view);
}

Lowered lower_reshape(const kp::Problem& problem) {
  const kp::Tensor input = problem.input(0);
  const Shape given = problem.integers("shape");
  if (std::ranges::count(given, -1) > 1) throw kp::Refusal("only one extent can be -1", "shape");
  Shape shape = given;
  const auto open = std::ranges::find(shape, -1);
  if (open != shape.end()) *open = 1;
  check_shape(shape, "shape");
  const Int64 known = kp::element_count(shape);
  if (open != shape.end() && known > 0) *open = input.size() / known;
  if (kp::element_count(shape) != input.size() || (open != shape.end() && known == 0)) {
    throw kp::Refusal(problem.input_name(0) + " " + kp::to_string(input.shape) + " has " +
                          std::to_string(input.size()) + " elements, which do not make " +
                          kp::to_string(given),
                      "shape");
  }
  return lower_view(input, {shape, dense_strides(shape)});
}

Lowered lower_slice(const kp::Problem& problem) {
  const kp::Tensor input = problem.input(0);
  const Shape strides = dense_strides(input.shape);
  View view;
  std::size_t axis = 0;
  for (const std::string& item : index_items(problem.text("index"), input.shape)) {
    if (is_new_axis(item)) {
      view.add_axis(1, 0);
      continue;
    }
    const Int64 extent = input.shape[axis];
    if (const auto parts = split(item, ':'); parts.size() > 1) {
      add_range(view, parts, extent, strides[axis]);
    } else if (const Int64 index = whole_number(item); index >= -extent && index < extent) {
      view.start += (index < 0 ? index + extent : index) * strides[axis];
    } else {
      refuse_index("index " + std::to_string(index) + " is outside axis " + std::to_string(axis) +
                   " of " + problem.input_name(0) + " " + kp::to_string(input.shape));
    }
    ++axis;
  }
  check_shape(view.shape, "index");
  return lower_view(input, view);
}

}  // namespace expr
