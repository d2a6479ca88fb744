#include "accuracy.hpp"

namespace matmul {
namespace {

void launch(const kp::Call& call) {
  kp::visit(call.input(0).dtype, [&]<class T>(T) {
    const Operands<T> product = operands_of<T>(call);
    for (Int64 i = 0; i < product.elements(); ++i) product.out[i] = exact_element(product, i);
  });
}

const kp::Implementation reference({
    .operation = "matmul",
    .name = "reference",
    .summary = "one loop an element, in higher precision",
    .flags = kp::repeatable,
    .launch = launch,
});

}  // namespace
}  // namespace matmul
