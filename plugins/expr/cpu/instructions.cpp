#include "instructions.hpp"

#include <algorithm>
#include <bit>

#include "../language/apply.hpp"

namespace expr::cpu {
namespace {

template <class T>
const T* argument(const Node& node, const Block& block, std::size_t i) {
  return static_cast<const T*>(
      block.values[node.arguments[std::min(i, node.arguments.size() - 1)]]);
}

template <class T, class Function>
[[gnu::always_inline]] inline const void* apply_each(const Node& node, const Block& block,
                                                     void* scratch) {
  const T* a = argument<T>(node, block, 0);
  const T* b = argument<T>(node, block, 1);
  const T* c = argument<T>(node, block, 2);
  const Int64 count = block.count;
#pragma omp simd
  for (Int64 i = 0; i < count; ++i) static_cast<T*>(scratch)[i] = Function{}(a[i], b[i], c[i]);
  return scratch;
}

// The same loop twice, chosen at run time, so that one binary runs on every processor.
template <class T, class Function>
const void* apply_portably(const Node& node, const Block& block, void* scratch) {
  return apply_each<T, Function>(node, block, scratch);
}

#ifdef __x86_64__
template <class T, class Function>
[[gnu::target("avx2")]] const void* apply_avx2(const Node& node, const Block& block,
                                               void* scratch) {
  return apply_each<T, Function>(node, block, scratch);
}
#endif

// An integer division by a power of two is a shift or a mask.
template <class T, Op op>
const void* divide_by_bits(const Node& node, const Block& block, void* scratch) {
  const T* a = argument<T>(node, block, 0);
  const T divisor = *argument<T>(node, block, 1);
  const int bits = std::countr_zero(static_cast<kp::Compute<T>>(divisor));
  const Int64 count = block.count;
#pragma omp simd
  for (Int64 i = 0; i < count; ++i) {
    static_cast<T*>(scratch)[i] = op == Op::modulo ? a[i] & (divisor - 1) : a[i] >> bits;
  }
  return scratch;
}

template <class T, T (*draw)(Int64, Int64)>
const void* draw_each(const Node& node, const Block& block, void* scratch) {
  const auto* seeds = argument<Int64>(node, block, 0);
  std::transform(seeds, seeds + block.count, argument<Int64>(node, block, 1),
                 static_cast<T*>(scratch), draw);
  return scratch;
}

template <class To, class From>
const void* convert_each(const Node& node, const Block& block, void* scratch) {
  const From* from = argument<From>(node, block, 0);
  const Int64 count = block.count;
#pragma omp simd
  for (Int64 i = 0; i < count; ++i) static_cast<To*>(scratch)[i] = convert<To>(from[i]);
  return scratch;
}

template <class T>
const void* fill(const Node& node, const Block& block, void* scratch) {
  std::fill_n(static_cast<T*>(scratch), block.count, kp::cast<T>(node.number()));
  return scratch;
}

const void* fold_each(const Node& node, const Block& block, void* scratch) {
  const auto* indices = argument<Int64>(node, block, 0);
  std::transform(indices, indices + block.count, static_cast<Int64*>(scratch), [&](Int64 index) {
    return index >= 0 && index < node.bits ? index : fold(node.access.boundary, index, node.bits);
  });
  return scratch;
}

template <class T>
const void* gather(const Node& node, const Block& block, void* scratch) {
  const auto* data = static_cast<const T*>(block.problem->inputs[node.input]->data);
  const auto* indices = argument<Int64>(node, block, 0);
  for (Int64 i = 0; i < block.count; ++i) static_cast<T*>(scratch)[i] = data[indices[i]];
  return scratch;
}

// Calls `use(coordinates, done, count)` for each stretch of the block along the last axis.
template <class Use>
void for_each_row(const Block& block, Use use) {
  const Shape& domain = block.program->domain;
  const std::size_t last = domain.size() - 1;
  Coordinates at = block.first;
  for (Int64 done = 0; done < block.count;) {
    const Int64 count = std::min(block.count - done, domain[last] - at[last]);
    use(at, done, count);
    done += count;
    at[last] += count;
    for (std::size_t axis = last; axis > 0 && at[axis] == domain[axis]; --axis) {
      at[axis] = 0;
      ++at[axis - 1];
    }
  }
}

const void* coordinates(const Node& node, const Block& block, void* scratch) {
  const Int64 step = node.axis + 1 == block.program->domain.size() ? 1 : 0;
  for_each_row(block, [&](const Coordinates& at, Int64 done, Int64 count) {
    Int64* to = static_cast<Int64*>(scratch) + done;
    const Int64 first = at[node.axis];
#pragma omp simd
    for (Int64 i = 0; i < count; ++i) to[i] = first + i * step;
  });
  return scratch;
}

// Where the row's cell 0 lies in the input; none if the row is beyond a constant boundary.
std::optional<Int64> row_start(const Access& access, const Shape& domain, const Coordinates& at) {
  Int64 start = access.start;
  for (std::size_t axis = 0; axis + 1 < domain.size(); ++axis) {
    Int64 index = at[axis] + access.offsets[axis];
    if (index < 0 || index >= domain[axis]) {
      if (access.boundary == Boundary::constant) return std::nullopt;
      index = fold(access.boundary, index, domain[axis]);
    }
    start += index * access.strides[axis];
  }
  return start;
}

template <class T>
const void* load(const Node& node, const Block& block, void* scratch) {
  const Access& access = node.access;
  const Shape& domain = block.program->domain;
  const auto* data = static_cast<const T*>(block.problem->inputs[node.input]->data);
  const T outside = kp::cast<T>(node.number());
  const Int64 extent = domain.back();
  const Int64 stride = access.strides.back();
  const void* result = scratch;
  for_each_row(block, [&](const Coordinates& at, Int64 done, Int64 count) {
    T* to = static_cast<T*>(scratch) + done;
    const auto start = row_start(access, domain, at);
    if (!start) return void(std::fill_n(to, count, outside));

    // The elements in [begin, end) lie inside the row.
    const Int64 first = at[domain.size() - 1] + access.offsets.back();
    const Int64 begin = std::clamp<Int64>(-first, 0, count);
    const Int64 end = std::clamp(extent - first, begin, count);
    const T* row = data + *start;
    if (stride == 1 && end - begin == block.count) return void(result = row + first);
    if (stride == 1 && end - begin >= 16) {
      std::copy_n(row + (first + begin), end - begin, to + begin);
    } else if (stride == 0) {
      const T one = *row;
#pragma omp simd
      for (Int64 i = begin; i < end; ++i) to[i] = one;
    } else {
      for (Int64 i = begin; i < end; ++i) to[i] = row[(first + i) * stride];
    }
    for (Int64 i = begin > 0 ? 0 : end; i < count; i = i + 1 == begin ? end : i + 1) {
      to[i] = access.boundary == Boundary::constant
                  ? outside
                  : row[fold(access.boundary, first + i, extent) * stride];
    }
  });
  return result;
}

}  // namespace

Instruction instruction_for(const Program& program, const Node& node) {
  if (node.kind == Kind::coordinate) return coordinates;
  if (node.kind == Kind::fold) return fold_each;
  if (node.kind == Kind::random) {
    return visit_arithmetic(node.dtype, [&]<class T>(T) -> Instruction {
      return node.op == Op::uniform ? draw_each<T, draw_uniform<T>> : draw_each<T, draw_normal<T>>;
    });
  }
  if (node.kind == Kind::apply) {
    return visit_arithmetic(node.dtype, [&]<class T>(T) -> Instruction {
      if constexpr (kp::is_integer<T>) {
        const bool by_bits = additions_for(program, node) == 1;
        if (by_bits && node.op == Op::modulo) return divide_by_bits<T, Op::modulo>;
        if (by_bits && node.op == Op::floor_divide) return divide_by_bits<T, Op::floor_divide>;
      }
      return with_operator<T>(node.op, []<class Function>(Function) -> Instruction {
#ifdef __x86_64__
        if (__builtin_cpu_supports("avx2")) return apply_avx2<T, Function>;
#endif
        return apply_portably<T, Function>;
      });
    });
  }
  return kp::visit(node.dtype, [&]<class T>(T) -> Instruction {
    if (node.kind == Kind::constant) return fill<T>;
    if (node.kind == Kind::load) return load<T>;
    if (node.kind == Kind::gather) return gather<T>;
    return kp::visit(program.nodes[node.arguments[0]].dtype,
                     []<class From>(From) -> Instruction { return convert_each<T, From>; });
  });
}

void repeat(DType dtype, const void* value, Int64 count, void* to) {
  kp::visit(dtype, [&]<class T>(T) {
    const T one = *static_cast<const T*>(value);
#pragma omp simd
    for (Int64 i = 0; i < count; ++i) static_cast<T*>(to)[i] = one;
  });
}

}  // namespace expr::cpu
