// Lets an operation take part in fusion. A `const kp::Fusable` at namespace scope, in the plugin
// that declares the operation, says what one of its steps computes:
//
//   const kp::Fusable fusable("saxpy", [](const kp::Problem& problem) -> kp::Description {
//     return {.expression = kp::literal(problem.number("a")) + " * x + y", .names = {"x", "y"}};
//   });
#pragma once

#include <kernelpipe/fusion_abi.h>

#include <charconv>
#include <kernelpipe/detail/callbacks.hpp>

namespace kp {

enum class Reduction : std::uint8_t {
  none = KP_REDUCTION_NONE,
  sum = KP_REDUCTION_SUM,
  mean = KP_REDUCTION_MEAN,
  min = KP_REDUCTION_MIN,
  max = KP_REDUCTION_MAX,
  argmin = KP_REDUCTION_ARGMIN,
  argmax = KP_REDUCTION_ARGMAX,
};

/// The values of Description::boundary, in the order of KP_BOUNDARY_*.
inline constexpr std::array<std::string_view, 5> boundary_names{"constant", "nearest", "wrap",
                                                                "reflect", "mirror"};

/// A step in the language of `map` and `reduce`. The result is converted to the output's dtype.
struct Description {
  std::string expression{};
  std::vector<std::string> names{};   ///< what the expression calls the step's inputs, in order
  std::string boundary = "constant";  ///< of `shift` and `at`
  double cval = 0;
  Reduction reduction = Reduction::none;
  std::uint32_t reduced_axes = ~0U;  ///< a bit an axis
  std::optional<DType> widen_to{};   ///< floats, or integers, are computed in at least this
};

/// A float as an expression spells it, exactly.
inline std::string literal(double value) {
  if (std::isnan(value)) return "(0.0 / 0.0)";
  if (std::isinf(value)) return value > 0 ? "(1.0 / 0.0)" : "(-1.0 / 0.0)";
  std::array<char, 32> digits{};
  std::to_chars(digits.data(), &digits.back(), value, std::chars_format::scientific);
  return std::string("(").append(digits.data()).append(")");
}

namespace detail {

struct FusableSpec {
  std::string_view operation;
  Description (*describe)(const Problem&);
};

KP_LOCAL inline const kp_description* lay_out(Description description) {
  static Description kept;
  static std::vector<const char*> names;
  static kp_description raw;
  kept = std::move(description);
  names.resize(kept.names.size());
  std::ranges::transform(kept.names, names.begin(), &std::string::c_str);
  const auto* boundary = std::ranges::find(boundary_names, kept.boundary);
  if (boundary == boundary_names.end()) throw std::logic_error("no boundary " + kept.boundary);
  raw = {sizeof(kp_description),
         kept.expression.c_str(),
         names.size(),
         names.data(),
         static_cast<std::int32_t>(boundary - boundary_names.begin()),
         kept.cval,
         static_cast<std::int32_t>(kept.reduction),
         kept.reduced_axes,
         kept.widen_to ? to_dlpack(*kept.widen_to) : DLDataType{}};
  return &raw;
}

KP_LOCAL inline kp_status describe(kp_describe_args* args) noexcept {
  return guarded(*args->message, [&] {
    const auto& specs = declared<FusableSpec>();
    const auto spec = std::ranges::find(specs, args->operation, &FusableSpec::operation);
    if (spec == specs.end()) throw Refusal("it does not describe itself");
    args->description = lay_out(spec->describe(Problem(*args->problem)));
  });
}

}  // namespace detail

struct KP_LOCAL Fusable {
  /// `describe` throws a Refusal for a step that it cannot put as one expression.
  Fusable(const char* operation, Description (*describe)(const Problem&)) noexcept {
    static const kp_describe_extension table{sizeof(kp_describe_extension), detail::describe};
    static const Extension extension({KP_EXTENSION_DESCRIBE, &table});
    detail::declared<detail::FusableSpec>().push_back({operation, describe});
  }
};

}  // namespace kp
