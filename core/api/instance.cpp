#include "api/instance.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "base/text.hpp"
#include "device/guest.hpp"
#include "verify/checked_run.hpp"

namespace kp::host {
namespace {

[[noreturn]] void reject_type(const DLTensor& array, const std::string& name,
                              const TensorType& planned) {
  reject({}, fmt::format("{} is {}, but the program was compiled for {}", in_quotes(name),
                         to_string(type_of(array, name)), to_string(planned)));
}

bool fits(const DLTensor& argument, const TensorType& type) {
  const bool converts = is_host_scalar(argument) && type.rank() == 0 && is_float(type.dtype);
  return converts ? from_dlpack(argument.dtype).has_value() : has_type(argument, type);
}

}  // namespace

Instance::Instance(std::shared_ptr<const Program> program)
    : program_(std::move(program)),
      plan_(program_->plan()),
      device_(open_device({plan_.device.kind, plan_.device.ordinal})),
      porter_(*device_),
      stop_memory_(program_->waits() ? device_->allocate_mapped(sizeof(bool))
                                     : allocate_host(sizeof(bool))),
      stop_(*reinterpret_cast<bool*>(stop_memory_.get())) {
  {
    const std::scoped_lock lock(plugin_mutex());
    kernels_.take_those_of([&] { executor_.emplace(plan_, *device_, options()); });
  }
  executor_->load_inputs();
  home_ = executor_->storage().table();
}

ExecutorOptions Instance::options() {
  const bool waits = program_->waits();
  return {.supervision = {.checkpoint = [this] { checkpoint(); },
                          .stop = waits ? reinterpret_cast<bool*>(stop_memory_.get()) : nullptr,
                          .stays_close = waits},
          .saving = Saving{.print =
                               [this](const std::string& name, const Tensor& tensor) {
                                 if (call_->print) call_->print(name, tensor);
                               },
                           .on_failure = [this](const std::exception_ptr&) { stop_ = true; }}};
}

double Instance::share() const {
  std::size_t bytes = plan_.arena_bytes;
  for (const auto& [value, memory] : staging_) bytes += plan_.values[value].type.bytes();
  return static_cast<double>(bytes) / static_cast<double>(plan_.device.memory_bytes);
}

// Where steps will find the value: in the array itself if they can.
void* Instance::place(const DLTensor& array, ValueId value) {
  const Operand& type = plan_.values[value].type;
  const std::size_t needed = program_->takes_unaligned() ? size_of(type.dtype) : alignment;
  void* data = data_of(array);
  if (!porter_.is_at_home(array) || !is_dense(array) || !has_type(array, type) ||
      type.size() == 0 || reinterpret_cast<std::uintptr_t>(data) % needed != 0) {
    Memory& staged = staging_[value];
    if (!staged) staged = device_->allocate(type.bytes());
    data = staged.get();
  }
  return executor_->storage().table()[plan_.values[value].buffer] = data;
}

void Instance::lend(const Invocation& call, bool is_captured) {
  const auto require_reachable = [&](const DLTensor& array, const std::string& name) {
    if (array.data == nullptr && std::count(array.shape, array.shape + array.ndim, 0) == 0)
      reject({}, in_quotes(name) + " has no memory");
    if (is_captured && !porter_.is_at_home(array))
      reject({}, "a CUDA graph is being captured, and " + in_quotes(name) + " is not on its GPU");
  };
  for (std::size_t i = 0; i < program_->results().size(); ++i) {
    const Program::Result& result = program_->results()[i];
    const DLTensor& array = call.results[i];
    const Operand& type = plan_.values[result.value].type;
    if (!has_type(array, type)) reject_type(array, result.name, type);
    if (!is_dense(array)) reject({}, "the array for " + in_quotes(result.name) + " is not dense");
    require_reachable(array, result.name);
    if (result.is_written_in_place) place(array, result.value);
  }
  for (std::size_t i = 0; i < program_->arguments().size(); ++i) {
    const DLTensor& array = call.arguments[i];
    const Operand& type = plan_.values[program_->arguments()[i]].type;
    if (!fits(array, type)) reject_type(array, type.name, type);
    if (!is_host_scalar(array) || array.data == nullptr) require_reachable(array, type.name);
    void* const data = place(array, program_->arguments()[i]);
    if (data != data_of(array)) porter_.bring_in(array, {type, data}, call.stream);
  }
}

void Instance::checkpoint() {
  if (std::this_thread::get_id() == caller_ && call_->interruption.is_wanted()) stop_ = true;
  if (stop_) throw Interrupted{};
}

// A GPU's loop may hold the thread that launches it, so the caller's own stays free to stop it.
void Instance::enqueue_and_wait() {
  executor_->reset_loops();
  const auto work = [this] {
    const GpuScope scope(program_->gpu());
    executor_->enqueue_all();
    device_->synchronize();
  };
  if (!program_->gpu() || plan_.loop_count == 0 || !call_->interruption.is_possible())
    return work();
  device_->synchronize();  // the stream may be this thread's own default one
  std::future<void> done = std::async(std::launch::async, work);
  while (done.wait_for(Interruption::interval) == std::future_status::timeout) {
    if (!stop_ && call_->interruption.is_wanted()) stop_ = true;
  }
  done.get();
}

std::vector<Error> Instance::conclude() {
  executor_->finish_saving();
  if (stop_) throw Interrupted{};
  std::map<std::string, HostTensor> expected;
  for (const Expectation& expectation : plan_.pipeline.expectations) {
    for (const auto& name : {std::optional(expectation.name), expectation.equals}) {
      if (name && !expected.contains(name->text))
        expected[name->text] = executor_->fetch(name->text);
    }
  }
  return find_failures(plan_, *executor_, expected);
}

void Instance::deliver(const Invocation& call) {
  for (std::size_t i = 0; i < program_->results().size(); ++i) {
    const Program::Result& result = program_->results()[i];
    DLTensor& array = call.results[i];
    std::size_t bytes = plan_.values[result.value].type.bytes();
    if (program_->waits() && array.ndim > 0) {
      const TensorType type = executor_->type_of(result.name);
      array.shape[0] = type.shape[0];
      bytes = type.bytes();
    }
    const void* const data = executor_->storage().data(result.value);
    if (data != data_of(array)) porter_.take_out(data, bytes, array, call.stream);
  }
}

std::vector<Error> Instance::run(Invocation& call, bool is_captured) {
  call_ = &call;
  caller_ = std::this_thread::get_id();
  stop_ = false;
  device_->use_stream(call.stream, is_captured);
  lend(call, is_captured);
  try {
    program_->waits() ? enqueue_and_wait() : executor_->enqueue_all();
  } catch (const Interrupted&) {
    executor_->storage().table() = home_;
    executor_->finish_saving();  // which throws if a failed write is what stopped the run
    throw;
  }
  std::vector<Error> failures = program_->waits() ? conclude() : std::vector<Error>{};
  deliver(call);
  return failures;
}

}  // namespace kp::host
