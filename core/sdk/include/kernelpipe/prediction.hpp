// Shows an implementation's cost model in `check --json`, as `predicted_ms`. Put a
// `const kp::Predictor` at namespace scope, in the plugin that declares the implementation:
//
//   const kp::Predictor predictor("saxpy", "tuned", kp::gpu, [](const kp::Problem& problem) {
//     return 3 * problem.input(0).bytes() / 4e12;  // seconds
//   });
#pragma once

#include <kernelpipe/prediction_abi.h>

#include <kernelpipe/detail/callbacks.hpp>

namespace kp {
namespace detail {

struct PredictorSpec {
  std::string_view operation;
  std::string_view implementation;
  DeviceKind device;
  double (*seconds)(const Problem&);
};

KP_LOCAL inline kp_status predict(kp_predict_args* args) noexcept {
  return guarded(*args->message, [&] {
    const kp_implementation& asked = *args->implementation;
    const auto& specs = declared<PredictorSpec>();
    const auto spec = std::ranges::find_if(specs, [&](const PredictorSpec& any) {
      return any.operation == asked.operation && any.implementation == asked.name &&
             static_cast<int>(any.device) == asked.device_kind;
    });
    if (spec == specs.end()) throw Refusal("it has no cost model");
    args->seconds = spec->seconds(Problem(*args->problem));
  });
}

}  // namespace detail

struct KP_LOCAL Predictor {
  /// `seconds` throws a Refusal for a step that the model does not cover.
  Predictor(const char* operation, const char* implementation, DeviceKind device,
            double (*seconds)(const Problem&)) noexcept {
    static const kp_prediction_extension table{sizeof(kp_prediction_extension), detail::predict};
    static const Extension extension({KP_EXTENSION_PREDICTION, &table});
    detail::declared<detail::PredictorSpec>().push_back(
        {operation, implementation, device, seconds});
  }
};

}  // namespace kp
