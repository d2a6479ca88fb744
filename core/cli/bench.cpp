#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/destinations.hpp"
#include "cli/print.hpp"
#include "cli/sweep.hpp"
#include "cli/timeout.hpp"
#include "cli/verdicts.hpp"
#include "measure/baseline.hpp"
#include "measure/html/page.hpp"
#include "report/measurements.hpp"

namespace kp::host {
namespace {

struct BenchFlags : MeasuringFlags {
  std::string file;
  std::string sweep;
  std::string html;
  std::string baseline;
  std::string sustain;
  bool configs = false;
  bool whole = false;
};

Json measure(const BenchFlags& flags, const Watchdog& watchdog) {
  const auto [param, values] = flags.sweep.empty() ? Sweep{{}, {""}} : parse_sweep(flags.sweep);
  const Node document = load_document(flags.file);
  std::vector<Pipeline> pipelines;
  for (const std::string& value : values) {
    Overrides overrides = flags.overrides();
    if (!flags.sweep.empty()) overrides.params.push_back(fmt::format("{}={}", param, value));
    pipelines.push_back(
        read_pipeline(document, std::filesystem::path(flags.file).parent_path(), overrides));
  }

  const Context context = flags.open_context();
  const Registry& registry = *context.registry();
  const std::unique_ptr<Device> device = flags.open();
  BenchmarkOptions options{flags.plan_options(device->info()),
                           {.every_config = flags.configs, .watchdog = watchdog},
                           {},
                           flags.whole,
                           print_progress,
                           print_note};
  if (!flags.sustain.empty())
    options.contest.sustain_seconds =
        static_cast<double>(parse_count(flags.sustain, "--sustain", 1));
  // Every mistake shows before any time is spent.
  options.narrow_to(flags.impl, registry);
  for (const Pipeline& pipeline : pipelines) make_plan(pipeline, registry, options.plan);
  vet_report("--html", flags.html, flags);
  options.plan.notes = ignore_note;
  options.limits = measure_limits(*device);

  Json points = Json::array();
  for (const Pipeline& pipeline : pipelines)
    points.push_back(benchmark(pipeline, registry, *device, options));
  Json report = points.back();
  if (flags.sweep.empty()) return report;
  for (std::size_t i = 0; i < values.size(); ++i) points[i]["value"] = values[i];
  report["sweep"] = {{"param", param}, {"points", points}};
  return report;
}

Exit bench(const BenchFlags& flags, const Watchdog& watchdog) {
  const Json baseline = flags.baseline.empty() ? Json() : read_baseline(flags.baseline);
  const Json report = measure(flags, watchdog);
  if (!flags.html.empty()) {
    OutputFiles files;
    files.add_text(flags.html, html::benchmark_page(report));
    files.commit();
  }
  flags.json ? print_json(report) : print(bench_text(report));
  std::vector<std::string> failures = wrong_results(report);
  if (!baseline.is_null()) {
    std::ranges::move(find_slowdowns(report, baseline, print_note), std::back_inserter(failures));
  }
  for (const std::string& failure : failures) print_error({Exit::check_failed, failure});
  return failures.empty() ? Exit::done : Exit::check_failed;
}

}  // namespace

Command bench_command() {
  const auto flags = std::make_shared<BenchFlags>();
  return {"bench",
          "Check and time every implementation of every step and group, then the whole pipeline",
          "  kernelpipe bench matmul.yaml --impl tuned,cublas\n"
          "  kernelpipe bench matmul.yaml --sweep n=256,1024,4096 --html report.html",
          flags->with_measuring_flags(
              {{"FILE", &flags->file, "The pipeline", "", true},
               {"--configs", &flags->configs, "Time every configuration too"},
               {"--whole", &flags->whole, "Time only the whole pipeline"},
               {"--sustain", &flags->sustain,
                "Also time each after keeping the device busy with it", "SECONDS"},
               {"--sweep", &flags->sweep, "Repeat for each value of a param", "NAME=V1,V2"},
               {"--html", &flags->html, "Write a self-contained report", "FILE"},
               {"--baseline", &flags->baseline, "Exit 1 if slower than this earlier --json output",
                "FILE"}}),
          [flags] { return flags->watched(std::bind_front(bench, std::cref(*flags))); }};
}

}  // namespace kp::host
