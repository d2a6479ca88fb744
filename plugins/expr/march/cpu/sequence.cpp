#include "sequence.hpp"

#include <cstring>

#include "../../language/apply.hpp"

namespace expr::march::cpu {
namespace {

// Makes `count` Words, from byte `at` of each operand.
template <class Word, int count>
[[gnu::always_inline]] inline void run_once(const Sequence& sequence, const void* const* values,
                                            void* result, std::size_t at) {
  Word total[count];
  const auto take = [&](Operand operand, auto combine) __attribute__((always_inline)) {
    const std::byte* const from =
        static_cast<const std::byte*>(values[operand.id]) + (operand.is_uniform ? 0 : at);
#pragma GCC unroll 8
    for (int i = 0; i < count; ++i) {
      Word word;
      std::memcpy(&word, from + i * sizeof word, sizeof word);
      combine(total[i], word);
    }
  };
  take(sequence.first, [](Word& a, const Word& b) { a = b; });
  for (const Link& link : sequence.links) {
    switch (link.op) {
      case Link::Op::add: take(link.operand, [](Word& a, const Word& b) { a = a + b; }); break;
      case Link::Op::subtract: take(link.operand, [](Word& a, const Word& b) { a = a - b; }); break;
      case Link::Op::subtract_from:
        take(link.operand, [](Word& a, const Word& b) { a = b - a; });
        break;
      case Link::Op::multiply: take(link.operand, [](Word& a, const Word& b) { a = a * b; }); break;
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < count; ++i) {
    const Word word = total[i];
    std::memcpy(static_cast<std::byte*>(result) + at + i * sizeof word, &word, sizeof word);
  }
}

template <class T, std::size_t vector_bytes>
[[gnu::always_inline]] inline void run_all(const Sequence& sequence, const void* const* values,
                                           void* result, Int64 count) {
  using Vector [[gnu::vector_size(vector_bytes)]] = T;
  constexpr int vectors = 8;
  constexpr std::size_t stride = vectors * vector_bytes;
  const std::size_t bytes = count * sizeof(T);
  if (bytes < stride) {
    for (std::size_t at = 0; at < bytes; at += sizeof(T))
      run_once<T, 1>(sequence, values, result, at);
    return;
  }
  // The last stride ends with the row, and so makes some cells again.
  for (std::size_t at = 0; at < bytes; at += stride)
    run_once<Vector, vectors>(sequence, values, result, std::min(at, bytes - stride));
}

template <class T>
void run_portably(const Sequence& sequence, const void* const* values, void* result, Int64 count) {
  run_all<T, 16>(sequence, values, result, count);
}

#ifdef __x86_64__
template <class T>
[[gnu::target("avx2")]] void run_avx2(const Sequence& sequence, const void* const* values,
                                      void* result, Int64 count) {
  run_all<T, 32>(sequence, values, result, count);
}
#endif

}  // namespace

SequenceRunner runner_for(DType dtype) {
  return visit_arithmetic(dtype, []<class T>(T) -> SequenceRunner {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) return run_avx2<kp::Compute<T>>;
#endif
    return run_portably<kp::Compute<T>>;
  });
}

}  // namespace expr::march::cpu
