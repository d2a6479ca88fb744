// Lays a plugin's C++ declarations out as the C structs that the host reads.
#pragma once

#include <cstring>
#include <kernelpipe/detail/callbacks.hpp>
#include <memory>

namespace kp::detail {

class KP_LOCAL Export {
public:
  Export(const char* name, const char* version) {
    const auto& operations = declared<OperationSpec>();
    auto& implementations = declared<ImplementationSpec>();
    for (ImplementationSpec& implementation : implementations) inherit_parameters(implementation);
    plugin_ = {sizeof(kp_plugin),
               KP_ABI_MAJOR,
               KP_ABI_MINOR,
               name,
               version,
               operations.size(),
               list<kp_operation>(operations),
               implementations.size(),
               list<kp_implementation>(implementations),
               get_extension};
  }

  const kp_plugin* plugin() const { return &plugin_; }

private:
  static const void* get_extension(const char* id) {
    for (const ExtensionSpec& extension : declared<ExtensionSpec>()) {
      if (std::strcmp(extension.id, id) == 0) return extension.table;
    }
    return nullptr;
  }

  // An implementation built together with its operation cannot fall behind it.
  static void inherit_parameters(ImplementationSpec& implementation) {
    if (!implementation.parameters.empty() || implementation.operation == nullptr) return;
    for (const OperationSpec& operation : declared<OperationSpec>()) {
      if (operation.name == nullptr || std::strcmp(operation.name, implementation.operation) != 0) {
        continue;
      }
      for (const Parameter& parameter : operation.parameters) {
        implementation.parameters.push_back(parameter.name);
      }
    }
  }

  template <class T>
  T* keep(T value) {
    auto owner = std::make_shared<T>(std::move(value));
    kept_.push_back(owner);
    return owner.get();
  }

  template <class Raw, class Spec>
  const Raw* const* list(const std::vector<Spec>& specs) {
    auto* pointers = keep(std::vector<const Raw*>{});
    for (const Spec& spec : specs) pointers->push_back(keep(convert(spec)));
    return pointers->data();
  }

  static kp_parameter convert(const Parameter& spec) {
    return {sizeof(kp_parameter),  spec.name,          static_cast<std::int32_t>(spec.type),
            spec.required ? 1 : 0, spec.default_value, spec.help,
            spec.choices.size(),   spec.choices.data()};
  }

  static kp_sample convert(const Sample& spec) {
    return {sizeof(kp_sample), spec.shapes, spec.parameters, spec.dtypes};
  }

  kp_operation convert(const OperationSpec& spec) {
    return {sizeof(kp_operation),
            &spec,
            spec.name,
            spec.summary,
            spec.inputs.size(),
            spec.inputs.data(),
            spec.min_inputs.value_or(spec.inputs.size()),
            spec.max_inputs.value_or(spec.inputs.size()),
            spec.outputs,
            spec.parameters.size(),
            list<kp_parameter>(spec.parameters),
            spec.samples.size(),
            list<kp_sample>(spec.samples),
            spec.infer ? callback<kp_infer_args, OperationSpec, infer> : nullptr,
            spec.cost ? callback<kp_cost_args, OperationSpec, cost> : nullptr,
            spec.tolerance ? callback<kp_tolerance_args, OperationSpec, tolerance> : nullptr,
            spec.spot_check ? callback<kp_spot_check_args, OperationSpec, spot_check> : nullptr};
  }

  static kp_implementation convert(const ImplementationSpec& spec) {
    return {sizeof(kp_implementation),
            &spec,
            spec.operation,
            spec.name,
            spec.summary,
            static_cast<std::int32_t>(spec.device),
            spec.flags,
            spec.parameters.size(),
            spec.parameters.data(),
            spec.configs.size(),
            spec.configs.data(),
            callback<kp_supports_args, ImplementationSpec, supports>,
            callback<kp_workspace_args, ImplementationSpec, workspace>,
            callback<kp_prepare_args, ImplementationSpec, prepare>,
            spec.prepare || spec.launch ? launch : nullptr,
            release};
  }

  std::vector<std::shared_ptr<void>> kept_;
  kp_plugin plugin_{};
};

KP_LOCAL inline const kp_plugin* export_plugin(const kp_host* loader, const char* name,
                                               const char* version) noexcept {
  try {
    host() = loader;
    static const Export exported(name, version);
    return exported.plugin();
  } catch (...) {
    return nullptr;
  }
}

}  // namespace kp::detail
