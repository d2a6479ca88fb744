// Lets an operation give a note on a valid step. A `const kp::Adviser` at namespace scope, in the
// plugin that declares the operation, returns the note's text, or nothing:
//
//   const kp::Adviser adviser("saxpy", [](const kp::Problem& problem) -> std::string {
//     return problem.number("a") == 0 ? "with `a: 0` the result is y" : "";
//   });
#pragma once

#include <kernelpipe/advice_abi.h>

#include <kernelpipe/detail/callbacks.hpp>

namespace kp {
namespace detail {

struct AdviserSpec {
  std::string_view operation;
  std::string (*advise)(const Problem&);
};

KP_LOCAL inline kp_status advise(kp_advise_args* args) noexcept {
  return guarded(*args->message, [&] {
    static std::string note;
    const auto& specs = declared<AdviserSpec>();
    const auto spec = std::ranges::find(specs, args->operation, &AdviserSpec::operation);
    if (spec == specs.end()) return;
    note = spec->advise(Problem(*args->problem));
    args->note = note.c_str();
  });
}

}  // namespace detail

/// Tells the user something that is no error, from any callback. An older host drops it.
KP_LOCAL inline void note(const std::string& text) {
  const void* const table = detail::host()->get_extension(KP_EXTENSION_NOTES);
  if (table != nullptr) static_cast<const kp_notes_extension*>(table)->note(text.c_str());
}

struct KP_LOCAL Adviser {
  Adviser(const char* operation, std::string (*advise)(const Problem&)) noexcept {
    static const kp_advice_extension table{sizeof(kp_advice_extension), detail::advise};
    static const Extension extension({KP_EXTENSION_ADVICE, &table});
    detail::declared<detail::AdviserSpec>().push_back({operation, advise});
  }
};

}  // namespace kp
