// A repeated call on PyTorch's tensors, with no Python between it and the launch. It reads them
// through DLPack's C exchange API. Whatever is unusual misses, and takes the way of _runner.py.
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "program.hpp"

namespace native {
namespace {

#if DLPACK_MAJOR_VERSION * 100 + DLPACK_MINOR_VERSION >= 103
class TensorReader {
public:
  explicit TensorReader(nb::handle type) : type_(type) {
    const nb::object table = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
    if (PyCapsule_IsValid(table.ptr(), "dlpack_exchange_api") != 0)
      api_ = static_cast<const DLPackExchangeAPI*>(
          PyCapsule_GetPointer(table.ptr(), "dlpack_exchange_api"));
  }

  bool works() const {
    return api_ != nullptr && api_->header.version.major == DLPACK_MAJOR_VERSION &&
           api_->dltensor_from_py_object_no_sync != nullptr;
  }

  bool read(nb::handle tensor, DLTensor& into) const {
    if (api_->dltensor_from_py_object_no_sync(tensor.ptr(), &into) == 0) return true;
    PyErr_Clear();
    return false;
  }

  /// The exchange API overlooks these two.
  bool is_plain(nb::handle tensor) const {
    return tensor.type().is(type_) && tensor.attr(requires_grad_).is(nb::handle(Py_False)) &&
           is_neg_(tensor).is(nb::handle(Py_False));
  }

  void* stream(DLDevice device) const {
    void* current = nullptr;
    if (device.device_type == kDLCUDA &&
        api_->current_work_stream(kDLCUDA, device.device_id, &current) != 0)
      throw nb::python_error();
    return current;
  }

private:
  nb::handle type_;
  const DLPackExchangeAPI* api_ = nullptr;
  nb::object requires_grad_ = nb::steal(PyUnicode_InternFromString("requires_grad"));
  nb::object is_neg_ = type_.attr("is_neg");
};
#else
struct TensorReader {  // this DLPack is older than that API
  explicit TensorReader(nb::handle /*type*/) {}
  static bool works() { return false; }
  static bool read(nb::handle /*tensor*/, DLTensor& /*into*/) { return false; }
  static bool is_plain(nb::handle /*tensor*/) { return false; }
  static void* stream(DLDevice /*device*/) { return nullptr; }
};
#endif

const TensorReader* reader = nullptr;  // never freed
unsigned generation = 0;

bool is_same_place(DLDevice a, DLDevice b) {
  return a.device_type == b.device_type && (a.device_type == kDLCPU || a.device_id == b.device_id);
}

bool is_same_type(const DLTensor& a, const DLTensor& b) {
  return a.dtype.code == b.dtype.code && a.dtype.bits == b.dtype.bits &&
         is_same_place(a.device, b.device) &&
         std::equal(a.shape, a.shape + a.ndim, b.shape, b.shape + b.ndim);
}

class Shortcuts {
public:
  /// `compiled` is a Compiled of _runner.py.
  void add(const nb::tuple& names, const nb::object& compiled,
           const std::vector<nb::object>& allocators) {
    constexpr std::size_t most = 16;
    const auto is_it = [&](const Entry& entry) { return entry->compiled.is(compiled); };
    if (std::ranges::any_of(entries_, is_it)) return;
    const Entry dropped = entries_.size() == most ? entries_.back() : nullptr;
    if (dropped) entries_.pop_back();
    entries_.insert(entries_.begin(),
                    std::make_shared<Shortcut>(Shortcut{
                        names, compiled, nb::cast<const Program*>(compiled.attr("program")),
                        nb::borrow<nb::tuple>(compiled.attr("names")), allocators, generation}));
  }

  nb::object run(const nb::tuple& names, const nb::tuple& tensors) const {
    if (entries_.empty()) return nb::none();
    std::vector<DLTensor> inputs(tensors.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!reader->is_plain(tensors[i]) || !reader->read(tensors[i], inputs[i])) return nb::none();
    }
    const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
      return entry->generation == generation &&
             std::ranges::equal(inputs, entry->program->inputs, is_same_type) &&
             entry->input_names.equal(names);
    });
    // A copy, since another thread may drop it meanwhile.
    return found != entries_.end() ? take(*Entry(*found), inputs) : nb::none();
  }

  nb::object run_named(const nb::dict& tensors) const {
    if (entries_.empty()) return nb::none();
    return run(nb::tuple(tensors), nb::tuple(tensors.values()));
  }

private:
  struct Shortcut {
    nb::tuple input_names;
    nb::object compiled;
    const Program* program;
    nb::tuple output_names;
    std::vector<nb::object> allocators;
    unsigned generation;
  };
  using Entry = std::shared_ptr<const Shortcut>;

  static nb::object take(const Shortcut& shortcut, const std::vector<DLTensor>& inputs) {
    nb::dict results;
    std::vector<DLTensor> outputs(shortcut.allocators.size());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const nb::object result = shortcut.allocators[i]();
      // It is on the current GPU, which need not be the arguments'.
      if (!reader->read(result, outputs[i]) ||
          !is_same_type(outputs[i], shortcut.program->outputs[i]))
        return nb::none();
      results[shortcut.output_names[i]] = result;
    }
    const nb::object outcome =
        shortcut.program->run(inputs, outputs, reader->stream(outputs[0].device));
    return outcome.is_none() ? results : shortcut.compiled.attr("conclude")(results, outcome);
  }

  std::vector<Entry> entries_;
};

}  // namespace

void bind_shortcuts(nb::module_& module) {
  module.def("allow_shortcuts", [](nb::handle tensor_type) {
    return (reader = new TensorReader(tensor_type))->works();
  });
  module.def("forget_shortcuts", [] { ++generation; });
  nb::class_<Shortcuts>(module, "Shortcuts")
      .def(nb::init())
      .def("add", &Shortcuts::add)
      .def("run", &Shortcuts::run)
      .def("run_named", &Shortcuts::run_named);
}

}  // namespace native
