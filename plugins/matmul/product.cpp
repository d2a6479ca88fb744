// NumPy's rules for vectors, batches and broadcasting.
#include "product.hpp"

#include <algorithm>

namespace matmul {
namespace {

// An operand with its transpose applied, or a vector's missing axis put in.
struct View {
  kp::Shape shape;
  kp::Shape strides;
  bool is_vector = false;

  // Axes count from the last, as broadcasting aligns them. Missing ones have extent 1.
  Int64 extent(std::size_t axis) const { return axis < shape.size() ? shape.rbegin()[axis] : 1; }
  Int64 stride(std::size_t axis) const { return extent(axis) == 1 ? 0 : strides.rbegin()[axis]; }

  void insert_axis(std::size_t axis) {
    if (axis > shape.size()) return;
    shape.insert(shape.end() - static_cast<std::ptrdiff_t>(axis), 1);
    strides.insert(strides.end() - static_cast<std::ptrdiff_t>(axis), 0);
  }
};

View dense_view(const kp::Shape& shape) {
  View view{shape, kp::Shape(shape.size(), 1), shape.size() == 1};
  for (std::size_t axis = shape.size(); axis > 1; --axis) {
    view.strides[axis - 2] = view.strides[axis - 1] * shape[axis - 1];
  }
  return view;
}

bool is_transposed(const kp::Problem& problem, std::size_t input) {
  return problem.input(input).rank() > 1 &&
         problem.boolean(input == 0 ? "transpose_a" : "transpose_b");
}

View factor_view(const kp::Problem& problem, std::size_t input) {
  View view = dense_view(problem.input(input).shape);
  if (view.shape.empty()) {
    throw kp::Refusal(problem.input_name(input) +
                      " is a scalar, but a factor needs at least one axis; to scale a tensor, "
                      "use map");
  }
  if (view.is_vector) view.insert_axis(input == 0 ? 1 : 0);
  if (is_transposed(problem, input)) {
    std::swap(view.shape.rbegin()[0], view.shape.rbegin()[1]);
    std::swap(view.strides.rbegin()[0], view.strides.rbegin()[1]);
  }
  return view;
}

std::string describe(const kp::Problem& problem, std::size_t input) {
  return problem.input_name(input) + " " + kp::to_string(problem.input(input).shape) +
         (input < 2 && is_transposed(problem, input) ? " transposed" : "");
}

void check_inner_sizes(const kp::Problem& problem, const View& a, const View& b) {
  if (a.extent(0) == b.extent(1)) return;
  std::string hint;
  if (!b.is_vector && a.extent(0) == b.extent(0)) {
    hint = std::string("; did you mean `transpose_b: ") +
           (is_transposed(problem, 1) ? "false`?" : "true`?");
  } else if (!a.is_vector && a.extent(1) == b.extent(1)) {
    hint = std::string("; did you mean `transpose_a: ") +
           (is_transposed(problem, 0) ? "false`?" : "true`?");
  }
  throw kp::Refusal("cannot multiply " + describe(problem, 0) + " by " + describe(problem, 1) +
                    ": the inner sizes, " + std::to_string(a.extent(0)) + " and " +
                    std::to_string(b.extent(1)) + ", differ" + hint);
}

Int64 batch_extent(const View& a, const View& b, std::size_t axis) {
  return a.extent(axis) == 1 ? b.extent(axis) : a.extent(axis);
}

// Adds an axis outside the others, or lengthens the last one if every operand continues it.
void add_batch_axis(Product& product, Int64 extent, Int64 a, Int64 b, Int64 c) {
  product.batches *= extent;
  if (extent == 1) return;
  if (const int last = product.batch_axes - 1; last >= 0) {
    const Int64 inner = product.batch_extents[last];
    if (a == inner * product.a.batch[last] && b == inner * product.b.batch[last] &&
        c == inner * product.c.batch[last]) {
      product.batch_extents[last] *= extent;
      return;
    }
  }
  const int axis = product.batch_axes++;
  product.batch_extents[axis] = extent;
  product.a.batch[axis] = a;
  product.b.batch[axis] = b;
  product.c.batch[axis] = c;
}

// A stack of matrices times one matrix is one tall product, which fills tiles better.
void fold_batches_into_rows(Product& product) {
  if (product.batch_axes != 1 || product.b.batch[0] != 0) return;
  if (product.m == 1) {
    product.a.row = product.a.batch[0];
    product.c.row = product.c.batch[0];
  }
  if (product.a.batch[0] != product.m * product.a.row) return;
  if (product.c.batch[0] != product.m * product.c.row) return;
  product.m *= product.batches;
  product.batches = 1;
  product.batch_axes = 0;
}

}  // namespace

kp::Shape result_shape(const kp::Problem& problem) {
  const View a = factor_view(problem, 0);
  const View b = factor_view(problem, 1);
  check_inner_sizes(problem, a, b);

  kp::Shape shape;
  for (std::size_t axis = std::max(a.shape.size(), b.shape.size()) - 1; axis >= 2; --axis) {
    shape.push_back(batch_extent(a, b, axis));
    if (b.extent(axis) == 1 || b.extent(axis) == shape.back()) continue;
    throw kp::Refusal("cannot multiply " + describe(problem, 0) + " by " + describe(problem, 1) +
                      ": the batch sizes " + std::to_string(a.extent(axis)) + " and " +
                      std::to_string(b.extent(axis)) + " must be equal, or one of them 1");
  }
  if (!a.is_vector) shape.push_back(a.extent(1));
  if (!b.is_vector) shape.push_back(b.extent(0));

  if (problem.input_count() > 2) {
    const kp::Shape c = problem.input(2).shape;
    const auto fits = [](Int64 own, Int64 result) { return own == 1 || own == result; };
    if (c.size() > shape.size() || !std::equal(c.rbegin(), c.rend(), shape.rbegin(), fits)) {
      throw kp::Refusal(describe(problem, 2) + " does not broadcast to the product's shape, " +
                        kp::to_string(shape));
    }
  }
  return shape;
}

Product product_of(const kp::Problem& problem) {
  const View a = factor_view(problem, 0);
  const View b = factor_view(problem, 1);
  View c = dense_view(problem.input_count() > 2 ? problem.input(2).shape : kp::Shape{});
  if (b.is_vector) c.insert_axis(0);
  if (a.is_vector) c.insert_axis(1);

  Product product{.m = a.extent(1),
                  .n = b.extent(0),
                  .k = a.extent(0),
                  .a = {a.stride(1), a.stride(0)},
                  .b = {b.stride(1), b.stride(0)},
                  .c = {c.stride(1), c.stride(0)}};
  for (std::size_t axis = 2; axis < std::max(a.shape.size(), b.shape.size()); ++axis) {
    add_batch_axis(product, batch_extent(a, b, axis), a.stride(axis), b.stride(axis),
                   c.stride(axis));
  }
  fold_batches_into_rows(product);

  // Along an axis of one element any stride is right. Choose so that each factor is plainly
  // row-major (column stride 1) or else column-major (row stride 1), as libraries expect.
  const auto settle = [](Strides& strides, Int64 rows, Int64 columns) {
    if (rows > 1 && columns > 1) return;
    strides.row = std::max<Int64>(columns, 1);
    strides.column = 1;
  };
  settle(product.a, product.m, product.k);
  settle(product.b, product.k, product.n);
  return product;
}

Precision precision_of(const kp::Problem& problem) {
  const std::string name = problem.text("precision");
  if (problem.input(0).dtype != kp::DType::float32 || name == "full") return Precision::full;
  return name == "strict" ? Precision::strict : Precision::tf32;
}

}  // namespace matmul
