#include "base/threads.hpp"

#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <system_error>
#include <thread>
#include <vector>

namespace kp::host {

int thread_count() {
  constexpr long most = 4096;
  const char* setting = std::getenv("OMP_NUM_THREADS");
  const long asked = setting != nullptr ? std::strtol(setting, nullptr, 10) : 0;
  if (asked > 0) return static_cast<int>(std::min(asked, most));
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void parallel_for(std::size_t count, std::size_t grain,
                  const std::function<void(std::size_t, std::size_t)>& work) {
  if (count / grain < 2) return work(0, count);
  const std::size_t shares = std::min<std::size_t>(count / grain, thread_count());
  const std::size_t share = count / shares;
  std::vector<std::jthread> helpers;
  std::size_t begin = 0;
  for (; helpers.size() + 1 < shares; begin += share) {
    try {
      helpers.emplace_back(std::cref(work), begin, begin + share);
    } catch (const std::system_error&) {
      break;  // no more threads are to be had, so this one does the rest
    }
  }
  work(begin, count);
}

void limit_openmp_spinning() {
  if (std::getenv("OMP_WAIT_POLICY") == nullptr) setenv("GOMP_SPINCOUNT", "2000", 0);
}

}  // namespace kp::host
