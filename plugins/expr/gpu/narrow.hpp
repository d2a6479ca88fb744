// A GPU takes several instructions for one operation on 64-bit integers.
#pragma once

#include "../language/program.hpp"

namespace expr::gpu {

/// The same program, in int32 wherever the bounds of an integer allow it. Indices nearly always do.
Program narrowed(const Program& program);

}  // namespace expr::gpu
