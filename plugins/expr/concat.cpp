// numpy.concatenate: the operation, its reference and its implementation on the CPU.
#include "concat.hpp"

#include <algorithm>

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

void copy(const kp::Call& call, std::size_t input, Int64 from, Int64 to, Int64 count) {
  const auto& raw = call.raw();
  kp::visit(*kp::from_dlpack(raw.outputs[0]->dtype), [&]<class To>(To) {
    kp::visit(*kp::from_dlpack(raw.inputs[input]->dtype), [&]<class From>(From) {
      const From* source = call.in<From>(input) + from;
      To* target = call.out<To>() + to;
      for (Int64 i = 0; i < count; ++i) promote(source[i], target[i]);
    });
  });
}

// The result's elements from `begin` to `end`.
void copy_stretch(const Concatenation& joined, const kp::Call& call, Int64 begin, Int64 end) {
  Int64 row = begin / joined.width();
  Int64 column = begin % joined.width();
  for (std::size_t input = 0; begin < end;) {
    while (column >= joined.starts[input + 1]) ++input;
    const Int64 first = joined.starts[input], last = joined.starts[input + 1];
    const Int64 count = std::min(end - begin, last - column);
    copy(call, input, row * (last - first) + column - first, begin, count);
    begin += count;
    column += count;
    if (column < joined.width()) continue;
    ++row;
    column = 0;
    input = 0;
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
          for (std::size_t input = 0; input < call.input_count(); ++input) {
            const Int64 first = joined.starts[input], width = joined.starts[input + 1] - first;
            for (Int64 row = 0; row < joined.rows && width > 0; ++row)
              copy(call, input, row * width, row * joined.width() + first, width);
          }
        },
});

const kp::Implementation concat_on_cpu({
    .operation = "concat",
    .name = "cpu",
    .summary = "threads take stretches of the result",
    .priority = 10,
    .flags = kp::repeatable,
    .prepare = [](const kp::Problem& problem) -> kp::Launcher {
      return [joined = Concatenation(problem)](const kp::Call& call) {
        constexpr Int64 stretch = 1 << 15;
        const Int64 size = joined.result.size();
#pragma omp parallel for if (size > stretch) num_threads(call.device().multiprocessors)
        for (Int64 begin = 0; begin < size; begin += stretch)
          copy_stretch(joined, call, begin, std::min(begin + stretch, size));
      };
    },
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
