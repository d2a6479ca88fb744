// The host's own threads. They are not OpenMP's, whose settings are fixed when its library loads:
// so that must not happen before the first plugin does.
#pragma once

#include <cstddef>
#include <functional>

namespace kp::host {

/// OMP_NUM_THREADS, or else the cores that this process may use.
int thread_count();

/// Shares [0, count) among threads, at least `grain` each. `work(begin, end)` must not throw.
void parallel_for(std::size_t count, std::size_t grain,
                  const std::function<void(std::size_t, std::size_t)>& work);

/// By default an idle OpenMP thread spins for milliseconds. On a busy machine that keeps the thread
/// it waits for off the core, and a loop of small steps runs a hundred times slower.
void limit_openmp_spinning();

}  // namespace kp::host
