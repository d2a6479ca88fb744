#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/destinations.hpp"
#include "cli/plan_view.hpp"
#include "cli/shared_flags.hpp"
#include "device/jit.hpp"
#include "execute/prepared_step.hpp"

namespace kp::host {
namespace {

struct CheckFlags : SharedFlags {
  std::vector<std::string> files;
  bool compile = false;
};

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

void print_text(const std::string& file, const Plan& plan,
                const std::vector<std::filesystem::path>& writes) {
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
                  return {step != nullptr ? step->reason : explain(std::get<Loop>(action))};
                }),
      std::back_inserter(rows));
  print(fmt::format("{} on {}\n{}peak memory {}\n", file, describe_device(plan.device),
                    format_table(rows, "llll"),
                    format_bytes(static_cast<double>(plan.arena_bytes))));
  for (const std::filesystem::path& path : writes) print("writes " + path.string() + "\n");
}

Json check_file(const std::string& file, const Registry& registry, const DeviceInfo& device,
                const CheckFlags& flags) {
  const Plan plan =
      make_plan(load_pipeline(file, flags.overrides()), registry, flags.plan_options(device));
  if (flags.compile) {
    const auto steps = computes_in(plan.actions);
    prepare_side_by_side(steps.size(), [&](std::size_t i) {
      if (steps[i]->is_view) return;
      const PreparedStep compiled(steps[i]->task, steps[i]->offer, device);
    });
  }
  const std::vector<std::filesystem::path> writes = vet_outputs(plan, flags);
  if (!flags.json) print_text(file, plan, writes);
  Json json = plan_to_json(plan, [](const Action&, Json&) {});
  json["peak_memory_bytes"] = plan.arena_bytes;
  json["writes"] = std::vector<std::string>(writes.begin(), writes.end());
  return json;
}

Exit check(const CheckFlags& flags) {
  const Registry registry = flags.open_registry();
  const DeviceRequest request = parse_device(flags.device);
  const std::optional<std::string> no_gpu = request.kind == DeviceKind::cuda && built_with_cuda()
                                                ? why_no_gpu(request.ordinal)
                                                : std::nullopt;
  const bool imagined = no_gpu.has_value();
  if (imagined)
    print_note("there is no GPU to use (" + *no_gpu + "), so the plan is for one like an H100");
  const std::unique_ptr<Device> device = imagined ? nullptr : flags.open();
  const DeviceInfo info = imagined ? describe_nominal_gpu() : device->info();

  Exit exit = Exit::done;
  Json pipelines = Json::array();
  for (const std::string& file : flags.files) {
    Json& entry = pipelines.emplace_back(Json{{"file", file}});
    try {
      entry.update(check_file(file, registry, info, flags));
    } catch (const Error& error) {
      print_error(error);
      entry["error"] = error_to_json(error);
      exit = std::max(exit, error.exit());
    }
  }
  if (flags.json) print_json({{"pipelines", pipelines}});
  return exit;
}

}  // namespace

Command check_command() {
  const auto flags = std::make_shared<CheckFlags>();
  return {"check", "Validate pipelines and show their plans; needs no GPU and runs nothing",
          "  kernelpipe check pipelines/*.yaml\n"
          "  kernelpipe check heat.yaml --device cuda",
          flags->with_pipeline_flags({{"FILE", &flags->files, "The pipelines", "", true},
                                      {"--compile", &flags->compile,
                                       "Also compile their run-time kernels into the cache"}}),
          [flags] { return check(*flags); }};
}

}  // namespace kp::host
