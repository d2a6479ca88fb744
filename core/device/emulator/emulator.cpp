#include "device/emulator/emulator.hpp"

#include <fmt/format.h>

#include <kernelpipe/detail/callbacks.hpp>

#include "device/emulator/scheduler.hpp"

namespace kp::host {
namespace emulator {
namespace {

std::string to_string(const kp_dim3& size) {
  return fmt::format("({}, {}, {})", size.x, size.y, size.z);
}

/// As many coordinates as the launch uses.
std::string coordinates(std::uint64_t index, const kp_dim3& size) {
  const kp_dim3 at = unflatten(index, size);
  if (size.z > 1) return to_string(at);
  return size.y > 1 ? fmt::format("({}, {})", at.x, at.y) : std::to_string(at.x);
}

bool fits(const kp_dim3& size, const kp_dim3& most) {
  return volume(size) > 0 && size.x <= most.x && size.y <= most.y && size.z <= most.z;
}

/// CUDA's limits, which a launch would break only on a GPU otherwise.
std::optional<Fault> check_limits(const kp_emulator_launch_args& launch) {
  constexpr kp_dim3 most_blocks{0x7fffffff, 65535, 65535};
  constexpr kp_dim3 most_threads{1024, 1024, 64};
  constexpr std::uint64_t most_shared_bytes = std::uint64_t{227} * 1024;
  const auto invalid = [](std::string advice) {
    return Fault{"invalid launch", {}, std::move(advice)};
  };
  if (!fits(launch.blocks, most_blocks)) {
    return invalid(fmt::format("the grid has {} blocks; CUDA takes from (1, 1, 1) to {}",
                               to_string(launch.blocks), to_string(most_blocks)));
  }
  if (!fits(launch.threads, most_threads) || volume(launch.threads) > most_threads.x) {
    return invalid(fmt::format("a block has {} threads; CUDA takes 1 to {} in all, and {} in z",
                               to_string(launch.threads), most_threads.x, most_threads.z));
  }
  if (launch.dynamic_shared_bytes > most_shared_bytes) {
    return invalid(fmt::format("a block asks for {} bytes of shared memory; GPUs give at most {}",
                               launch.dynamic_shared_bytes, most_shared_bytes));
  }
  return std::nullopt;
}

std::string report(const Fault& fault, const kp_emulator_launch_args& launch,
                   const LibraryImage& image) {
  std::string text =
      fmt::format("{}, in kernel {}", fault.title, image.function_name(launch.kernel));
  for (const Deed& deed : fault.deeds) {
    text += fmt::format("\n  block {}, thread {} {}", coordinates(deed.block, launch.blocks),
                        coordinates(deed.thread, launch.threads), deed.what);
    if (deed.site.file != nullptr || deed.site.code != nullptr) {
      text += "\n    at " + image.describe(deed.site);
    }
  }
  return fault.advice.empty() ? text : text + "\n  " + fault.advice;
}

kp_status launch(kp_emulator_launch_args* args) {
  return detail::guarded(*args->message, [&] {
    const LibraryImage image(args->kernel);
    std::optional<Fault> fault = check_limits(*args);
    if (!fault) fault = Scheduler(*args, image).run();
    if (fault) throw std::runtime_error(report(*fault, *args, image));
  });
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
    .fault = [](const char* title, const char* deed, const char* file,
                int line) { Scheduler::current().abandon(title, deed, {file, line}); },
};

}  // namespace
}  // namespace emulator

const kp_emulator_extension& emulator_extension() { return emulator::extension; }

}  // namespace kp::host
