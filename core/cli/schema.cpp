// The JSON Schema of pipeline files. It helps an editor; `check` has the last word.
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/print.hpp"
#include "cli/shared_flags.hpp"

namespace kp::host {
namespace {

// All that does not depend on the plugins.
constexpr const char* skeleton = R"json({
"$schema": "http://json-schema.org/draft-07/schema#",
"title": "kernelpipe pipeline",
"type": "object",
"properties": {
  "version": {"const": 1},
  "description": {"$ref": "#/definitions/scalar"},
  "params": {"type": ["object", "null"], "propertyNames": {"$ref": "#/definitions/name"},
             "description": "Values that $name stands for; --set overrides them"},
  "define": {"type": ["object", "null"], "additionalProperties": {"$ref": "#"}, "patternProperties": {"^x-": {}},
             "description": "Pipelines that `use` runs by name"},
  "inputs": {"type": ["object", "null"], "additionalProperties": {"$ref": "#/definitions/input"}},
  "steps": {"$ref": "#/definitions/steps"},
  "outputs": {"type": ["object", "array", "string", "null"], "items": {"$ref": "#/definitions/name"}, "additionalProperties": {"anyOf": [
    {"$ref": "#/definitions/output"}, {"type": "array", "items": {"$ref": "#/definitions/output"}}]}},
  "expect": {"type": ["object", "null", "string"], "pattern": "\\$", "additionalProperties": {"anyOf": [
    {"$ref": "#/definitions/expectation"}, {"type": "array", "items": {"$ref": "#/definitions/expectation"}}]}},
  "x-test": {"type": "object", "description": "Params that `kernelpipe test` sets"}},
"patternProperties": {"^x-": {}},
"additionalProperties": false,
"definitions": {
  "param": {"type": "string", "pattern": "\\$"},
  "scalar": {"type": ["string", "number", "boolean"]},
  "name": {"anyOf": [{"type": "string", "pattern": "^[A-Za-z_][A-Za-z0-9_]*$|\\$"}, {"type": "boolean"}]},
  "names": {"anyOf": [{"$ref": "#/definitions/name"}, {"type": "array", "items": {"$ref": "#/definitions/name"}}]},
  "bindings": {"type": "object", "additionalProperties": {"$ref": "#/definitions/name"}},
  "boolean": {"anyOf": [{"type": "boolean"}, {"enum": ["yes", "no", "on", "off", 0, 1]}, {"$ref": "#/definitions/param"}]},
  "number": {"type": ["number", "string"]},
  "integer": {"type": ["integer", "string"]},
  "integers": {"type": ["integer", "string", "array"], "items": {"$ref": "#/definitions/integer"}},
  "array": {"type": ["number", "string", "array"], "items": {"$ref": "#/definitions/array"}},
  "columns": {"type": ["string", "number", "boolean", "array"], "items": {"$ref": "#/definitions/scalar"}, "minItems": 1,
              "description": "Of a table: header names, or positions from 0"},
  "input": {
    "type": ["string", "number", "object"], "examples": ["given"],
    "properties": {
      "file": {"type": "string", "description": ".npy, .npz, .safetensors, .safetensors.index.json, .csv, .tsv, .txt or .png"},
      "key": {"$ref": "#/definitions/scalar"},
      "columns": {"$ref": "#/definitions/columns"},
      "skip_rows": {"$ref": "#/definitions/integer"}, "header": {"$ref": "#/definitions/boolean"},
      "fill": {"$ref": "#/definitions/number"},
      "random": {"$ref": "#/definitions/distribution"},
      "values": {"$ref": "#/definitions/array"},
      "shape": {"$ref": "#/definitions/integers"},
      "like": {"$ref": "#/definitions/name"},
      "dtype": {"$ref": "#/definitions/dtype"},
      "memory": {"$ref": "#/definitions/memory"},
      "seed": {"$ref": "#/definitions/integer"},
      "low": {"$ref": "#/definitions/number"}, "high": {"$ref": "#/definitions/number"},
      "mean": {"$ref": "#/definitions/number"}, "std": {"$ref": "#/definitions/number"}},
    "anyOf": [{"required": ["file"]}, {"required": ["fill"]}, {"required": ["random"]}, {"required": ["values"]}],
    "additionalProperties": false},
  "output": {
    "type": ["string", "object"], "examples": ["print"],
    "properties": {
      "file": {"type": "string"},
      "colormap": {"$ref": "#/definitions/colormap"},
      "range": {"$ref": "#/definitions/array"}},
    "required": ["file"], "additionalProperties": false},
  "expectation": {
    "type": "object", "minProperties": 1,
    "properties": {
      "value": {"$ref": "#/definitions/array"},
      "file": {"type": "string"}, "key": {"$ref": "#/definitions/scalar"},
      "columns": {"$ref": "#/definitions/columns"},
      "skip_rows": {"$ref": "#/definitions/integer"}, "header": {"$ref": "#/definitions/boolean"},
      "equals": {"$ref": "#/definitions/name"},
      "min": {"$ref": "#/definitions/number"}, "max": {"$ref": "#/definitions/number"},
      "rtol": {"$ref": "#/definitions/number"}, "atol": {"$ref": "#/definitions/number"}},
    "additionalProperties": false},
  "steps": {"type": ["array", "null"], "items": {
    "type": "object",
    "if": {"required": ["op"]}, "then": {"$ref": "#/definitions/operation"},
    "else": {"anyOf": [{"$ref": "#/definitions/assign"}, {"$ref": "#/definitions/loop"},
                       {"$ref": "#/definitions/use"}, {"$ref": "#/definitions/for"}, {"$ref": "#/definitions/if"},
                       {"$ref": "#/definitions/every"}, {"$ref": "#/definitions/save"}]}}},
  "every": {
    "properties": {
      "every": {"type": ["integer", "string"], "minimum": 1, "description": "Runs in each such pass of the nearest loop"},
      "name": {"$ref": "#/definitions/scalar"},
      "steps": {"$ref": "#/definitions/steps"}},
    "patternProperties": {"^x-": {}}, "required": ["every", "steps"], "additionalProperties": false},
  "save": {
    "properties": {"save": {"$ref": "#/properties/outputs"}, "name": {"$ref": "#/definitions/scalar"}},
    "patternProperties": {"^x-": {}}, "required": ["save"], "additionalProperties": false},
  "use": {
    "properties": {
      "use": {"type": "string", "description": "A name under `define`, or a .yaml file"},
      "with": {"type": ["object", "string", "null"], "description": "Its params"},
      "in": {"$ref": "#/definitions/names"}, "out": {"$ref": "#/definitions/names"},
      "name": {"$ref": "#/definitions/scalar"}},
    "patternProperties": {"^x-": {}}, "required": ["use"], "additionalProperties": false},
  "for": {
    "properties": {
      "for": {"type": "object", "minProperties": 1, "description": "Lists or ranges that walk together",
              "additionalProperties": {"type": ["array", "string"], "pattern": "range|\\$"}},
      "name": {"$ref": "#/definitions/scalar"},
      "steps": {"$ref": "#/definitions/steps"}},
    "patternProperties": {"^x-": {}}, "required": ["for", "steps"], "additionalProperties": false},
  "if": {
    "properties": {
      "if": {"type": ["string", "number", "boolean"], "description": "Over params, sizes and scalars"},
      "name": {"$ref": "#/definitions/scalar"},
      "steps": {"$ref": "#/definitions/steps"}, "else": {"$ref": "#/definitions/steps"}},
    "patternProperties": {"^x-": {}}, "required": ["if", "steps"], "additionalProperties": false},
  "assign": {
    "properties": {"assign": {"$ref": "#/definitions/bindings"}, "name": {"$ref": "#/definitions/scalar"}},
    "patternProperties": {"^x-": {}}, "required": ["assign"], "additionalProperties": false},
  "loop": {
    "properties": {
      "repeat": {"type": ["integer", "string"], "description": "The most passes"},
      "while": {"type": ["string", "number"], "description": "Over scalars; tested before each pass"},
      "unmet": {"$ref": "#/definitions/unmet"},
      "count": {"$ref": "#/definitions/name"},
      "collect": {"$ref": "#/definitions/bindings"},
      "name": {"$ref": "#/definitions/scalar"},
      "steps": {"$ref": "#/definitions/steps"}},
    "patternProperties": {"^x-": {}}, "required": ["repeat", "steps"], "additionalProperties": false}}
})json";

Json reference(const std::string& definition) { return {{"$ref", "#/definitions/" + definition}}; }

// JSON Schema has no flag for ignoring case.
std::string in_any_case(const std::vector<std::string>& words) {
  std::string pattern;
  for (const std::string& word : words) {
    if (!pattern.empty()) pattern += '|';
    for (const unsigned char c : word) {
      if (std::isalpha(c) != 0) {
        pattern += fmt::format("[{:c}{:c}]", std::tolower(c), std::toupper(c));
      } else {
        pattern += c < 0x80 ? fmt::format("\\x{:02x}", c) : std::string(1, static_cast<char>(c));
      }
    }
  }
  return "^(" + pattern + ")$";
}

// The enum is what an editor offers.
Json choice_of(const std::vector<std::string>& words) {
  return {{"anyOf", Json::array({{{"enum", words}},
                                 {{"type", "string"}, {"pattern", in_any_case(words)}},
                                 reference("param")})}};
}

Json parameter_schema(const kp_parameter& parameter) {
  constexpr std::array definitions{"boolean",  "integer", "number", "",      "scalar",
                                   "integers", "array",   "dtype",  "scalar"};
  Json schema = parameter.type == KP_PARAMETER_CHOICE
                    ? choice_of({parameter.choices, parameter.choices + parameter.choice_count})
                    : Json{{"allOf", Json::array({reference(definitions.at(parameter.type))})}};
  schema["description"] = text_or_empty(parameter.help);
  return schema;
}

Json operation_schema(const Operation& operation) {
  std::vector<std::string> impls = operation.implementation_names();
  impls.emplace_back("auto");
  for (const char* name : {"tuned", "cublas"}) {
    if (is_unbuilt_gpu_name(operation, name)) impls.emplace_back(name);
  }
  Json properties{{"op", {{"description", text_or_empty(operation.raw->summary)}}},
                  {"in", reference("names")},
                  {"out", reference("names")},
                  {"impl", choice_of(impls)},
                  {"config", reference("scalar")},
                  {"name", reference("scalar")}};
  std::vector<std::string> required{"out"};
  const bool may_infer =
      std::ranges::count(operation.parameters(), KP_PARAMETER_EXPRESSION, &kp_parameter::type) > 0;
  if (operation.raw->min_inputs > 0 && !may_infer) required.emplace_back("in");
  for (const kp_parameter* parameter : operation.parameters()) {
    properties[parameter->name] = parameter_schema(*parameter);
    if (parameter->required != 0) required.emplace_back(parameter->name);
  }
  return {{"if", {{"properties", {{"op", {{"pattern", in_any_case({operation.name})}}}}}}},
          {"then",
           {{"properties", properties},
            {"patternProperties", {{"^x-", Json::object()}}},
            {"required", required},
            {"additionalProperties", false}}}};
}

Exit print_schema(const SharedFlags& flags) {
  const Context context = flags.open_context();
  const Registry& registry = *context.registry();
  Json schema = Json::parse(skeleton);
  Json& definitions = schema["definitions"];
  definitions["dtype"] = choice_of({"float32", "float64", "float16", "bfloat16", "int32", "int64",
                                    "f32", "f64", "f16", "bf16", "i32", "i64"});
  definitions["distribution"] = choice_of({"uniform", "normal"});
  definitions["memory"] = choice_of({"device", "mapped"});
  definitions["colormap"] = choice_of({"viridis", "gray"});
  definitions["unmet"] = choice_of({"error", "ok"});
  definitions["operation"]["properties"]["op"] = choice_of(registry.operation_names());
  for (const auto& [name, operation] : registry.operations()) {
    definitions["operation"]["allOf"].push_back(operation_schema(operation));
  }
  print_json(schema);
  return Exit::done;
}

}  // namespace

Command schema_command() {
  const auto flags = std::make_shared<SharedFlags>();
  return {"schema", "Print the JSON Schema of pipeline files, for the plugins installed",
          "  kernelpipe schema > kernelpipe.schema.json", flags->with_basic_flags({}),
          [flags] { return print_schema(*flags); }};
}

}  // namespace kp::host
