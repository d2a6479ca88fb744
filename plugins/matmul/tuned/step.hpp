// What `tuned` keeps of a step, or of a group that starts with one, from planning to launch.
#pragma once

#include <memory>

#include "product.hpp"
#include "tuned/plan.hpp"

namespace kp {
struct EpilogueSource;
}

namespace matmul {

struct Step {
  struct Input {
    std::size_t position;  ///< among the call's inputs
    Int64 size;
    bool mapped;
  };
  /// alpha or beta, for floats and for integers.
  struct Coefficient {
    double real;
    Int64 whole;

    template <class T>
    kp::Compute<T> of() const {
      return kp::is_integer<T> ? static_cast<kp::Compute<T>>(whole)
                               : static_cast<kp::Compute<T>>(real);
    }
  };

  explicit Step(const kp::Problem& problem);

  Product product;
  kp::DType dtype;
  Precision precision;
  Coefficient alpha;
  Coefficient beta;
  std::vector<Input> inputs{};                           ///< a, b and perhaps c
  std::shared_ptr<const kp::EpilogueSource> epilogue{};  ///< null if the product itself is stored

  bool has_c() const { return inputs.size() > 2; }
  Int64 element_bytes() const { return static_cast<Int64>(kp::size_of(dtype)); }

  template <class T>
  const T* data(const kp::Call& call, std::size_t input) const {
    return input < inputs.size() ? call.in<T>(inputs[input].position) : nullptr;
  }
  template <class T>
  Operands<T> operands(const kp::Call& call) const {
    return {product,       data<T>(call, 0), data<T>(call, 1), data<T>(call, 2),
            call.out<T>(), alpha.of<T>(),    beta.of<T>()};
  }
};

GroupTensors tensors_of(const kp::Call& call);

}  // namespace matmul
