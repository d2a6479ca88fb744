#include "device/host_extensions.hpp"

#include <string_view>

#include "device/emulator/emulator.hpp"
#include "device/jit.hpp"

namespace kp::host {
namespace {

const void* find_extension(const char* id) {
  const std::string_view wanted = id;
  if (wanted == KP_EXTENSION_JIT) return &jit_extension();
  if (wanted == KP_EXTENSION_EMULATOR) return &emulator_extension();
  return nullptr;
}

}  // namespace

const kp_host& host_services() {
  static const kp_host services{sizeof(kp_host), KP_ABI_MAJOR, KP_ABI_MINOR, find_extension};
  return services;
}

}  // namespace kp::host
