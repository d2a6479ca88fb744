// What the host offers to plugins.
#pragma once

#include <kernelpipe/jit_abi.h>

#include "base/notes.hpp"

namespace kp::host {

/// For a Registry.
const kp_host& host_services();

/// To this thread's PluginNotes, if it has any.
void pass_note_on(const char* text);

/// While it lives, what plugins say on this thread goes to `notes`.
class PluginNotes {
public:
  explicit PluginNotes(Notes notes);
  PluginNotes(const PluginNotes&) = delete;
  PluginNotes& operator=(const PluginNotes&) = delete;
  ~PluginNotes();

private:
  Notes notes_;
  const Notes* outer_;
};

}  // namespace kp::host
