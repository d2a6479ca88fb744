// A Python function as a plugin of one implementation.
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <span>

#include "calls.hpp"

namespace native {
namespace {

using Tensors = std::span<const DLTensor* const>;

/// `adapter` is an Adapter of _implementations.py.
struct FunctionPlugin {
  nb::object adapter;
  std::string text(const char* field) const { return nb::cast<std::string>(adapter.attr(field)); }

  std::string operation = text("operation");
  std::string name = text("name");
  std::string plugin_name = text("plugin_name");
  std::string version = text("fingerprint");
  std::string summary = text("summary");
  std::string library = text("library_name");
  std::vector<std::string> parameters =
      nb::cast<std::vector<std::string>>(adapter.attr("parameters"));
  std::vector<const char*> parameter_list{};
  kp_implementation implementation{};
  const kp_implementation* implementation_list = &implementation;
  kp_plugin plugin{};
};

template <class Library>
nb::object borrow_as(const DLTensor& tensor, DLDevice device) {
  const std::vector<std::size_t> shape(tensor.shape, tensor.shape + tensor.ndim);
  const nb::dlpack::dtype dtype{tensor.dtype.code, tensor.dtype.bits, 1};
  return nb::ndarray<Library>(tensor.data, shape.size(), shape.data(), {}, nullptr, dtype,
                              device.device_type, device.device_id)
      .cast(nb::rv_policy::reference);
}

nb::list borrow_all(Tensors tensors, const std::string& library, DLDevice device) {
  const auto borrow = library == "torch"  ? borrow_as<nb::pytorch>
                      : library == "cupy" ? borrow_as<nb::cupy>
                                          : borrow_as<nb::numpy>;
  nb::list arrays;
  for (const DLTensor* tensor : tensors) arrays.append(borrow(*tensor, device));
  return arrays;
}

nb::list types_of(Tensors tensors) {
  nb::list types;
  for (const DLTensor* tensor : tensors) {
    const std::vector shape(tensor->shape, tensor->shape + tensor->ndim);
    types.append(nb::make_tuple(nb::make_tuple(tensor->dtype.code, tensor->dtype.bits), shape));
  }
  return types;
}

nb::object to_python(const kp_value& value) {
  switch (value.type) {
    case KP_PARAMETER_BOOLEAN: return nb::bool_(value.integer != 0);
    case KP_PARAMETER_INTEGER: return nb::int_(value.integer);
    case KP_PARAMETER_NUMBER:  // a whole one can then scale integers
      return static_cast<double>(value.integer) == value.number ? nb::cast(value.integer)
                                                                : nb::cast(value.number);
    case KP_PARAMETER_INTEGERS:
      return nb::tuple(borrow_as<nb::numpy>(*value.array, {kDLCPU, 0}).attr("tolist")());
    case KP_PARAMETER_ARRAY: return borrow_as<nb::numpy>(*value.array, {kDLCPU, 0}).attr("copy")();
    default: return decode(value.text);
  }
}

nb::dict parameters_of(const kp_problem& problem) {
  nb::dict values;
  for (const kp_value* value : std::span(problem.parameters, problem.parameter_count))
    values[value->name] = to_python(*value);
  return values;
}

/// `body` gives the reason for a refusal, or nothing.
template <class Args, class Body>
kp_status in_python(Args* args, const Body& body) noexcept {
  const nb::gil_scoped_acquire locked;
  const auto say = [&](std::string_view text) {
    text.copy(args->message->text, sizeof args->message->text - 1);
  };
  const auto& function = *static_cast<const FunctionPlugin*>(args->context);
  try {
    const std::string refusal = body(function, *args->problem);
    say(refusal);
    return refusal.empty() ? KP_OK : KP_REFUSED;
  } catch (const nb::python_error& error) {
    // A second Ctrl-C may cut even this short.
    const auto text =
        nb::steal(PyObject_CallMethod(function.adapter.ptr(), "explain", "O", error.value().ptr()));
    PyErr_Clear();
    say(text.is_valid() ? nb::str(text).c_str() : error.what());
    if (error.matches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();  // for the caller to raise
  } catch (const std::exception& error) {
    say(error.what());
  }
  return KP_FAILED;
}

kp_status supports(kp_supports_args* args) noexcept {
  return in_python(args, [](const FunctionPlugin& function, const kp_problem& problem) {
    return nb::cast<std::string>(
        function.adapter.attr("refusal")(types_of({problem.inputs, problem.input_count}),
                                         types_of({problem.outputs, problem.output_count})));
  });
}

kp_status launch(kp_launch_args* args) noexcept {
  return in_python(args, [&](const FunctionPlugin& function, const kp_problem& problem) {
    const DLDevice device = problem.outputs[0]->device;
    function.adapter.attr("launch")(
        borrow_all({problem.inputs, problem.input_count}, function.library, device),
        borrow_all({problem.outputs, problem.output_count}, function.library, device),
        parameters_of(problem), reinterpret_cast<std::uintptr_t>(args->stream));
    return std::string();
  });
}

void add_function(const nb::object& adapter, bool is_for_gpu) {
  auto& made = *new FunctionPlugin{adapter};  // a plugin lives as long as the process
  for (const std::string& parameter : made.parameters)
    made.parameter_list.push_back(parameter.c_str());
  made.implementation = {sizeof(kp_implementation),
                         &made,
                         made.operation.c_str(),
                         made.name.c_str(),
                         made.summary.c_str(),
                         is_for_gpu ? KP_DEVICE_CUDA : KP_DEVICE_CPU,
                         KP_FLAG_CONCURRENT | KP_FLAG_UNALIGNED | KP_FLAG_ON_REQUEST,
                         made.parameter_list.size(),
                         made.parameter_list.data(),
                         0,
                         nullptr,
                         supports,
                         nullptr,
                         nullptr,
                         launch,
                         nullptr};
  made.plugin = {sizeof(kp_plugin),
                 KP_ABI_MAJOR,
                 KP_ABI_MINOR,
                 made.plugin_name.c_str(),
                 made.version.c_str(),
                 0,
                 nullptr,
                 1,
                 &made.implementation_list,
                 nullptr};
  kp_context* const plugins = context();
  Call::make([&](const kp_listener*) { return kp_context_add_plugin(plugins, &made.plugin); });
}

}  // namespace

void bind_functions(nb::module_& module) { module.def("add_function", add_function); }

}  // namespace native
