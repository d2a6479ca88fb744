#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>

#include "base/text.hpp"
#include "pipeline/pipeline.hpp"
#include "registry/arguments.hpp"
#include "registry/load.hpp"

// The size that a struct had at ABI 1.0, where `field` was its last.
#define SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(void*))

namespace kp::host {
namespace {

constexpr std::size_t longest_list = 4096;

void require(bool holds, const std::string& reason) {
  if (!holds) throw std::runtime_error(reason);
}

template <class T>
std::span<const T* const> list_of(const T* const* items, std::size_t count, const char* what) {
  require(count <= longest_list && (count == 0 || items != nullptr) &&
              std::count(items, items + count, nullptr) == 0,
          fmt::format("its list of {} is malformed", what));
  return {items, count};
}

template <class T>
std::string name_of(const T& declaration, std::size_t least_size, const char* what) {
  require(declaration.struct_size >= least_size,
          fmt::format("{}'s struct_size is too small", what));
  std::string name = text_or_empty(declaration.name);
  std::string plain = name;
  std::ranges::replace(plain, '-', '_');
  require(is_name(plain), fmt::format("{} has the invalid name {}", what, in_quotes(name)));
  return name;
}

void vet_operation(const kp_operation& operation) {
  const std::string name =
      name_of(operation, SIZE_THROUGH(kp_operation, spot_check), "an operation");
  require(operation.infer != nullptr, name + " has no infer");
  require(operation.output_count >= 1 && operation.output_count <= any_number &&
              operation.min_inputs <= operation.max_inputs && operation.max_inputs <= any_number,
          name + " must have 1 to 64 outputs and at most 64 inputs");
  list_of(operation.input_names, operation.input_name_count, "input names");
  for (const kp_sample* sample : list_of(operation.samples, operation.sample_count, "samples")) {
    require(sample->struct_size >= SIZE_THROUGH(kp_sample, dtypes), name + " has a bad sample");
  }
  std::set<std::string> seen;
  for (const kp_parameter* parameter :
       list_of(operation.parameters, operation.parameter_count, "parameters")) {
    const std::string key = name_of(*parameter, SIZE_THROUGH(kp_parameter, choices), "a parameter");
    const std::string what = fmt::format("parameter {} of {}", in_quotes(key), name);
    require(std::ranges::count(host_step_keys(), key) == 0 && !key.starts_with("x-"),
            what + " is a key that belongs to the host");
    require(seen.insert(key).second, what + " is declared twice");
    require(parameter->type >= 0 && parameter->type <= KP_PARAMETER_EXPRESSION,
            what + " has an unknown type");
    list_of(parameter->choices, parameter->choice_count, "choices");
    try {
      default_argument(*parameter);
    } catch (const Error& error) {
      require(false, fmt::format("{} has a bad default: {}", what, error.what()));
    }
  }
}

void vet_implementation(const kp_implementation& implementation) {
  const std::string name =
      name_of(implementation, SIZE_THROUGH(kp_implementation, release), "an implementation");
  require(lowercase(name) != "auto", "an implementation cannot be called auto");
  require(implementation.operation != nullptr, name + " names no operation");
  require(implementation.launch != nullptr, name + " has no launch");
  require(implementation.device_kind >= 0 && implementation.device_kind <= KP_DEVICE_EMULATOR,
          name + " is for an unknown kind of device");
  list_of(implementation.parameters, implementation.parameter_count, "parameters");
  list_of(implementation.configs, implementation.config_count, "configurations");
}

}  // namespace

void vet_declarations(const kp_plugin& plugin) {
  require(
      plugin.abi_major == KP_ABI_MAJOR && plugin.abi_minor <= KP_ABI_MINOR,
      fmt::format("it needs plugin ABI {}.{}, and this host has {}.{}; rebuild it with this SDK",
                  plugin.abi_major, plugin.abi_minor, KP_ABI_MAJOR, KP_ABI_MINOR));
  name_of(plugin, SIZE_THROUGH(kp_plugin, get_extension), "the plugin");
  for (const kp_operation* operation :
       list_of(plugin.operations, plugin.operation_count, "operations")) {
    vet_operation(*operation);
  }
  for (const kp_implementation* implementation :
       list_of(plugin.implementations, plugin.implementation_count, "implementations")) {
    vet_implementation(*implementation);
  }
}

}  // namespace kp::host
