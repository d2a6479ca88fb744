#include <kp_emulator/cublas.hpp>
