#include "api/c/handles.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "report/format.hpp"

namespace kp::host {
namespace {

struct OwnedError : kp_error {
  std::string owned;
};

constexpr kp_error out_of_memory{KP_ERROR_DEVICE, "out of host memory"};

std::string place_of(const DLTensor& array) {
  return gpu_of(array) ? fmt::format("cuda:{}", array.device.device_id) : "cpu";
}

// Where the arrays are, leaving aside mere numbers.
std::string common_place(const kp_request& request) {
  std::string place = request.input_count > 0 ? "cpu" : "auto";
  const char* first = nullptr;
  for (std::size_t i = 0; i < request.input_count; ++i) {
    if (is_host_scalar(request.inputs[i])) continue;
    const std::string own = place_of(request.inputs[i]);
    if (first != nullptr && own != place) {
      reject({},
             fmt::format("{} is on {}, but {} is on {}", in_quotes(first), place,
                         in_quotes(request.input_names[i]), own),
             "move them to one device");
    }
    if (first == nullptr) first = request.input_names[i];
    place = own;
  }
  return place;
}

DeviceRequest device_for(const kp_request& request) {
  const std::string place = common_place(request);
  if (request.device == nullptr) return parse_device(place);
  const std::string wanted = lowercase(request.device);
  const bool is_any_gpu = wanted == "cuda" || wanted == "auto";
  return parse_device(is_any_gpu && place.starts_with("cuda") ? place : wanted);
}

}  // namespace

const kp_error* make_error(int kind, std::string text) noexcept {
  auto* const error = new (std::nothrow) OwnedError{{kind, nullptr}, std::move(text)};
  if (error == nullptr) return &out_of_memory;
  if (error->owned.ends_with('\n')) error->owned.pop_back();
  error->text = error->owned.c_str();
  return error;
}

const kp_error* current_error() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return make_error(static_cast<int>(error.exit()), error.report());
  } catch (const Interrupted&) {
    return make_error(KP_ERROR_INTERRUPTED, "interrupted");
  } catch (const std::bad_alloc&) {
    return &out_of_memory;
  } catch (const std::exception& error) {
    return make_error(KP_ERROR_DEVICE, error.what());
  } catch (...) {
    return make_error(KP_ERROR_DEVICE, "a plugin threw an exception");
  }
}

Notes Listener::notes() const {
  return [this](const std::string& text) {
    if (raw_.note != nullptr) raw_.note(raw_.user, text.c_str());
  };
}

Interruption Listener::interruption() const {
  if (raw_.is_interrupted == nullptr) return Interruption();
  return Interruption([this] { return raw_.is_interrupted(raw_.user) != 0; });
}

void Listener::print(const std::string& name, const Tensor& tensor) const {
  if (raw_.print != nullptr) raw_.print(raw_.user, format_frame(name, tensor).c_str());
}

Request::Request(const kp_request* given, const Listener& listener, bool may_imagine)
    : raw(read_sized(given)) {
  if (raw.pipeline == nullptr) reject({}, "the request has no pipeline");
  pipeline = raw.pipeline->read;
  for (std::size_t i = 0; i < raw.input_count; ++i) {
    if (std::ranges::count(names, raw.input_names[i]) > 0)
      reject({}, in_quotes(raw.input_names[i]) + " is given twice");
    supply(pipeline, names.emplace_back(raw.input_names[i]), raw.inputs[i]);
  }
  const DeviceRequest wanted = device_for(raw);
  options = {.impl = text_or_empty(raw.impl),
             .fuse = raw.no_fuse == 0,
             .keep_inputs = true,
             .note_giving_way = wanted.kind.has_value(),
             .notes = listener.notes()};
  if (const auto nominal = may_imagine ? stand_in_for(wanted, options.notes) : std::nullopt) {
    options.device = *nominal;
    return;
  }
  if (wanted.kind.value_or(DeviceKind::cuda) == DeviceKind::cuda) scope.emplace(wanted.ordinal);
  device = open_device(wanted, options.notes);
  options.device = device->info();
}

}  // namespace kp::host

void kp_error_free(const kp_error* error) {
  if (error != &kp::host::out_of_memory) delete static_cast<const kp::host::OwnedError*>(error);
}
