#include "device/jit.hpp"

#include <atomic>
#include <kernelpipe/detail/callbacks.hpp>
#include <memory>
#include <mutex>
#include <numeric>
#include <set>
#include <span>
#include <utility>

#include "base/threads.hpp"

namespace kp::host {
namespace {

/// Runs once, and then keeps its binary or its failure.
struct Compilation {
  const JitBackend* backend = nullptr;
  const JitUnit* unit = nullptr;
  std::string binary{};
  std::exception_ptr failure{};

  bool has_run() const { return !binary.empty() || failure; }
  void run() noexcept {
    try {
      if (!has_run()) binary = backend->compile(*unit);
    } catch (...) {
      failure = std::current_exception();
    }
  }
};

// While prepare_side_by_side() makes a call, what that call would have had to wait for.
thread_local std::vector<Compilation*>* postponed = nullptr;

thread_local PrivateKernels* kernel_user = nullptr;
std::mutex copies_mutex;
std::set<std::pair<const std::string*, int>> copies_in_use;  // copy 0 is everybody's

const JitBackend& backend_for(const kp_device& device) {
  return device.kind == KP_DEVICE_EMULATOR ? emulator_jit() : cuda_jit();
}

Compilation& compilation_for(const kp_jit_args& args) {
  JitUnit unit{args.device->compute_capability,
               args.kernel_name,
               {args.options, args.options + args.option_count},
               {}};
  for (const kp_source* source : std::span(args.sources, args.source_count))
    unit.files.push_back({source->name, source->text});
  if (unit.files.empty()) throw std::runtime_error("there is no source to compile");

  static std::map<int, std::map<JitUnit, Compilation>> by_device_kind;
  const JitBackend& backend = backend_for(*args.device);
  auto& [key, found] = *by_device_kind[args.device->kind].try_emplace(std::move(unit)).first;
  found.backend = &backend;
  found.unit = &key;
  return found;
}

kp_status compile_kernel(kp_jit_args* args) noexcept {
  return detail::guarded(*args->message, [&] {
    Compilation& compilation = compilation_for(*args);
    if (postponed != nullptr && !compilation.has_run()) {
      postponed->push_back(&compilation);
      throw std::runtime_error("the kernel is not compiled yet");
    }
    compilation.run();
    if (compilation.failure) std::rethrow_exception(compilation.failure);
    compilation.backend->load(compilation.binary,
                              kernel_user != nullptr ? kernel_user->copy_of(compilation.binary) : 0,
                              *args);
  });
}

kp_status launch_kernel(kp_jit_launch_args* args) noexcept {
  return detail::guarded(*args->message,
                         [&] { backend_for(*args->problem->device).launch(*args); });
}

void run_side_by_side(std::vector<Compilation*> compilations) {
  std::ranges::sort(compilations);
  compilations.erase(std::ranges::unique(compilations).begin(), compilations.end());
  std::atomic<std::size_t> next = 0;  // their times differ too much for equal shares
  parallel_for(compilations.size(), 1, [&](std::size_t /*begin*/, std::size_t /*end*/) {
    for (std::size_t i = next++; i < compilations.size(); i = next++) compilations[i]->run();
  });
}

}  // namespace

const kp_jit_extension& jit_extension() {
  static const kp_jit_extension extension{sizeof(kp_jit_extension), compile_kernel, launch_kernel};
  return extension;
}

PrivateKernels::~PrivateKernels() {
  const std::scoped_lock lock(copies_mutex);
  for (const auto& copy : copies_) copies_in_use.erase(copy);
}

void PrivateKernels::take_those_of(const std::function<void()>& work) {
  const std::shared_ptr<void> restore(
      nullptr, [outer = std::exchange(kernel_user, this)](void*) { kernel_user = outer; });
  work();
}

int PrivateKernels::copy_of(const std::string& binary) {
  int& copy = copies_[&binary];
  if (copy != 0) return copy;
  const std::scoped_lock lock(copies_mutex);
  for (copy = 1; !copies_in_use.emplace(&binary, copy).second;) ++copy;
  return copy;
}

void prepare_side_by_side(std::size_t count, const std::function<void(std::size_t)>& prepare) {
  std::vector<std::size_t> waiting(count);
  std::iota(waiting.begin(), waiting.end(), 0);
  while (!waiting.empty()) {
    std::vector<Compilation*> wanted;
    std::erase_if(waiting, [&](std::size_t i) {
      const std::size_t before = wanted.size();
      std::exception_ptr failure;
      postponed = &wanted;
      try {
        prepare(i);
      } catch (...) {
        failure = std::current_exception();
      }
      postponed = nullptr;
      if (wanted.size() > before) return false;
      if (failure) std::rethrow_exception(failure);
      return true;
    });
    run_side_by_side(std::move(wanted));
  }
}

}  // namespace kp::host
