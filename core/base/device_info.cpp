#include "base/device_info.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "base/text.hpp"
#include "base/threads.hpp"

namespace kp::host {
namespace {

constexpr int kib = 1024;
constexpr std::size_t mib = std::size_t{1} << 20U;

std::string processor_name() {
  std::ifstream cpuinfo("/proc/cpuinfo");
  for (std::string line; std::getline(cpuinfo, line);) {
    if (line.starts_with("model name"))
      return std::string(trimmed(line.substr(line.find(':') + 1)));
  }
  return "CPU";
}

// A container's limit counts too: past it the process is killed with no message.
std::size_t usable_memory() {
  const std::size_t physical = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  std::size_t limit = 0;
  return std::ifstream("/sys/fs/cgroup/memory.max") >> limit ? std::min(limit, physical) : physical;
}

// What `ulimit -v` leaves. Threads and libraries take address space of their own later on.
std::size_t free_address_space() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const std::size_t used = pages * sysconf(_SC_PAGESIZE);
  return (limit.rlim_cur - std::min<std::size_t>(used, limit.rlim_cur)) / 4 * 3;
}

}  // namespace

kp_device DeviceInfo::raw() const {
  return {sizeof(kp_device),
          static_cast<std::int32_t>(kind),
          ordinal,
          name.c_str(),
          compute_capability,
          multiprocessors,
          registers_per_multiprocessor,
          shared_bytes_per_block,
          shared_bytes_per_multiprocessor,
          alignment,
          l2_bytes,
          memory_bytes};
}

DeviceInfo describe_cpu() {
  static const DeviceInfo cpu{
      .name = processor_name(),
      .multiprocessors = thread_count(),
      .l2_bytes = std::max<std::size_t>(std::max(sysconf(_SC_LEVEL2_CACHE_SIZE), 0L), mib / 4),
      .memory_bytes = usable_memory(),
      .free_bytes = std::min(usable_memory(), free_address_space())};
  return cpu;
}

DeviceInfo describe_emulator() {
  DeviceInfo emulator = describe_nominal_gpu(75);
  emulator.kind = DeviceKind::emulator;
  emulator.ordinal = 0;
  emulator.name = "CUDA emulator";
  emulator.multiprocessors = 2;
  emulator.memory_bytes = emulator.free_bytes = describe_cpu().memory_bytes;
  return emulator;
}

DeviceInfo describe_nominal_gpu(int compute_capability) {
  const int shared_kib = compute_capability < 80                                ? 64
                         : compute_capability == 80                             ? 164
                         : compute_capability < 90 || compute_capability >= 120 ? 100
                                                                                : 228;
  return {.kind = DeviceKind::cuda,
          .ordinal = nominal_ordinal,
          .name = "nominal sm_" + std::to_string(compute_capability) + " GPU",
          .compute_capability = compute_capability,
          .multiprocessors = 132,
          .registers_per_multiprocessor = 64 * kib,
          .shared_bytes_per_block = (shared_kib - (compute_capability < 80 ? 0 : 1)) * kib,
          .shared_bytes_per_multiprocessor = shared_kib * kib,
          .l2_bytes = 50 * mib,
          .memory_bytes = 81'000 * mib,
          .free_bytes = 81'000 * mib};
}

std::string to_string(DeviceKind kind) {
  if (kind == DeviceKind::cpu) return "cpu";
  return kind == DeviceKind::cuda ? "cuda" : "emulator";
}

}  // namespace kp::host
