#include "verify/checked_run.hpp"

#include <fmt/format.h>

#include <set>

#include "base/text.hpp"
#include "plan/planner.hpp"
#include "verify/expectations.hpp"
#include "verify/oracle.hpp"
#include "verify/pooled_reports.hpp"

namespace kp::host {
namespace {

constexpr std::size_t most_traced_launches = 20'000;

// The planner may have made several copies of a step or a loop.
void add_once(std::vector<Error>& failures, const Error& failure) {
  if (std::ranges::count(failures, failure.report(), &Error::report) == 0)
    failures.push_back(failure);
}

std::string share_hint(const Plan& plan, const std::string& result) {
  const std::optional<Split>& split = plan.values[plan.results.at(result).value].split;
  if (!split) return {};
  return fmt::format("that is in the share of rank {}, which starts at {} along axis {}",
                     plan.ranks.own, plan.ranks.share(split->rows).begin, split->axis);
}

class Run {
public:
  Run(const Plan& plan, Device& device, const RunOptions& options)
      : plan_(plan), device_(device), options_(options) {}

  RunReport finish() && {
    ExecutorOptions executing{.supervision = {options_.progress},
                              .saving = options_.saving,
                              .team = options_.team,
                              .notes = options_.notes};
    if (options_.verify || options_.trace) executing.watcher = std::bind_front(&Run::watch, this);
    together(options_.team, [&] {
      timed("allocate and compile", false,
            [&] { report_.executor = std::make_shared<Executor>(plan_, device_, executing); });
      timed("load inputs", false, [&] { report_.executor->load_inputs(); });
    });
    execute();
    report_.saved_frames = report_.executor->finish_saving();
    for (const Loop* loop : loops_in(plan_.actions)) {
      report_.passes[loop->id] =
          loop->condition ? report_.executor->loop_state(loop->id).passes : loop->repeat;
    }
    together(options_.team, [&] {
      timed("fetch results", false, [&] {
        for (const auto& [name, result] : plan_.results)
          report_.results[name] = report_.executor->fetch(name);
      });
      std::ranges::copy(find_failures(plan_, *report_.executor, report_.results),
                        std::back_inserter(report_.failures));
    });
    if (options_.team != nullptr) pool_reports(*options_.team, plan_, report_);
    for (const Marked& span : marked_) {
      report_.spans.push_back({span.name, device_.milliseconds(origin_, span.start),
                               device_.milliseconds(span.start, span.end), span.on_device});
    }
    return std::move(report_);
  }

private:
  struct Marked {
    std::string name;
    bool on_device;
    Mark start;
    Mark end;
  };

  void add_failure(const std::string& cause, const Location& where, const std::string& hint = {}) {
    add_once(report_.failures, {Exit::check_failed, cause, where, hint});
  }

  void timed(const std::string& name, bool on_device, const Work& work) {
    const Mark start = device_.mark();
    work();
    marked_.push_back({name, on_device, start, device_.mark()});
  }

  void execute() {
    std::vector<Mark> marks{device_.mark()};
    for (const Action& action : plan_.actions) {
      report_.executor->enqueue(action);
      marks.push_back(device_.mark());
      if (const auto* loop = std::get_if<Loop>(&action)) {
        marked_.push_back({loop->label(), true, marks.end()[-2], marks.back()});
      }
    }
    device_.synchronize();
    for (std::size_t i = 0; i < plan_.actions.size(); ++i) {
      report_.milliseconds[&plan_.actions[i]] = device_.milliseconds(marks[i], marks[i + 1]);
    }
    report_.total_milliseconds = device_.milliseconds(marks.front(), marks.back());
  }

  void watch(const Compute& step, const Pointers& inputs, const Pointers& outputs,
             const Work& launch) {
    const Work traced = [&] {
      if (!options_.trace || marked_.size() > most_traced_launches) return launch();
      timed(describe(plan_, step) + " " + step.offer.label(), true, launch);
      if (marked_.size() > most_traced_launches)
        options_.notes("the trace keeps only the first 20,000 launches");
    };
    const bool is_wanted = options_.verify && (step.task.group || !options_.groups_only);
    if (!is_wanted || settled_.contains(&step)) return traced();
    const std::string obstacle =
        report_.verified.contains(&step) ? "" : Oracle::why_none_for(step.task);
    if (!obstacle.empty()) {
      options_.notes(describe(plan_, step) + " is not verified: " + obstacle);
      settled_.insert(&step);
      return traced();
    }
    const Oracle oracle(step.task, view_all(device_, step.task.inputs, inputs));
    traced();
    const Comparison comparison = oracle.judge(view_all(device_, step.task.outputs, outputs));
    Verified& so_far = report_.verified[&step];
    so_far.error = std::max(so_far.error, comparison.relative_error());
    ++so_far.launches;
    so_far.inconclusive_launches += comparison.inconclusive ? 1 : 0;
    if (comparison.passed()) return;
    so_far.wrong = true;
    settled_.insert(&step);
    report_wrong(step, comparison);
  }

  void report_wrong(const Compute& step, const Comparison& comparison) {
    const Task& task = step.task;
    if (!task.group) {
      return add_failure(
          fmt::format("{} of {} disagrees with the reference: {}", step.offer.label(),
                      task.operation->name, comparison.summary()),
          task.where);
    }
    add_failure(
        fmt::format("{} of the fused `{}` disagrees with those steps' references: {}",
                    step.offer.label(), joined(member_labels(task), "; "), comparison.summary()),
        task.where,
        "an operation's description may be wrong, which `kernelpipe plugin check` "
        "finds; --no-fuse does without");
  }

  const Plan& plan_;
  Device& device_;
  const RunOptions& options_;
  Mark origin_ = device_.mark();
  std::vector<Marked> marked_;
  std::set<const Compute*> settled_;  // reported once, however many passes follow
  RunReport report_;
};

}  // namespace

std::vector<Error> find_failures(const Plan& plan, Executor& executor,
                                 const std::map<std::string, HostTensor>& results) {
  executor.check_requirements();
  std::vector<Error> failures;
  for (const Loop* loop : loops_in(plan.actions)) {
    if (!loop->condition) continue;
    const LoopState state = executor.loop_state(loop->id);
    const Word& condition = loop->condition->text;
    if (state.read_nan) {
      add_once(failures,
               {Exit::check_failed, fmt::format("`while` read a NaN after {} passes", state.passes),
                condition.where});
    } else if (state.unmet && !loop->unmet_is_ok) {
      add_once(failures,
               {Exit::check_failed,
                fmt::format("`{}` still holds after all {} passes", condition.text, loop->repeat),
                condition.where, "raise `repeat`, or allow this with `unmet: ok`"});
    }
  }
  for (const Expectation& expected : plan.pipeline.expectations) {
    if (const auto failure = check_expectation(expected, results)) {
      add_once(failures, {Exit::check_failed,
                          fmt::format("{} is not as expected: {}", expected.name.text, *failure),
                          expected.name.where, share_hint(plan, expected.name.text)});
    }
  }
  return failures;
}

RunReport run_checked(const Plan& plan, Device& device, const RunOptions& options) {
  return Run(plan, device, options).finish();
}

void add_output_files(const Plan& plan, const RunReport& report, OutputFiles& files) {
  for (auto& [path, members] : output_files(plan)) {
    for (NamedTensor& member : members) member.tensor = report.results.at(member.name);
    files.add(path, members);
  }
}

}  // namespace kp::host
