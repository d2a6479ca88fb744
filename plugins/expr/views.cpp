// transpose, reshape and slice: each is one strided load. To fusion, a view is an `at`.
#include <algorithm>
#include <kernelpipe/partition.hpp>
#include <numeric>

#include "language/lower.hpp"
#include "operations.hpp"
#include "transpose/permutation.hpp"

namespace expr {
namespace {

/// Which element of the input each of the result's is.
struct View {
  /// An axis of the result moves `step` along the input's axis `along`.
  struct Axis {
    Int64 extent;
    std::size_t along;
    Int64 step;
  };
  Shape corner{};  ///< the input's coordinates of the first element
  std::vector<Axis> axes{};
};

Lowered lower_load(const kp::TensorType& input, const Shape& shape, Int64 start, Shape strides) {
  const Node load{.kind = Kind::load,
                  .dtype = input.dtype,
                  .access = {start, std::move(strides), Shape(shape.size())},
                  .rate = Rate::element};
  Program program{{input}, {load}, {{0}}, shape};
  normalise(program, ~0U);
  return {std::move(program), shape};
}

Lowered lower_view(const kp::TensorType& input, const View& view) {
  const Shape dense = dense_strides(input.shape);
  Shape shape, strides;
  for (const auto& [extent, along, step] : view.axes) {
    shape.push_back(extent);
    strides.push_back(step == 0 ? 0 : step * dense[along]);
  }
  check_shape(shape, "index");
  const Int64 start = std::inner_product(dense.begin(), dense.end(), view.corner.begin(), Int64{0});
  return lower_load(input, shape, start, std::move(strides));
}

kp::Description describe_view(const View& view) {
  std::string text = "at(x";
  for (std::size_t along = 0; along < view.corner.size(); ++along) {
    text += ", " + std::to_string(view.corner[along]);
    for (std::size_t axis = 0; axis < view.axes.size(); ++axis) {
      const View::Axis& own = view.axes[axis];
      if (own.along != along || own.step == 0) continue;
      text += " + " + std::to_string(own.step) + " * index(" + std::to_string(axis) + ")";
    }
  }
  return {.expression = text + ")", .names = {"x"}};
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
void add_range(View& view, const std::vector<std::string>& parts, Int64 extent) {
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
  const Int64 count = kp::ceil_div(std::max<Int64>(step > 0 ? span : -span, 0), std::abs(step));
  view.axes.push_back({count, view.corner.size(), step});
  view.corner.push_back(start);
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

View transposed(const kp::Problem& problem) {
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
  View view{.corner = Shape(rank)};
  for (const std::size_t axis : axes) view.axes.push_back({input.shape[axis], axis, 1});
  return view;
}

View sliced(const kp::Problem& problem) {
  const kp::Tensor input = problem.input(0);
  View view;
  for (const std::string& item : index_items(problem.text("index"), input.shape)) {
    if (is_new_axis(item)) {
      view.axes.push_back({1, 0, 0});
      continue;
    }
    const std::size_t axis = view.corner.size();
    const Int64 extent = input.shape[axis];
    if (const auto parts = split(item, ':'); parts.size() > 1) {
      add_range(view, parts, extent);
    } else if (const Int64 index = whole_number(item); index >= -extent && index < extent) {
      view.corner.push_back(index < 0 ? index + extent : index);
    } else {
      refuse_index("index " + std::to_string(index) + " is outside axis " + std::to_string(axis) +
                   " of " + problem.input_name(0) + " " + kp::to_string(input.shape));
    }
  }
  return view;
}

bool keeps_rows(const View& view, const kp::Problem& problem) {
  return !view.axes.empty() && view.axes[0].along == 0 && view.axes[0].step == 1 &&
         view.axes[0].extent == problem.input(0).shape[0];
}

kp::Partition partition_transpose(const kp::Problem& problem, const kp::Large& /*large*/) {
  if (!keeps_rows(transposed(problem), problem)) throw kp::Refusal("it moves the first axis");
  return kp::by_rows(problem);
}

kp::Partition partition_reshape(const kp::Problem& problem, const kp::Large& /*large*/) {
  const Shape from = problem.input(0).shape;
  const Shape to = problem.output().shape;
  if (from.empty() || to.empty() || from[0] != to[0])
    throw kp::Refusal("it changes the first axis");
  return {.rows = to[0], .inputs = {{kp::Share::rows}}, .settings = [to](const kp::Slab& slab) {
            Shape shape = to;
            shape[0] = slab.count;
            return kp::Settings{{"shape", kp::to_string(shape)}};
          }};
}

// Of every row, or of one, which its owner then takes.
kp::Partition partition_slice(const kp::Problem& problem, const kp::Large& /*large*/) {
  const View view = sliced(problem);
  const std::vector<std::string> items = index_items(problem.text("index"), problem.input(0).shape);
  const bool is_one_row =
      !view.corner.empty() && !is_new_axis(items[0]) && split(items[0], ':').size() == 1;
  if (!is_one_row && !keeps_rows(view, problem)) throw kp::Refusal("it takes some of the rows");
  return {
      .rows = problem.input(0).shape[0],
      .inputs = {{kp::Share::rows}},
      .join = is_one_row ? kp::Join::one : kp::Join::rows,
      .counts_own_rows = true,
      .settings = [=, row = view.corner[0]](const kp::Slab& slab) -> std::optional<kp::Settings> {
        if (is_one_row && (row < slab.own_first || row >= slab.own_first + slab.own_count))
          return {};
        std::string index = is_one_row ? std::to_string(row - slab.first) : ":";
        for (std::size_t i = 1; i < items.size(); ++i) index += ", " + items[i];
        return kp::Settings{{"index", index}};
      }};
}

const kp::Partitioner transpose_partitioner("transpose", partition_transpose);
const kp::Partitioner reshape_partitioner("reshape", partition_reshape);
const kp::Partitioner slice_partitioner("slice", partition_slice);

}  // namespace

kp::Description describe_transpose(const kp::Problem& problem) {
  return describe_view(transposed(problem));
}

kp::Description describe_slice(const kp::Problem& problem) {
  return describe_view(sliced(problem));
}

Lowered lower_transpose(const kp::Problem& problem) {
  return lower_view(problem.input(0), transposed(problem));
}

transpose::Permutation transpose::permutation_of(const kp::Problem& problem) {
  const Program program = lower_transpose(problem).program;
  Permutation order{.rank = static_cast<int>(program.domain.size()), .size = program.size()};
  std::ranges::copy(program.domain, order.extents);
  std::ranges::copy(program.nodes[0].access.strides, order.strides);
  return order;
}

Lowered lower_slice(const kp::Problem& problem) {
  return lower_view(problem.input(0), sliced(problem));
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
  return lower_load(input, shape, 0, dense_strides(shape));
}

}  // namespace expr
