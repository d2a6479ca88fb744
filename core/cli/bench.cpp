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

Row result_row(const Json& step, const Json& result) {
  const std::string label = result_label(result);
  Row row = result_cells(result);
  row.insert(row.begin(), label + (label == step.value("chosen", "") ? " *" : ""));
  row.emplace_back(result_remark(result));
  return row;
}

void print_steps(const Json& report) {
  for (const Json* distinct : distinct_steps(report)) {
    const Json& step = *distinct;
    std::vector<std::string> types;
    for (const Json& input : step["inputs"]) types.push_back(input["type"]);
    std::vector<Row> rows{result_titles(step)};
    rows[0].insert(rows[0].begin(), "impl");
    for (const Json& result : step["results"]) rows.push_back(result_row(step, result));
    print(fmt::format("\n{}   {}\n{}", step_title(step), joined(types),
                      rows.size() > 1
                          ? format_table(rows, "l" + std::string(rows[0].size() - 1, 'r') + "l")
                          : ""));
    if (step.contains("unchecked")) print("  not checked: " + step.value("unchecked", "") + "\n");
    for (const Json& skipped : step["skipped"]) {
      print(fmt::format("  skipped {}: {}\n", skipped.value("impl", ""),
                        skipped.value("reason", "")));
    }
  }
  print("\nwhole pipeline, as `run` executes it (*): " + total_text(report));
  print(report.contains("failure")
            ? "\n"
            : fmt::format(", spread {:.1f}%\n", 100 * report.value("total_spread", 0.0)));
  if (report.contains("total_sustained_ms"))
    print("sustained: " + format_milliseconds(report["total_sustained_ms"]) + "\n");
}

void print_text(const Json& report) {
  const Json& limits = report["limits"];
  print(fmt::format(
      "{} on {} ({})\nmeasured limits: copy {:.0f} GB/s, float32 {:.3g} TFLOP/s, float64 {:.3g} "
      "TFLOP/s\n",
      report.value("pipeline", ""), report.value("device", ""), report.value("device_name", ""),
      limits.value("copy_gb_per_s", 0.0), limits.value("float32_tflop_per_s", 0.0),
      limits.value("float64_tflop_per_s", 0.0)));
  if (report.contains("caveat")) print(report.value("caveat", "") + "\n");
  if (!report.contains("sweep")) return print_steps(report);
  for (const Json& point : report["sweep"]["points"]) {
    print(fmt::format("\n== {} = {}\n", report["sweep"].value("param", ""),
                      point.value("value", "")));
    print_steps(point);
  }
}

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

  const Registry registry = flags.open_registry();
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
  // The first --impl runs the whole pipeline.
  const std::vector<std::string> impls = split(lowercase(flags.impl), ',');
  options.plan.impl = impls[0];
  if (!impls[0].empty() && impls[0] != "auto") options.contest.impls = impls;
  // Every mistake shows before any time is spent.
  for (const std::string& impl : impls) check_impl_name(registry, impl);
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
  flags.json ? print_json(report) : print_text(report);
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
