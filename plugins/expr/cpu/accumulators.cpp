#include "accumulators.hpp"

#include <algorithm>

#include "../language/apply.hpp"

namespace expr::cpu {
namespace {

template <class Total>
struct Running {
  using T = decltype(Total::value);
  static constexpr bool has_place = sizeof(Total) > sizeof(T);

  static void take(Total& total, const void* values, const Int64* places, Int64 i) {
    if constexpr (has_place) {
      total.take(static_cast<const T*>(values)[i], places[i]);
    } else {
      total.take(static_cast<const T*>(values)[i]);
    }
  }

  static void join(Total& total, const Total& other) {
    if constexpr (has_place) {
      total.take(other.value, other.place);
    } else {
      total.take(other.value);
    }
  }

  static void clear(void* totals, Int64 count) {
    std::fill_n(static_cast<Total*>(totals), count, Total{});
  }

  static void take_each(void* totals, const void* values, const Int64* places, Int64 count) {
#pragma omp simd
    for (Int64 i = 0; i < count; ++i) take(static_cast<Total*>(totals)[i], values, places, i);
  }

  static void take_all(void* total, const void* values, const Int64* places, Int64 count) {
    // Independent lanes let the compiler vectorise without reordering any one of them.
    constexpr int lanes = has_place ? 1 : 16;
    Total rest;
    Int64 i = 0;
    if (count >= lanes) {
      std::array<Total, lanes> partial;
      for (; i + lanes <= count; i += lanes) {
#pragma GCC unroll 16
        for (int lane = 0; lane < lanes; ++lane) take(partial[lane], values, places, i + lane);
      }
      for (const Total& lane : partial) join(rest, lane);
    }
    for (; i < count; ++i) take(rest, values, places, i);
    join(*static_cast<Total*>(total), rest);
  }

  static void merge(void* totals, const void* others, Int64 count) {
    for (Int64 i = 0; i < count; ++i)
      join(static_cast<Total*>(totals)[i], static_cast<const Total*>(others)[i]);
  }

  static void read(const void* totals, void* values, Int64 count) {
    const auto* from = static_cast<const Total*>(totals);
    for (Int64 i = 0; i < count; ++i) {
      if constexpr (has_place) {
        static_cast<Int64*>(values)[i] = from[i].place;
      } else {
        static_cast<T*>(values)[i] = from[i].value;
      }
    }
  }

  static Accumulator accumulator() {
    return {sizeof(Total), clear, take_each, take_all, merge, read};
  }
};

}  // namespace

Accumulator accumulator_for(const Program& program, const Node& node) {
  return visit_arithmetic(program.nodes[node.arguments[0]].dtype, [&]<class T>(T) {
    if (node.op == Op::add) return Running<Sum<T>>::accumulator();
    if (node.finds_place()) {
      return node.op == Op::min ? Running<Extreme<T, Int64, false>>::accumulator()
                                : Running<Extreme<T, Int64, true>>::accumulator();
    }
    return node.op == Op::min ? Running<Min<T>>::accumulator() : Running<Max<T>>::accumulator();
  });
}

}  // namespace expr::cpu
