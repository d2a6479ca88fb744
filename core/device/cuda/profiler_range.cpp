#include "device/profiler_range.hpp"

#include <nvtx3/nvToolsExt.h>

namespace kp::host {

ProfilerRange::ProfilerRange(const std::string& name) { nvtxRangePushA(name.c_str()); }
ProfilerRange::~ProfilerRange() { nvtxRangePop(); }

}  // namespace kp::host
