#include "registry/advice.hpp"

#include <kernelpipe/advice_abi.h>

#include "base/text.hpp"
#include "registry/raw_problem.hpp"

namespace kp::host {

std::string advice_on(const Task& task) {
  const Operation& operation = *task.operation;
  const auto* table =
      static_cast<const kp_advice_extension*>(operation.plugin->extension(KP_EXTENSION_ADVICE));
  if (table == nullptr || table->advise == nullptr) return {};
  kp_advise_args args{};
  args.operation = operation.raw->name;
  if (RawProblem(task).call(*operation.plugin, table->advise, operation.raw->context, args))
    return {};
  return text_or_empty(args.note);
}

}  // namespace kp::host
