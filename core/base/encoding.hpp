// Text as editors and spreadsheets save it.
#pragma once

#include <string>

namespace kp::host {

/// UTF-8 with \n line ends and no byte-order mark, from UTF-8, UTF-16, UTF-32 or Latin-1 bytes.
std::string decode_text(std::string bytes);

}  // namespace kp::host
