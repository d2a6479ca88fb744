#include <kp_emulator/groups.hpp>
