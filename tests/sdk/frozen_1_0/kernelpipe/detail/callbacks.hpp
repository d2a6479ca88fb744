// The C callbacks behind a C++ declaration. Exceptions stop here.
#pragma once

#include <algorithm>
#include <cstdio>
#include <kernelpipe/declare.hpp>

namespace kp::detail {

/// Runs `body` and reports what it throws through `message`.
template <class Body>
kp_status guarded(kp_message& message, Body&& body) noexcept {
  const auto fail = [&](kp_status status, const char* text) {
    std::snprintf(message.text, sizeof message.text, "%s", text);
    return status;
  };
  try {
    body();
    return KP_OK;
  } catch (const Refusal& refusal) {
    std::snprintf(message.parameter, sizeof message.parameter, "%s", refusal.parameter().c_str());
    return fail(KP_REFUSED, refusal.what());
  } catch (const std::exception& error) {
    return fail(KP_FAILED, error.what());
  } catch (...) {
    return fail(KP_FAILED, "the plugin threw something that is not a std::exception");
  }
}

template <class Args, class Spec, void (*body)(const Spec&, const Problem&, Args&)>
kp_status callback(Args* args) noexcept {
  return guarded(*args->message, [&] {
    body(*static_cast<const Spec*>(args->context), Problem(*args->problem), *args);
  });
}

inline void infer(const OperationSpec& spec, const Problem& problem, kp_infer_args& args) {
  const std::vector<TensorType> types = spec.infer(problem);
  if (types.size() != spec.outputs) throw std::logic_error("infer miscounted the outputs");
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (types[i].rank() > KP_MAX_RANK) throw Refusal("the result would have more than 8 axes");
    args.outputs[i]->dtype = to_dlpack(types[i].dtype);
    args.outputs[i]->rank = types[i].rank();
    std::copy(types[i].shape.begin(), types[i].shape.end(), args.outputs[i]->shape);
  }
}

inline void cost(const OperationSpec& spec, const Problem& problem, kp_cost_args& args) {
  const Cost result = spec.cost(problem);
  args.bytes = result.bytes;
  args.flops = result.flops;
}

inline void tolerance(const OperationSpec& spec, const Problem& problem, kp_tolerance_args& args) {
  args.tolerance = spec.tolerance(problem);
}

inline void spot_check(const OperationSpec& spec, const Problem& problem,
                       kp_spot_check_args& args) {
  Spots spots(args);
  spec.spot_check(problem, spots);
}

inline void supports(const ImplementationSpec& spec, const Problem& problem,
                     kp_supports_args& args) {
  const Support support = spec.supports ? spec.supports(problem) : Support{spec.priority};
  args.priority = support.priority;
  args.in_place_inputs = support.in_place_inputs;
  args.tensor_core_cost = support.tensor_core_cost;
}

inline void workspace(const ImplementationSpec& spec, const Problem& problem,
                      kp_workspace_args& args) {
  args.bytes = spec.workspace ? spec.workspace(problem) : 0;
}

inline void prepare(const ImplementationSpec& spec, const Problem& problem, kp_prepare_args& args) {
  args.state = new Launcher(spec.prepare ? spec.prepare(problem) : Launcher(spec.launch));
}

inline kp_status launch(kp_launch_args* args) noexcept {
  return guarded(*args->message,
                 [&] { (*static_cast<const Launcher*>(args->state))(Call(*args)); });
}

inline void release(kp_release_args* args) noexcept { delete static_cast<Launcher*>(args->state); }

}  // namespace kp::detail
