#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/print.hpp"
#include "cli/shared_flags.hpp"

namespace kp::host {
namespace {

struct OpsFlags : SharedFlags {
  std::string name;
};

std::vector<std::string> input_names(const Operation& operation) {
  const kp_operation& raw = *operation.raw;
  std::vector<std::string> names(raw.input_names, raw.input_names + raw.input_name_count);
  for (std::size_t i = raw.min_inputs; i < names.size(); ++i) names[i] += "?";
  if (raw.max_inputs > names.size()) names.emplace_back("...");
  return names;
}

std::vector<std::string> flag_names(const Implementation& implementation) {
  std::vector<std::string> names;
  for (const auto& [flag, name] : {std::pair{capturable, "capturable"},
                                   {loop_safe, "loop_safe"},
                                   {repeatable, "repeatable"},
                                   {in_place, "in_place"}}) {
    if (implementation.has(flag)) names.emplace_back(name);
  }
  return names;
}

Json to_json(const Operation& operation) {
  Json json{{"name", operation.name},
            {"plugin", operation.plugin->raw->name},
            {"summary", text_or_empty(operation.raw->summary)},
            {"inputs", input_names(operation)},
            {"parameters", Json::array()},
            {"implementations", Json::array()}};
  for (const kp_parameter* parameter : operation.parameters()) {
    json["parameters"].push_back(
        {{"name", parameter->name},
         {"type", describe_type(*parameter)},
         {"required", parameter->required != 0},
         {"default", parameter->default_value != nullptr ? Json(parameter->default_value) : Json()},
         {"help", text_or_empty(parameter->help)}});
  }
  for (const Implementation& implementation : operation.implementations) {
    json["implementations"].push_back({{"name", implementation.name},
                                       {"device", to_string(implementation.device())},
                                       {"plugin", implementation.plugin->raw->name},
                                       {"summary", text_or_empty(implementation.raw->summary)},
                                       {"flags", flag_names(implementation)},
                                       {"configs", implementation.configs()}});
  }
  return json;
}

void print_operation(const Operation& operation) {
  print(fmt::format("{}({}), from {}\n  {}\n", operation.name, joined(input_names(operation)),
                    operation.plugin->path.string(), text_or_empty(operation.raw->summary)));
  if (!operation.parameters().empty()) print("\nparameters\n");
  for (const kp_parameter* parameter : operation.parameters()) {
    const std::string fallback = text_or_empty(parameter->default_value);
    print(fmt::format("  {}: {}{}{}{}\n      {}\n", parameter->name, describe_type(*parameter),
                      parameter->required != 0 ? ", required" : "",
                      fallback.empty() ? "" : ", default ", fallback,
                      text_or_empty(parameter->help)));
  }
  std::vector<Row> rows;
  for (const Implementation& implementation : operation.implementations) {
    const bool dropped_in = implementation.plugin != operation.plugin;
    rows.push_back({implementation.name, to_string(implementation.device()),
                    text_or_empty(implementation.raw->summary) +
                        (dropped_in ? ", from " + implementation.plugin->path.string() : "")});
    const std::vector<std::string> configs = implementation.configs();
    if (!configs.empty()) rows.push_back({"", "", "config: " + joined(configs, " | ")});
  }
  print("\nimplementations\n" + format_table(rows, "lll"));
}

void print_overview(const Registry& registry) {
  std::vector<Row> plugins;
  for (const Plugin& plugin : registry.plugins()) {
    plugins.push_back({plugin.raw->name, text_or_empty(plugin.raw->version), plugin.path.string()});
  }
  print("plugins\n" + format_table(plugins, "lll") + "\noperations\n");
  for (const auto& [name, operation] : registry.operations()) {
    std::vector<std::string> parameters;
    for (const kp_parameter* parameter : operation.parameters())
      parameters.emplace_back(parameter->name);
    print(fmt::format("  {}({}): {}\n", name, joined(input_names(operation)),
                      text_or_empty(operation.raw->summary)));
    if (!parameters.empty()) print("      parameters: " + joined(parameters) + "\n");
    print("      impl: " + joined(operation.implementation_names()) + "\n");
  }
  if (!registry.refused().empty()) print("\nrefused\n");
  for (const Refused& refused : registry.refused()) {
    print(fmt::format("  {}: {}\n", refused.path.string(), refused.reason));
  }
}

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
  const Registry registry = flags.open_registry();
  const std::vector<const Operation*> selected = select(registry, flags.name);
  if (flags.json) {
    Json json{
        {"plugins", Json::array()}, {"operations", Json::array()}, {"refused", Json::array()}};
    for (const Plugin& plugin : registry.plugins()) {
      json["plugins"].push_back({{"name", plugin.raw->name},
                                 {"version", text_or_empty(plugin.raw->version)},
                                 {"path", plugin.path.string()}});
    }
    for (const Operation* operation : selected) json["operations"].push_back(to_json(*operation));
    for (const Refused& refused : registry.refused()) {
      json["refused"].push_back({{"path", refused.path.string()}, {"reason", refused.reason}});
    }
    print_json(json);
  } else if (flags.name.empty()) {
    print_overview(registry);
  } else {
    for (const Operation* operation : selected) {
      if (operation != selected.front()) print("\n");
      print_operation(*operation);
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
