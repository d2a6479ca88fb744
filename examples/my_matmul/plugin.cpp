// Declares no operation: coarse.cu joins the matmul of another plugin.
#include <kernelpipe/plugin.hpp>

KERNELPIPE_PLUGIN("my_matmul", "0.1")
