// Pipelines, programs and reports. Arrays arrive as the tuples that _arrays.py describes.
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <memory>

#include "program.hpp"

namespace native {
namespace {

using Extents = std::vector<std::int64_t>;
using Text = std::optional<std::string>;
using DType = std::pair<std::uint8_t, std::uint8_t>;  ///< DLPack's code and bits
using ArrayType = std::tuple<DType, Extents, int>;    ///< with its GPU, or -1

const char* c_string(const Text& text) { return text ? text->c_str() : nullptr; }
DLDevice device_of(int gpu) { return {gpu < 0 ? kDLCPU : kDLCUDA, std::max(gpu, 0)}; }
void* to_pointer(nb::handle address) { return PyLong_AsVoidPtr(address.ptr()); }
nb::tuple to_tuple(const std::int64_t* values, std::size_t count) {
  return nb::tuple(nb::cast(Extents(values, values + count)));
}

std::vector<const char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers(strings.size());
  std::ranges::transform(strings, pointers.begin(), &std::string::c_str);
  return pointers;
}

struct Pipeline {
  Pipeline(const std::string& path, const Text& text, const std::vector<std::string>& params,
           const Text& output_folder) {
    const std::vector<const char*> settings = c_strings(params);
    const kp_pipeline_args args{sizeof args,     path.c_str(),    c_string(text),
                                settings.size(), settings.data(), c_string(output_folder)};
    kp_pipeline* made = nullptr;
    Call::make([&](const kp_listener*) { return kp_pipeline_read(&args, &made); });
    raw.reset(made, kp_pipeline_free);
  }

  std::vector<std::string> output_names() const {
    std::vector<std::string> names;
    while (const char* name = kp_output_name(raw.get(), names.size())) names.emplace_back(name);
    return names;
  }

  std::shared_ptr<kp_pipeline> raw;
};

/// Arrays of known types, where they lie in one call.
class Placed {
public:
  Placed(std::vector<DLTensor> types, const nb::list& operands) : tensors(std::move(types)) {
    if (operands.size() != tensors.size())
      throw nb::value_error("the number of arrays has changed");
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      const auto operand = nb::borrow<nb::tuple>(operands[i]);
      tensors[i].data = to_pointer(operand[1]);
      if (!operand[2].is_none())
        tensors[i].strides = strides_.emplace_back(nb::cast<Extents>(operand[2])).data();
    }
  }

  std::vector<DLTensor> tensors;

private:
  std::vector<Extents> strides_;
};

class Request {
public:
  Request(Pipeline pipeline, std::vector<std::string> names, std::vector<ArrayType> types,
          Text device, Text impl, bool fuse)
      : pipeline_(std::move(pipeline)),
        names_(std::move(names)),
        name_list_(c_strings(names_)),
        types_(std::move(types)),
        device_(std::move(device)),
        impl_(std::move(impl)),
        fuse_(fuse) {
    if (names_.size() != types_.size()) throw nb::value_error("each array needs one name");
    for (auto& [dtype, shape, gpu] : types_)
      inputs.push_back({nullptr,
                        device_of(gpu),
                        static_cast<int>(shape.size()),
                        {dtype.first, dtype.second, 1},
                        shape.data(),
                        nullptr,
                        0});
  }
  Request(const Request&) = delete;

  kp_request raw(const std::vector<DLTensor>& arrays, void* stream = nullptr) const {
    return {sizeof(kp_request), pipeline_.raw.get(), names_.size(),
            name_list_.data(),  arrays.data(),       c_string(device_),
            c_string(impl_),    fuse_ ? 0 : 1,       stream};
  }

  std::vector<DLTensor> inputs;

private:
  Pipeline pipeline_;
  std::vector<std::string> names_;
  std::vector<const char*> name_list_;
  std::vector<ArrayType> types_;
  Text device_, impl_;
  bool fuse_;
};

void compile(Program* self, const Request& request, int results_gpu) {
  new (self) Program(request.raw(request.inputs), device_of(results_gpu));
}

nb::list output_types(const Program& program) {
  nb::list all;
  for (const DLTensor& type : program.outputs)
    all.append(
        nb::make_tuple(DType{type.dtype.code, type.dtype.bits}, to_tuple(type.shape, type.ndim)));
  return all;
}

nb::object run(const Program& program, const nb::list& operands, const nb::list& addresses,
               nb::handle stream) {
  std::vector<DLTensor> outputs = program.outputs;
  for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i].data = to_pointer(addresses[i]);
  return program.run(Placed(program.inputs, operands).tensors, outputs, to_pointer(stream));
}

/// Its text, JSON, HTML, and whether it passed.
template <class Function>
nb::tuple report_of(const Function& function) {
  kp_context* const plugins = context();
  std::shared_ptr<const kp_report> report;
  Call::make([&](const kp_listener* listener) {
    const kp_report* made = nullptr;
    const kp_error* const error = function(plugins, listener, &made);
    report.reset(made, kp_report_free);
    return error;
  });
  return nb::make_tuple(decode(report->text), decode(report->json),
                        decode(report->html != nullptr ? report->html : ""), report->passed != 0);
}

void bind_reports(nb::module_& module) {
  module.def("ops", [] {
    return report_of(
        [](kp_context* plugins, auto*, auto** report) { return kp_ops(plugins, report); });
  });
  for (const auto& [name, function] : {std::make_pair("check", &kp_check), {"tune", &kp_tune}}) {
    module.def(name, [function](const Request& request) {
      const kp_request raw = request.raw(request.inputs);
      return report_of(
          [&](kp_context* plugins, auto... rest) { return function(plugins, &raw, rest...); });
    });
  }
  module.def("bench", [](const Request& request, const nb::list& operands, nb::handle stream,
                         bool whole, bool configs) {
    const Placed inputs(request.inputs, operands);
    const kp_request raw = request.raw(inputs.tensors, to_pointer(stream));
    const std::uint32_t flags = (whole ? KP_BENCH_WHOLE : 0) | (configs ? KP_BENCH_CONFIGS : 0);
    return report_of(
        [&](kp_context* plugins, auto... rest) { return kp_bench(plugins, &raw, flags, rest...); });
  });
  module.def(
      "conformance",
      [](const std::string& operation, const Text& impl, const Text& device, std::uint64_t seed) {
        return report_of([&](kp_context* plugins, auto... rest) {
          return kp_conformance(plugins, operation.c_str(), c_string(impl), c_string(device), seed,
                                rest...);
        });
      },
      nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg());
}

// The capsule that ends the tuple keeps the memory alive.
nb::tuple describe(const nb::ndarray<nb::ro>& array) {
  const int memory = array.device_type();
  const bool is_on_gpu = memory == kDLCUDA || memory == kDLCUDAManaged;
  if (!is_on_gpu && memory != kDLCPU && memory != kDLCUDAHost)
    throw nb::type_error("it is neither in host memory nor on a CUDA device");
  const nb::tuple type =
      nb::make_tuple(DType{array.dtype().code, array.dtype().bits},
                     to_tuple(array.shape_ptr(), array.ndim()), is_on_gpu ? array.device_id() : -1);
  const nb::capsule owner(new nb::ndarray<nb::ro>(array), [](void* held) noexcept {
    delete static_cast<nb::ndarray<nb::ro>*>(held);
  });
  return nb::make_tuple(type, reinterpret_cast<std::uintptr_t>(array.data()),
                        to_tuple(array.stride_ptr(), array.ndim()), owner);
}

}  // namespace

void bind_programs(nb::module_& module) {
  const auto or_none = nb::arg().none();
  module.def("describe", describe, nb::arg().noconvert());
  module.def("wait", [](int gpu, nb::handle stream) {
    Call::make(
        [gpu, queue = to_pointer(stream)](const kp_listener*) { return kp_wait(gpu, queue); });
  });
  nb::class_<Pipeline>(module, "Pipeline")
      .def(
          nb::init<const std::string&, const Text&, const std::vector<std::string>&, const Text&>(),
          nb::arg(), or_none, nb::arg(), or_none)
      .def("output_names", &Pipeline::output_names);
  nb::class_<Request>(module, "Request")
      .def(nb::init<Pipeline, std::vector<std::string>, std::vector<ArrayType>, Text, Text, bool>(),
           nb::arg(), nb::arg(), nb::arg(), or_none, or_none, nb::arg());
  nb::class_<Program>(module, "Program")
      .def("__init__", compile, nb::keep_alive<1, 2>())
      .def("outputs", output_types)
      .def("run", run);
  bind_reports(module);
}

}  // namespace native
