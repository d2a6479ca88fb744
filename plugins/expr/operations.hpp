// Operations as programs, and how a back end offers to run all of them.
#pragma once

#include <kernelpipe/declare.hpp>
#include <kernelpipe/prediction.hpp>

#include "language/lower.hpp"

namespace kp {
struct Description;
}

namespace expr {

struct Lowered {
  Program program;
  Shape shape;  ///< of the result
};

/// The kinds of `reduce`, in the order of kp::Reduction after `none`.
inline constexpr std::array reduction_names{"sum", "mean", "min", "max", "argmin", "argmax"};

kp::Description describe_map(const kp::Problem& problem);
/// As describe_reduce, but it takes a step with a `shape` too, which it leaves out.
kp::Description describe_reduction(const kp::Problem& problem);
kp::Description describe_reduce(const kp::Problem& problem);
kp::Description describe_transpose(const kp::Problem& problem);
kp::Description describe_slice(const kp::Problem& problem);

Group group_of_map(const kp::Problem& problem);
Group group_of_reduce(const kp::Problem& problem);

Lowered lower_map(const kp::Problem& problem);
Lowered lower_reduce(const kp::Problem& problem);
Lowered lower_transpose(const kp::Problem& problem);
Lowered lower_reshape(const kp::Problem& problem);
Lowered lower_slice(const kp::Problem& problem);

/// Sets `whole_outer` from the program's step, or from a member of its group that reduces.
Program as_part_of_whole(Program program, const kp::Problem& step);

/// A way to run programs. Only the problem's device and configuration matter to it.
struct Backend {
  kp::ImplementationSpec spec;  ///< without an operation or callbacks
  std::size_t (*workspace)(const Program&, const kp::Problem&) = nullptr;
  kp::Launcher (*prepare)(const Program&, const kp::Problem&) = nullptr;
  /// Roughly how long the program takes.
  double (*seconds)(const Program&, const kp_device&) = nullptr;
};

/// Those that were built into the plugin.
inline std::vector<const Backend*>& backends() {
  static std::vector<const Backend*> list;
  return list;
}

inline const Backend& backend_for(const kp_device& device) {
  for (const Backend* backend : backends()) {
    if (backend->seconds != nullptr && static_cast<int>(backend->spec.device) == device.kind)
      return *backend;
  }
  throw kp::Refusal("no kernels for this device");
}

/// At namespace scope, declares the back end as an implementation of each operation.
template <const Backend& backend>
class Implementations {
public:
  Implementations() noexcept {
    backends().push_back(&backend);
    declare<lower_map>("map");
    declare<lower_reduce>("reduce");
    declare<lower_transpose>("transpose");
    declare<lower_reshape>("reshape");
    declare<lower_slice>("slice");
  }

private:
  template <Lowered (*lower)(const kp::Problem&)>
  static void declare(const char* operation) {
    kp::ImplementationSpec spec = backend.spec;
    spec.operation = operation;
    spec.supports = [](const kp::Problem& problem) {
      return kp::Support{backend.spec.priority, lower(problem).program.overwritable_inputs()};
    };
    spec.workspace = [](const kp::Problem& problem) -> std::size_t {
      if (backend.workspace == nullptr || problem.output().size() == 0) return 0;
      return backend.workspace(as_part_of_whole(lower(problem).program, problem), problem);
    };
    spec.prepare = [](const kp::Problem& problem) -> kp::Launcher {
      if (problem.output().size() == 0) return [](const kp::Call&) {};
      return backend.prepare(as_part_of_whole(lower(problem).program, problem), problem);
    };
    if (backend.seconds != nullptr) {
      const kp::Predictor predictor(
          operation, spec.name, spec.device, [](const kp::Problem& problem) {
            if (problem.output().size() == 0) throw kp::Refusal("an empty step");
            return backend.seconds(lower(problem).program, problem.device());
          });
    }
    const kp::Implementation declared(std::move(spec));
  }
};

}  // namespace expr
