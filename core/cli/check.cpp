#include <nlohmann/json.hpp>

#include "api/program.hpp"
#include "cli/destinations.hpp"
#include "cli/distribute.hpp"
#include "cli/print.hpp"
#include "cli/shared_flags.hpp"
#include "device/jit.hpp"
#include "execute/prepared_step.hpp"
#include "report/plan_view.hpp"

namespace kp::host {
namespace {

struct CheckFlags : SharedFlags, DistributeFlags {
  std::string ranks = "1";
  std::vector<std::string> files;
  bool compile = false;
};

Json check_file(const std::string& file, const Context& context, const DeviceInfo& device,
                const CheckFlags& flags) {
  const Int64 ranks = parse_count(flags.ranks, "--distribute", 1, 1 << 20);
  PlanOptions options = flags.plan_options(device);
  // One in the middle has two neighbours.
  options.distribution =
      flags.distribution({static_cast<int>((ranks - 1) / 2), static_cast<int>(ranks)});
  const Program program(context.registry(), load_pipeline(file, flags.overrides()), options);
  const Plan& plan = program.plan();
  if (flags.compile) {
    const auto steps = computes_in(plan.actions);
    prepare_side_by_side(steps.size(), [&](std::size_t i) {
      if (steps[i]->is_view) return;
      const PreparedStep compiled(steps[i]->task, steps[i]->offer, device);
    });
  }
  const std::vector<std::filesystem::path> writes = vet_outputs(plan, flags);
  if (!flags.json) print(check_text(plan, writes));
  return check_json(plan, writes);
}

Exit check(const CheckFlags& flags) {
  const Context context = flags.open_context();
  const std::optional<DeviceInfo> nominal = stand_in_for(parse_device(flags.device), print_note);
  const std::unique_ptr<Device> device = nominal ? nullptr : flags.open();
  const DeviceInfo info = nominal ? *nominal : device->info();

  Exit exit = Exit::done;
  Json pipelines = Json::array();
  for (const std::string& file : flags.files) {
    Json& entry = pipelines.emplace_back(Json{{"file", file}});
    try {
      entry.update(check_file(file, context, info, flags));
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
          flags->with_pipeline_flags(flags->with_distribution_flags(
              {{"FILE", &flags->files, "The pipelines", "", true},
               {"--compile", &flags->compile, "Also compile their run-time kernels into the cache"},
               {"--distribute", &flags->ranks,
                "Show the plan and the traffic of one rank among so many", "RANKS"}})),
          [flags] { return check(*flags); }};
}

}  // namespace kp::host
