#include "report/catalogue.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/device_info.hpp"
#include "base/text.hpp"
#include "registry/arguments.hpp"

namespace kp::host {
namespace {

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
                                   {in_place, "in_place"},
                                   {concurrent, "concurrent"},
                                   {unaligned, "unaligned"},
                                   {on_request, "on_request"}}) {
    if (implementation.has(flag)) names.emplace_back(name);
  }
  return names;
}

Json operation_to_json(const Operation& operation) {
  Json json{{"name", operation.name},
            {"plugin", operation.plugin->raw->name},
            {"summary", text_or_empty(operation.raw->summary)},
            {"inputs", input_names(operation)},
            {"outputs", operation.raw->output_count},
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

}  // namespace

std::string operation_text(const Operation& operation) {
  std::string text;
  text += fmt::format("{}({}), from {}\n  {}\n", operation.name, joined(input_names(operation)),
                      operation.plugin->path.string(), text_or_empty(operation.raw->summary));
  if (!operation.parameters().empty()) text += "\nparameters\n";
  for (const kp_parameter* parameter : operation.parameters()) {
    const std::string fallback = text_or_empty(parameter->default_value);
    text +=
        fmt::format("  {}: {}{}{}{}\n      {}\n", parameter->name, describe_type(*parameter),
                    parameter->required != 0 ? ", required" : "",
                    fallback.empty() ? "" : ", default ", fallback, text_or_empty(parameter->help));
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
  text += "\nimplementations\n" + format_table(rows, "lll");
  return text;
}

std::string registry_text(const Registry& registry) {
  std::string text;
  std::vector<Row> plugins;
  for (const Plugin& plugin : registry.plugins()) {
    plugins.push_back({plugin.raw->name, text_or_empty(plugin.raw->version), plugin.path.string()});
  }
  text += "plugins\n" + format_table(plugins, "lll") + "\noperations\n";
  for (const auto& [name, operation] : registry.operations()) {
    std::vector<std::string> parameters;
    for (const kp_parameter* parameter : operation.parameters())
      parameters.emplace_back(parameter->name);
    text += fmt::format("  {}({}): {}\n", name, joined(input_names(operation)),
                        text_or_empty(operation.raw->summary));
    if (!parameters.empty()) text += "      parameters: " + joined(parameters) + "\n";
    text += "      impl: " + joined(operation.implementation_names()) + "\n";
  }
  if (!registry.refused().empty()) text += "\nrefused\n";
  for (const Refused& refused : registry.refused()) {
    text += fmt::format("  {}: {}\n", refused.path.string(), refused.reason);
  }
  return text;
}

Json registry_json(const Registry& registry, const std::vector<const Operation*>& selected) {
  Json json{{"plugins", Json::array()}, {"operations", Json::array()}, {"refused", Json::array()}};
  for (const Plugin& plugin : registry.plugins()) {
    json["plugins"].push_back({{"name", plugin.raw->name},
                               {"version", text_or_empty(plugin.raw->version)},
                               {"path", plugin.path.string()}});
  }
  for (const Operation* operation : selected)
    json["operations"].push_back(operation_to_json(*operation));
  for (const Refused& refused : registry.refused()) {
    json["refused"].push_back({{"path", refused.path.string()}, {"reason", refused.reason}});
  }
  return json;
}

}  // namespace kp::host
