#include <kp_emulator/halves.hpp>
