// Lets a step's result be a view of its first input, which costs no time and no memory. A
// `const kp::Aliasing` at namespace scope, in the plugin that declares the operation, returns the
// row-major index at which the result starts:
//
//   const kp::Aliasing aliasing("flatten", [](const kp::Problem&) { return kp::Int64{0}; });
//
// The operation still needs its implementations: the host shares memory only where it can.
#pragma once

#include <kernelpipe/alias_abi.h>

#include <kernelpipe/detail/callbacks.hpp>

namespace kp {
namespace detail {

struct AliasingSpec {
  std::string_view operation;
  Int64 (*first)(const Problem&);
};

KP_LOCAL inline kp_status alias(kp_alias_args* args) noexcept {
  return guarded(*args->message, [&] {
    const auto& specs = declared<AliasingSpec>();
    const auto spec = std::ranges::find(specs, args->operation, &AliasingSpec::operation);
    if (spec == specs.end()) throw Refusal("it makes no views");
    args->first = spec->first(Problem(*args->problem));
  });
}

}  // namespace detail

struct KP_LOCAL Aliasing {
  /// `first` throws a Refusal for a step whose result is not one stretch of the input.
  Aliasing(const char* operation, Int64 (*first)(const Problem&)) noexcept {
    static const kp_alias_extension table{sizeof(kp_alias_extension), detail::alias};
    static const Extension extension({KP_EXTENSION_ALIAS, &table});
    detail::declared<detail::AliasingSpec>().push_back({operation, first});
  }
};

}  // namespace kp
