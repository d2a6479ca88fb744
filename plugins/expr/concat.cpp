// numpy.concatenate: the operation, its reference and its implementation on the CPU.
#include "concat.hpp"

#include <algorithm>
#include <kernelpipe/partition.hpp>

#include "language/formula.hpp"

namespace expr {
namespace {

// As numpy.result_type. Neither 16-bit float holds the other.
DType promoted(DType a, DType b) {
  if (a == b) return a;
  if (is_float(a) != is_float(b)) return DType::float64;
  if (size_of(a) == size_of(b)) return DType::float32;
  return size_of(a) > size_of(b) ? a : b;
}

struct Range {
  Int64 begin, end;
};

// A block of the result, from each input that has some of its columns.
void copy_block(const Concatenation& joined, const kp::Call& call, Range rows, Range columns) {
  for (std::size_t input = 0; input < call.input_count(); ++input) {
    const Int64 first = joined.starts[input], last = joined.starts[input + 1];
    const Int64 begin = std::max(first, columns.begin), end = std::min(last, columns.end);
    if (begin >= end) continue;
    kp::visit(joined.result.dtype, [&]<class To>(To) {
      kp::visit(call.input(input).dtype, [&]<class From>(From) {
        for (Int64 row = rows.begin; row < rows.end; ++row) {
          const From* from = call.in<From>(input) + row * (last - first) + (begin - first);
          To* to = call.out<To>() + row * joined.width() + begin;
          for (Int64 i = 0; i < end - begin; ++i) promote(from[i], to[i]);
        }
      });
    });
  }
}

void copy_in_blocks(const Concatenation& joined, const kp::Call& call) {
  constexpr Int64 block_elements = 1 << 15;
  if (joined.result.size() == 0) return;
  const Int64 height = std::max<Int64>(block_elements / joined.width(), 1);
#pragma omp parallel for collapse(2) if (joined.result.size() > block_elements) \
    num_threads(call.device().multiprocessors)
  for (Int64 row = 0; row < joined.rows; row += height) {
    for (Int64 column = 0; column < joined.width(); column += block_elements) {
      copy_block(joined, call, {row, std::min(row + height, joined.rows)},
                 {column, column + block_elements});
    }
  }
}

const kp::Operation concat({
    .name = "concat",
    .summary = "Tensors joined along an axis",
    .inputs = {"a", "b"},
    .min_inputs = 1,
    .max_inputs = kp::any_number,
    .parameters = {{.name = "axis",
                    .type = kp::Type::integer,
                    .default_value = "0",
                    .help = "the one along which the inputs may differ"}},
    .infer = [](const kp::Problem& problem) { return std::vector{Concatenation(problem).result}; },
    .samples = {{"[$m, $n], [$k, $n]", "", "float32, float16, int64"},
                {"[$m, $n], [$m, $k], [$m, 1]", "axis: -1", "float64, int32"}},
});

const kp::Implementation concat_reference({
    .operation = "concat",
    .name = "reference",
    .summary = "one input after another",
    .flags = kp::repeatable,
    .launch =
        [](const kp::Call& call) {
          const Concatenation joined(call);
          copy_block(joined, call, {0, joined.rows}, {0, joined.width()});
        },
});

const kp::Implementation concat_on_cpu({
    .operation = "concat",
    .name = "cpu",
    .summary = "threads take blocks of the result",
    .priority = 10,
    .flags = kp::repeatable | kp::concurrent | kp::unaligned,
    .prepare = [](const kp::Problem& problem) -> kp::Launcher {
      return
          [joined = Concatenation(problem)](const kp::Call& call) { copy_in_blocks(joined, call); };
    },
});

const kp::Partitioner concat_partitioner("concat", [](const kp::Problem& problem,
                                                      const kp::Large&) {
  if (checked_axis(problem.integer("axis"), problem.input(0).rank(), "axis") == 0)
    throw kp::Refusal("it joins along the first axis");
  return kp::by_rows(problem);
});

}  // namespace

Concatenation::Concatenation(const kp::Problem& problem) : result(problem.input(0)) {
  const Shape first = result.shape;
  const auto label = [&](std::size_t i) {
    return problem.input_name(i) + " " + kp::to_string(problem.input(i).shape);
  };
  if (first.empty()) {
    throw kp::Refusal(problem.input_name(0) +
                      " is a scalar, which has no axis to join along; reshape it to [1] first");
  }
  const std::size_t axis = checked_axis(problem.integer("axis"), first.size(), "axis");
  rows = kp::element_count({first.begin(), first.begin() + axis});
  const Int64 inner = kp::element_count({first.begin() + axis + 1, first.end()});
  result.shape[axis] = 0;
  for (std::size_t i = 0; i < problem.input_count(); ++i) {
    kp::TensorType input = problem.input(i);
    const Int64 extent =
        input.shape.size() == first.size() ? std::exchange(input.shape[axis], first[axis]) : 0;
    if (input.shape != first) {
      throw kp::Refusal(label(i) + " does not fit " + label(0) +
                        ": the shapes must be equal but for axis " + std::to_string(axis));
    }
    result.dtype = promoted(result.dtype, input.dtype);
    result.shape[axis] += extent;
    check_shape(result.shape, "");
    starts.push_back(starts.back() + extent * inner);
  }
}

}  // namespace expr
