// A whole loop as one kernel, for problems so small that launches would bound them.
#pragma once

#include "../language/passes.hpp"
#include "../operations.hpp"

namespace expr::gpu {

Offer offer_loop(const Passes& passes, const kp_device& device);

}  // namespace expr::gpu
