#include "dot.hpp"

namespace dot {
namespace {

void launch(const kp::Call& call) {
  kp::visit(call.input(0).dtype, [&]<class T>(T) {
    using Sum = std::conditional_t<kp::is_integer<T>, kp::Wide<T>, long double>;
    const T* a = call.in<T>(0);
    const T* b = call.in<T>(1);
    Sum sum = 0;
    for (kp::Int64 i = 0, n = length(call); i < n; ++i) {
      sum += kp::cast<Sum>(a[i]) * kp::cast<Sum>(b[i]);
    }
    *call.out<Result<T>>() = static_cast<Result<T>>(sum);
  });
}

const kp::Implementation reference({
    .operation = "dot",
    .name = "reference",
    .summary = "one loop in extended precision",
    .flags = kp::repeatable,
    .launch = launch,
});

}  // namespace
}  // namespace dot
