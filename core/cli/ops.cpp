#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/print.hpp"
#include "cli/shared_flags.hpp"
#include "report/catalogue.hpp"

namespace kp::host {
namespace {

struct OpsFlags : SharedFlags {
  std::string name;
};

// NAME is an operation, or else a plugin.
std::vector<const Operation*> select(const Registry& registry, const std::string& name) {
  if (const Operation* operation = registry.find(name)) return {operation};
  std::vector<const Operation*> selected;
  for (const auto& [key, operation] : registry.operations()) {
    if (name.empty() || name == operation.plugin->raw->name) selected.push_back(&operation);
  }
  if (selected.empty() && !name.empty()) {
    reject({}, "no plugin has an operation " + in_quotes(name),
           suggestion(name, registry.operation_names()));
  }
  return selected;
}

Exit list(const OpsFlags& flags) {
  const Context context = flags.open_context();
  const Registry& registry = *context.registry();
  const std::vector<const Operation*> selected = select(registry, flags.name);
  if (flags.json) {
    print_json(registry_json(registry, selected));
  } else if (flags.name.empty()) {
    print(registry_text(registry));
  } else {
    for (const Operation* operation : selected) {
      if (operation != selected.front()) print("\n");
      print(operation_text(*operation));
    }
  }
  return Exit::done;
}

}  // namespace

Command ops_command() {
  const auto flags = std::make_shared<OpsFlags>();
  return {
      "ops", "List plugins, operations, parameters and implementations",
      "  kernelpipe ops\n"
      "  kernelpipe ops stencil",
      flags->with_basic_flags({{"NAME", &flags->name, "An operation or a plugin to show in full"}}),
      [flags] { return list(*flags); }};
}

}  // namespace kp::host
