#include "device/emulator/emulator.hpp"

#include <fmt/format.h>

#include <kernelpipe/detail/callbacks.hpp>

#include "base/host_tensor.hpp"
#include "device/emulator/scheduler.hpp"
#include "registry/registry.hpp"

namespace kp::host {
namespace emulator {
namespace {

bool fits(const kp_dim3& size, const kp_dim3& most) {
  return volume(size) > 0 && size.x <= most.x && size.y <= most.y && size.z <= most.z;
}

/// Which of CUDA's limits the launch breaks, if any.
std::string broken_limit(const kp_emulator_launch_args& launch) {
  constexpr kp_dim3 most_blocks{0x7fffffff, 65535, 65535};
  constexpr kp_dim3 most_threads{1024, 1024, 64};
  if (!fits(launch.blocks, most_blocks)) {
    return fmt::format("the grid has {} blocks; CUDA takes from (1, 1, 1) to {}",
                       to_string(launch.blocks), to_string(most_blocks));
  }
  if (!fits(launch.threads, most_threads) || volume(launch.threads) > most_threads.x) {
    return fmt::format("a block has {} threads; CUDA takes 1 to {} in all, and {} in z",
                       to_string(launch.threads), most_threads.x, most_threads.z);
  }
  if (launch.dynamic_shared_bytes <= launch.dynamic_shared_limit) return {};
  return fmt::format(
      "a block asks for {} bytes of shared memory; {} {}", launch.dynamic_shared_bytes,
      launch.dynamic_shared_bytes > KP_EMULATOR_DYNAMIC_BYTES
          ? "GPUs give at most"
          : "without cudaFuncSetAttribute it may have",
      launch.dynamic_shared_bytes > KP_EMULATOR_DYNAMIC_BYTES ? KP_EMULATOR_DYNAMIC_BYTES
                                                              : launch.dynamic_shared_limit);
}

/// CUDA's numbers.
int cuda_error_for(std::optional<FaultKind> kind) {
  if (!kind) return 0;
  switch (*kind) {
    case FaultKind::invalid_launch: return 9;
    case FaultKind::out_of_bounds: return 700;
    case FaultKind::assertion: return 710;
    case FaultKind::misaligned: return 716;
    default: return 719;
  }
}

// Fills in what a caller leaves to the host, or was built too early to say.
kp_emulator_launch_args completed(const kp_emulator_launch_args& given, const Session& session) {
  constexpr std::size_t margin = KP_EMULATOR_SHARED_ALIGNMENT;
  static const Memory own_dynamic_shared = allocate_host(KP_EMULATOR_DYNAMIC_BYTES + 2 * margin);
  kp_emulator_launch_args launch = read_sized(&given);
  if (launch.dynamic_shared == nullptr) launch.dynamic_shared = own_dynamic_shared.get() + margin;
  if (launch.dynamic_shared_limit == 0) launch.dynamic_shared_limit = KP_EMULATOR_DYNAMIC_BYTES;
  if (launch.problem == nullptr && session.step != nullptr) {
    launch.problem = session.step->problem;
    launch.workspace = session.step->workspace;
    launch.workspace_bytes = session.step->workspace_bytes;
  }
  return launch;
}

std::optional<FaultKind> run(const kp_emulator_launch_args& launch, Session& session) {
  if (const std::string limit = broken_limit(launch); !limit.empty()) {
    session.report({FaultKind::invalid_launch,
                    "invalid launch",
                    {{.what = limit, .site = {.code = launch.code}}}},
                   &launch);
    return FaultKind::invalid_launch;
  }
  const LibraryImage image(launch.kernel);
  if (session.on_kernel) session.on_kernel(kernel_name(launch));
  const std::optional<FaultKind> ending = Scheduler(launch, image).run();
  if (session.on_kernel) session.on_kernel({});
  return ending;
}

kp_status launch(kp_emulator_launch_args* args) {
  return detail::guarded(*args->message, [&] {
    Session& session = Session::current();
    const std::scoped_lock lock(session.mutex);
    const std::optional<FaultKind> ending = run(completed(*args, session), session);
    session.fail_step_if_wrong();
    if (ending && !session.is_program())
      throw std::runtime_error("a fault that is allowed has ended the kernel");
    if (KP_HAS_FIELD(args, kp_emulator_launch_args, cuda_error))
      args->cuda_error = cuda_error_for(ending);
  });
}

kp_status use_memory(kp_emulator_memory_args* args) {
  bool is_valid = true;
  const kp_status status = detail::guarded(*args->message, [&] {
    Session& session = Session::current();
    const std::scoped_lock lock(session.mutex);
    const std::optional<Fault> fault = session.allocations.serve(*args, session.step);
    is_valid = !fault;
    if (fault) session.report(*fault);
    if (fault) session.fail_step_if_wrong();
  });
  return status == KP_OK && !is_valid ? KP_REFUSED : status;
}

constexpr kp_emulator_extension extension{
    .struct_size = sizeof(kp_emulator_extension),
    .launch = launch,
    .access = [](const void* address, std::size_t bytes, int kind,
                 const void* code) { Scheduler::current().access(address, bytes, kind, code); },
    .barrier = [](int predicate, const char* file,
                  int line) { return Scheduler::current().barrier(predicate, {file, line}); },
    .warp =
        [](int kind, std::uint32_t mask, std::uint64_t value, std::uint32_t source_lane,
           const char* file, int line) {
          return Scheduler::current().meet_warp(kind, mask, value, source_lane, {file, line});
        },
    .fence = [] { Scheduler::current().fence(); },
    .dynamic_shared = [] { return Scheduler::current().dynamic_shared(); },
    .fault = [](const char* title, const char* what, const char* file,
                int line) { Scheduler::current().on_fault(title, what, {file, line}); },
    .block_fence = [] { Scheduler::current().block_fence(); },
    .memory = use_memory,
};

}  // namespace
}  // namespace emulator

const kp_emulator_extension& emulator_extension() { return emulator::extension; }

}  // namespace kp::host
