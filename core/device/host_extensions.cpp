#include "device/host_extensions.hpp"

#include <kernelpipe/advice_abi.h>

#include <string_view>
#include <utility>

#include "device/emulator/emulator.hpp"
#include "device/jit.hpp"

namespace kp::host {
namespace {

thread_local const Notes* listener = nullptr;

const void* find_extension(const char* id) {
  static constexpr kp_notes_extension notes{sizeof notes, pass_note_on};
  const std::string_view wanted = id;
  if (wanted == KP_EXTENSION_NOTES) return &notes;
  if (wanted == KP_EXTENSION_JIT) return &jit_extension();
  if (wanted == KP_EXTENSION_EMULATOR) return &emulator_extension();
  return nullptr;
}

}  // namespace

void pass_note_on(const char* text) {
  if (listener != nullptr && text != nullptr) (*listener)(text);
}

PluginNotes::PluginNotes(Notes notes)
    : notes_(std::move(notes)), outer_(std::exchange(listener, &notes_)) {}

PluginNotes::~PluginNotes() { listener = outer_; }

const kp_host& host_services() {
  static const kp_host services{sizeof(kp_host), KP_ABI_MAJOR, KP_ABI_MINOR, find_extension};
  return services;
}

}  // namespace kp::host
