#include "report/plan_view.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "registry/prediction.hpp"
#include "report/traffic.hpp"

namespace kp::host {
namespace {

using Visitor = std::function<void(const Action&, const std::vector<const Loop*>& enclosing)>;

void visit_steps(const Block& block, const Visitor& visitor,
                 std::vector<const Loop*> enclosing = {}) {
  for (const Action& action : block) {
    const auto* loop = std::get_if<Loop>(&action);
    const bool is_shown = match(
        action, [](const Compute&) { return true; }, [](const Copy&) { return false; },
        [](const Append&) { return false; }, [](const Save&) { return true; },
        [](const Require&) { return false; }, [](const Transfer&) { return true; },
        [](const Combine&) { return true; }, [](const Loop&) { return true; });
    if (is_shown) visitor(action, enclosing);
    if (loop != nullptr) enclosing.push_back(loop);
    for (const Block* inner : blocks(action)) visit_steps(*inner, visitor, enclosing);
    if (loop != nullptr) enclosing.pop_back();
  }
}

std::string describe_save(const Save& save) {
  std::vector<std::string> names;
  for (const Output& output : save.outputs) {
    if (std::ranges::count(names, output.name.text) == 0) names.push_back(output.name.text);
  }
  return "save " + joined(names);
}

std::string describe_loop(const Loop& loop) {
  if (loop.is_head) return fmt::format("the first {} passes of the next loop", loop.repeat);
  if (loop.part && loop.part->offset > 0)
    return fmt::format("in pass {} of each stretch", loop.part->offset + 1);
  if (loop.part) return fmt::format("{} plain pass{}", loop.repeat, loop.repeat == 1 ? "" : "es");
  if (loop.has_parts) {
    return fmt::format("{}{}repeat {}, in stretches of {}", loop.name,
                       loop.name.empty() ? "" : ": ", loop.repeat, loop.stride);
  }
  if (loop.kind == Loop::Kind::every_arm)
    return fmt::format("{}{}every {}", loop.name, loop.name.empty() ? "" : ": ", loop.every);
  if (loop.kind == Loop::Kind::else_arm) return "else";
  if (loop.is_arm())
    return fmt::format("{}{}if {}", loop.name, loop.name.empty() ? "" : ": ",
                       loop.condition->text.text);
  return fmt::format("{}{}repeat {}{}{}", loop.name, loop.name.empty() ? "" : ": ", loop.repeat,
                     loop.condition ? " while " : "",
                     loop.condition ? loop.condition->text.text : "");
}

std::string loop_mode(const Plan& plan, const Loop& loop) {
  if (plan.device.kind == DeviceKind::cuda && loop.host_reason.empty()) return "graph";
  return loop.is_arm() ? "host" : "host loop";
}

Json loop_to_json(const Plan& plan, const Loop& loop) {
  Json json{{"name", loop.name}, {"line", loop.where.line}};
  if (loop.is_arm()) {
    json["arm"] = loop.kind == Loop::Kind::every_arm ? "every"
                  : loop.kind == Loop::Kind::if_arm  ? "if"
                                                     : "else";
    json["condition"] = loop.condition->text.text;
  } else {
    json["repeat"] = loop.repeat;
  }
  json.update({{"mode", loop_mode(plan, loop)},
               {"reason", loop.host_reason},
               {"passes_a_trip", passes_a_trip(loop)},
               {"why_not_blocked", (loop.has_parts ? first_part(loop) : loop).why_not_blocked}});
  return json;
}

Json operand_to_json(const Operand& operand) {
  return {{"name", operand.name}, {"dtype", to_string(operand.dtype)}, {"shape", operand.shape}};
}

Json step_to_json(const Plan& plan, const Compute& step) {
  Json json{{"op", step.task.operation->name},
            {"impl", step.offer.implementation->name},
            {"config", step.offer.config},
            {"reason", step.reason},
            {"name", step.name},
            {"line", step.task.where.line},
            {"file", step.task.where.file->name},
            {"use", use_path(step.task.where)},
            {"in", Json::array()},
            {"out", Json::array()},
            {"fused", member_labels(step.task)},
            {"view", step.is_view},
            {"workspace_bytes", step.offer.workspace_bytes}};
  if (!step.why_not_divided.empty()) json["why_not_divided"] = step.why_not_divided;
  const std::optional<double> predicted = predicted_seconds(step.task, step.offer, plan.device);
  json["predicted_ms"] = predicted ? Json(1e3 * *predicted) : Json();
  for (const Operand& input : step.task.inputs) json["in"].push_back(operand_to_json(input));
  for (const ValueId output : step.outputs)
    json["out"].push_back(operand_to_json(plan.values[output].type));
  return json;
}

std::string explain(const Compute& step) {
  if (step.why_not_divided.empty()) return step.reason;
  return step.reason + "; whole on every rank: " + step.why_not_divided;
}

std::string explain(const Loop& loop) {
  std::vector<std::string> facts;
  if (!loop.host_reason.empty()) facts.push_back(loop.host_reason);
  if (!loop.why_not_blocked.empty()) facts.push_back("one pass at a time: " + loop.why_not_blocked);
  if (loop.stride > 1 && !loop.has_parts) {
    const Int64 passes = passes_a_trip(loop);
    facts.push_back(fmt::format("{} pass{} a trip", passes, passes == 1 ? "" : "es"));
  }
  return joined(facts, "; ");
}

}  // namespace

std::vector<Row> plan_rows(const Plan& plan, const std::function<Row(const Action&)>& more) {
  std::vector<Row> rows;
  visit_steps(plan.actions, [&](const Action& action, const auto& enclosing) {
    const std::string indent(2 * enclosing.size(), ' ');
    if (const auto* save = std::get_if<Save>(&action))
      return rows.push_back({indent + describe_save(*save)});
    if (std::holds_alternative<Transfer>(action) || std::holds_alternative<Combine>(action)) {
      if (Row row = traffic_row(plan, action); !row.empty())
        rows.emplace_back(std::move(row))[0].insert(0, indent);
      return;
    }
    const auto* step = std::get_if<Compute>(&action);
    Row row;
    if (step != nullptr) {
      std::vector<std::string> types;
      types.reserve(step->task.outputs.size());
      for (const TensorType& type : step->task.outputs) types.push_back(to_string(type));
      row = {indent + describe(plan, *step), step->task.group ? "" : joined(types),
             step->offer.label()};
    } else {
      const Loop& loop = std::get<Loop>(action);
      row = {indent + describe_loop(loop), "", loop_mode(plan, loop)};
    }
    std::ranges::move(more(action), std::back_inserter(row));
    rows.push_back(std::move(row));
    if (step == nullptr) return;
    for (const std::string& member : member_labels(step->task))
      rows.push_back({fmt::format("{}  | {}", indent, member)});
  });
  return rows;
}

Json plan_to_json(const Plan& plan, const std::function<void(const Action&, Json&)>& more) {
  Json json{{"device", to_string(plan.device.kind)},
            {"device_name", plan.device.name},
            {"ranks", plan.ranks.count},
            {"steps", Json::array()},
            {"loops", Json::array()},
            {"branches", Json::array()}};
  std::map<std::size_t, std::size_t> positions;  // by id
  visit_steps(plan.actions, [&](const Action& action, const auto& enclosing) {
    const auto* loop = std::get_if<Loop>(&action);
    if (loop == nullptr && !std::holds_alternative<Compute>(action)) return;
    Json entry =
        loop == nullptr ? step_to_json(plan, std::get<Compute>(action)) : loop_to_json(plan, *loop);
    entry["loop"] = nullptr;
    entry["branch"] = nullptr;
    for (const Loop* outer : enclosing)
      entry[outer->is_arm() ? "branch" : "loop"] = positions.at(outer->id);
    more(action, entry);
    Json& list = json[loop == nullptr ? "steps" : loop->is_arm() ? "branches" : "loops"];
    if (loop != nullptr)
      positions[loop->id] = loop->part ? positions.at(loop->part->whole) : list.size();
    if (loop == nullptr || !(loop->is_head || loop->part)) list.push_back(std::move(entry));
  });
  return json;
}

std::string check_text(const Plan& plan, const std::vector<std::filesystem::path>& writes) {
  std::vector<Row> rows;
  for (const PlannedInput& input : plan.inputs) {
    const Operand& type = plan.values[input.value].type;
    rows.push_back(
        {type.name, to_string(type), "input", type.mapped ? "in mapped host memory" : ""});
  }
  std::ranges::move(
      plan_rows(plan,
                [](const Action& action) -> Row {
                  const auto* step = std::get_if<Compute>(&action);
                  return {step != nullptr ? explain(*step) : explain(std::get<Loop>(action))};
                }),
      std::back_inserter(rows));
  std::string text = fmt::format("{} on {}\n{}peak memory {}\n", plan.pipeline.where.file->name,
                                 describe_device(plan.device), format_table(rows, "llll"),
                                 format_bytes(static_cast<double>(plan.arena_bytes)));
  if (plan.ranks.count > 1) text += traffic_text(plan);
  for (const std::filesystem::path& path : writes) text += "writes " + path.string() + "\n";
  return text;
}

Json check_json(const Plan& plan, const std::vector<std::filesystem::path>& writes) {
  Json json = plan_to_json(plan, [](const Action&, Json&) {});
  json["peak_memory_bytes"] = plan.arena_bytes;
  if (plan.ranks.count > 1) json["traffic"] = traffic_json(plan);
  json["writes"] = std::vector<std::string>(writes.begin(), writes.end());
  return json;
}

std::string describe_device(const DeviceInfo& device) {
  return fmt::format("{} ({})", to_string(device.kind), device.name);
}

}  // namespace kp::host
