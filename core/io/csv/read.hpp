#pragma once

#include "io/formats.hpp"

namespace kp::host::csv {

std::unique_ptr<TensorReader> open(std::unique_ptr<InputFile> file, const ReadOptions& options);

}  // namespace kp::host::csv
