// The functions of host.h that give reports. Each has the plugins to itself while it works.
#include <nlohmann/json.hpp>

#include "api/c/handles.hpp"
#include "base/text.hpp"
#include "measure/html/page.hpp"
#include "plan/inference.hpp"
#include "plan/saves.hpp"
#include "report/catalogue.hpp"
#include "report/measurements.hpp"
#include "report/plan_view.hpp"
#include "report/verdict_report.hpp"
#include "verify/conformance/conformance.hpp"

using namespace kp::host;

namespace {

struct OwnedReport : kp_report {
  OwnedReport(std::string in_words, const Json& document, bool has_passed = true,
              std::string page = {})
      : kp_report{},
        words(std::move(in_words)),
        data(format_json(document)),
        markup(std::move(page)) {
    static_cast<kp_report&>(*this) = {words.c_str(), data.c_str(),
                                      markup.empty() ? nullptr : markup.c_str(), has_passed};
  }

  std::string words, data, markup;
};

template <class Body>
const kp_error* make_report(kp_context* context, const kp_listener* listening,
                            const kp_report** report, const Body& body) {
  return as_error([&] {
    const Listener listener(listening);
    const std::scoped_lock lock(plugin_mutex());
    *report = body(*context->registry(), listener);
  });
}

Watchdog watching_for(Interruption& interruption) {
  return {.begin = [&](const std::string&, bool) { interruption.checkpoint(); }};
}

// The whole pipeline is timed on several copies of its inputs, each loaded as a literal is.
void copy_arrays(Request& request) {
  const std::unique_ptr<Device> host = open_cpu();
  Porter porter(*host);
  for (std::size_t i = 0; i < request.names.size(); ++i) {
    const Word name{request.names[i]};
    auto& supplied = std::get<Supplied>(input_named(request.pipeline, name).source);
    const GpuScope scope(gpu_of(request.raw.inputs[i]));
    porter.bring_in(request.raw.inputs[i], supplied.values.emplace(supplied.type),
                    request.raw.stream);
  }
}

}  // namespace

void kp_report_free(const kp_report* report) { delete static_cast<const OwnedReport*>(report); }

const kp_error* kp_ops(kp_context* context, const kp_report** report) {
  return make_report(context, nullptr, report, [](const Registry& registry, const Listener&) {
    std::vector<const Operation*> all;
    for (const auto& [name, operation] : registry.operations()) all.push_back(&operation);
    return new OwnedReport(registry_text(registry), registry_json(registry, all));
  });
}

const kp_error* kp_check(kp_context* context, const kp_request* given, const kp_listener* listening,
                         const kp_report** report) {
  return make_report(
      context, listening, report, [&](const Registry& registry, const Listener& listener) {
        const Request request(given, listener, true);
        const Plan plan = make_plan(request.pipeline, registry, request.options);
        std::vector<std::filesystem::path> writes;
        for (const auto& [series, frame] : frames_of(plan))
          writes.push_back(frame.path.as_written());
        Json entry{{"file", plan.pipeline.where.file->name}};
        entry.update(check_json(plan, writes));
        return new OwnedReport(check_text(plan, writes), {{"pipelines", Json::array({entry})}});
      });
}

const kp_error* kp_bench(kp_context* context, const kp_request* given, uint32_t flags,
                         const kp_listener* listening, const kp_report** report) {
  return make_report(
      context, listening, report, [&](const Registry& registry, const Listener& listener) {
        Request request(given, listener);
        Interruption interruption = listener.interruption();
        BenchmarkOptions options{.plan = request.options,
                                 .contest = {.every_config = (flags & KP_BENCH_CONFIGS) != 0,
                                             .watchdog = watching_for(interruption)},
                                 .whole_only = (flags & KP_BENCH_WHOLE) != 0,
                                 .notes = listener.notes()};
        options.narrow_to(request.options.impl, registry);
        make_plan(request.pipeline, registry, options.plan);  // so that a mistake shows at once
        options.plan.notes = ignore_note;
        copy_arrays(request);
        options.limits = measure_limits(*request.device);
        const Json json = benchmark(request.pipeline, registry, *request.device, options);
        return new OwnedReport(bench_text(json), json, wrong_results(json).empty(),
                               html::benchmark_page(json));
      });
}

const kp_error* kp_tune(kp_context* context, const kp_request* given, const kp_listener* listening,
                        const kp_report** report) {
  return make_report(
      context, listening, report, [&](const Registry& registry, const Listener& listener) {
        Request request(given, listener);
        Interruption interruption = listener.interruption();
        const std::string only = lowercase(std::exchange(request.options.impl, {}));
        check_impl_name(registry, only);
        const Plan plan = make_plan(request.pipeline, registry, request.options);
        const Limits limits = measure_limits(*request.device);
        const std::vector<TunedStep> steps =
            tune(plan, *request.device, only, watching_for(interruption), [](auto, auto, auto&) {});
        note_unrecorded(steps, listener.notes());
        return new OwnedReport(tune_text(plan, steps, limits), tune_json(plan, steps, limits));
      });
}

const kp_error* kp_conformance(kp_context* context, const char* operation, const char* impl,
                               const char* device, uint64_t seed, const kp_listener* listening,
                               const kp_report** report) {
  return make_report(
      context, listening, report, [&](const Registry& registry, const Listener& listener) {
        const Word name{operation};
        const Operation& checked = operation_named(registry, name);
        Interruption interruption = listener.interruption();
        TestScope scope{.device = parse_device(device != nullptr ? device : "auto"),
                        .impl = lowercase(text_or_empty(impl)),
                        .in_this_process = [&] { interruption.checkpoint(); }};
        if (const auto names = checked.implementation_names();
            !scope.impl.empty() && std::ranges::count(names, scope.impl) == 0)
          reject({}, checked.name + " has no implementation " + in_quotes(scope.impl),
                 suggestion(scope.impl, names));
        std::optional<GpuScope> gpu;
        if (scope.includes(kp::DeviceKind::cuda)) {
          scope.no_gpu = why_no_gpu(scope.device.ordinal).value_or("");
          gpu.emplace(scope.device.ordinal);
        }
        std::vector<Verdict> verdicts;
        for (const Plugin& plugin : registry.plugins())
          std::ranges::copy(check_conformance(registry, plugin, scope, checked.name, seed),
                            std::back_inserter(verdicts));
        fail_if_all_skipped(verdicts, checked.name);
        return new OwnedReport(verdicts_text(verdicts) + verdict_totals(verdicts),
                               verdicts_json(verdicts), exit_for(verdicts) == Exit::done);
      });
}
