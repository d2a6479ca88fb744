// Threads sum chunks of a fixed size, so the result does not depend on how many there are.
#include <algorithm>
#include <array>
#include <numeric>

#include "dot.hpp"

namespace dot {
namespace {

constexpr kp::Int64 chunk_length = 1 << 16;

// Independent running sums let the compiler vectorise without reordering any one of them.
template <class T>
kp::Wide<T> sum_chunk(const T* a, const T* b, kp::Int64 n) {
  constexpr int lanes = 16;
  std::array<kp::Wide<T>, lanes> sums{};
  kp::Int64 i = 0;
  for (; i + lanes <= n; i += lanes) {
#pragma omp simd
    for (int lane = 0; lane < lanes; ++lane) sums[lane] += product(a[i + lane], b[i + lane]);
  }
  for (; i < n; ++i) sums[0] += product(a[i], b[i]);
  return std::accumulate(sums.begin(), sums.end(), kp::Wide<T>{});
}

void launch(const kp::Call& call) {
  kp::visit(call.input(0).dtype, [&]<class T>(T) {
    const kp::Int64 n = length(call);
    const kp::Int64 chunks = kp::ceil_div(n, chunk_length);
    auto* partials = call.workspace<kp::Wide<T>>();
#pragma omp parallel for if (chunks > 1)
    for (kp::Int64 chunk = 0; chunk < chunks; ++chunk) {
      const kp::Int64 start = chunk * chunk_length;
      partials[chunk] = sum_chunk(call.in<T>(0) + start, call.in<T>(1) + start,
                                  std::min(chunk_length, n - start));
    }
    *call.out<Result<T>>() =
        static_cast<Result<T>>(std::accumulate(partials, partials + chunks, kp::Wide<T>{}));
  });
}

std::size_t workspace(const kp::Problem& problem) {
  return kp::ceil_div(length(problem), chunk_length) * sizeof(double);
}

const kp::Implementation cpu({
    .operation = "dot",
    .name = "cpu",
    .summary = "threaded and vectorised",
    .priority = 10,
    .flags = kp::repeatable | kp::concurrent | kp::unaligned,
    .workspace = workspace,
    .launch = launch,
});

}  // namespace
}  // namespace dot
