#include "verify/conformance/conformance.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/emulator_mode.hpp"
#include "base/text.hpp"
#include "verify/conformance/examiner.hpp"

namespace kp::host {
namespace conformance {
namespace {

using Kind = Finding::Kind;
using Status = Verdict::Status;

constexpr std::size_t most_lanes = 16;  // each opens the GPU, which takes time and memory
constexpr std::chrono::seconds time_to_shrink{3};

/// One implementation in one configuration, and its record so far.
struct Subject {
  const Operation* operation = nullptr;
  Offer offer{};
  int passed = 0;
  double seconds = 0;
  std::string last_refusal{};
  std::optional<Case> failing_case{};
  Finding failure{};
  bool hung = false;

  DeviceKind device() const { return offer.implementation->device(); }
};

struct Draw {
  Family family;
  std::vector<Case> cases{};
  bool fits = false;
  std::string refusal{};
};

class Suite {
public:
  Suite(const Plugin& plugin, const TestScope& scope, std::uint64_t seed)
      : plugin_(plugin), scope_(scope), seed_(seed), examiner_(scope) {}

  void add(const Operation& operation) {
    const std::size_t first = subjects_.size();
    bool has_any = false;
    for (const Implementation& implementation : operation.implementations) {
      if (implementation.plugin != &plugin_) continue;
      has_any = true;
      add_subjects(operation, implementation);
    }
    if (subjects_.size() == first && (has_any || operation.plugin != &plugin_)) return;
    try {
      add_cases(operation);
    } catch (const Error& error) {
      subjects_.resize(first);
      fail_operation(operation, error.location().file ? error.report() : error.what());
    }
  }

  std::vector<Verdict> run() {
    examine_all();
    for (const Draw& draw : draws_) {
      if (draw.fits || draw.refusal.empty()) continue;
      fail_operation(*draw.family.operation,
                     fmt::format("it refuses its own sample {} in {}: {}",
                                 in_quotes(text_or_empty(draw.family.sample->shapes)),
                                 to_string(draw.family.dtype), draw.refusal));
    }
    for (Subject& subject : subjects_) {
      if (subject.failing_case && !subject.hung) shrink(subject);
      verdicts_.push_back(verdict_on(subject));
    }
    std::ranges::stable_sort(verdicts_, {}, &Verdict::subject);
    return verdicts_;
  }

private:
  void fail_operation(const Operation& operation, const std::string& reason) {
    verdicts_.push_back({.subject = operation.name, .status = Status::failed, .detail = reason});
  }

  void add_subjects(const Operation& operation, const Implementation& implementation) {
    if (!scope_.includes(implementation.device())) return;
    if (!scope_.impl.empty() && implementation.name != scope_.impl) return;
    if (implementation.device() == DeviceKind::cuda && !scope_.no_gpu.empty()) {
      verdicts_.push_back(
          {operation.name, implementation.name, "cuda", Status::skipped, scope_.no_gpu});
      return;
    }
    if (implementation.has(KP_FLAG_JIT) && scope_.impl.empty() &&
        !compiles_unasked(implementation.device(), scope_.device.ordinal)) {
      verdicts_.push_back(
          {operation.name, implementation.name, "emulator", Status::skipped, needs_jit_emulator});
      return;
    }
    subjects_.push_back({&operation, {&implementation}});
    for (const std::string& config : implementation.configs()) {
      subjects_.push_back({&operation, {&implementation, config}});
    }
  }

  void add_cases(const Operation& operation) {
    if (operation.find("reference", DeviceKind::cpu) == nullptr) {
      reject({}, "it has no CPU implementation named reference, so nothing can be checked");
    }
    if (operation.raw->sample_count == 0)
      reject({}, "it declares no samples, so nothing can be checked");
    std::uint64_t index = 0;
    for (const Family& family : families_of(operation)) {
      Draw& draw = draws_.emplace_back(Draw{family});
      draw.cases = draw_cases(draw.family, philox(seed_, index++).first);
    }
  }

  // A family stays in one lane, so that its kernels are compiled once.
  void examine_all() {
    struct Item {
      Draw* draw;
      const Case* drawn;
      Subject* subject;
    };
    std::vector<Item> items;
    std::vector<std::vector<std::size_t>> lanes(
        std::min<std::size_t>(most_lanes, describe_cpu().multiprocessors));
    for (std::size_t i = 0; i < draws_.size(); ++i) {
      for (const Case& drawn : draws_[i].cases) {
        for (Subject& subject : subjects_) {
          if (subject.operation != drawn.family->operation) continue;
          lanes[i % lanes.size()].push_back(items.size());
          items.push_back({&draws_[i], &drawn, &subject});
        }
      }
    }

    const auto examine = [&](std::size_t index, const Tell& tell) {
      const auto [draw, drawn, subject] = items[index];
      if (subject->failing_case) return true;
      if (examiner_.examine(*drawn, subject->offer, tell).kind != Kind::failed) return true;
      subject->failing_case = *drawn;
      return subject->device() != DeviceKind::cuda;  // a GPU's errors stick to the process
    };
    run_isolated(lanes, scope_.timeout, examine, [&](std::size_t index, const PieceResult& result) {
      const auto [draw, drawn, subject] = items[index];
      const Finding finding = Finding::decode(result);
      subject->seconds += finding.seconds;
      if (finding.kind == Kind::unfit) draw->refusal = finding.detail;
      draw->fits |= finding.kind != Kind::unfit && finding.kind != Kind::omitted;
      if (finding.kind == Kind::passed) ++subject->passed;
      if (finding.kind == Kind::declined || subject->last_refusal.empty()) {
        subject->last_refusal = finding.detail;
      }
      if (finding.kind == Kind::failed) note_failure(*subject, *drawn, finding, result.hung);
    });
  }

  static void note_failure(Subject& subject, const Case& drawn, const Finding& finding, bool hung) {
    if (subject.failing_case && subject.failing_case->volume() <= drawn.volume()) return;
    subject.failing_case = drawn;
    subject.failure = finding;
    subject.hung = hung;
  }

  // Takes the smallest neighbour that still fails, until none does or time is up.
  void shrink(Subject& subject) {
    const auto deadline = std::chrono::steady_clock::now() + time_to_shrink;
    for (bool shrank = true; shrank && std::chrono::steady_clock::now() < deadline;) {
      shrank = false;
      const std::vector<Case> candidates = subject.failing_case->smaller();
      std::vector<std::size_t> lane(candidates.size());
      for (std::size_t i = 0; i < lane.size(); ++i) lane[i] = i;
      const auto examine = [&](std::size_t index, const Tell& tell) {
        if (shrank || std::chrono::steady_clock::now() > deadline) return true;
        shrank = examiner_.examine(candidates[index], subject.offer, tell).kind == Kind::failed;
        return true;
      };
      run_isolated({lane}, scope_.timeout, examine,
                   [&](std::size_t index, const PieceResult& result) {
                     const Finding finding = Finding::decode(result);
                     if (finding.kind != Kind::failed) return;
                     note_failure(subject, candidates[index], finding, result.hung);
                     shrank = true;
                   });
    }
  }

  static Verdict verdict_on(const Subject& subject) {
    Verdict verdict{subject.operation->name, subject.offer.label(), to_string(subject.device())};
    verdict.seconds = subject.seconds;
    if (subject.failing_case) {
      verdict.status = Status::failed;
      verdict.detail = subject.failure.detail;
      verdict.pipeline = subject.failing_case->pipeline(subject.offer, subject.failure.tolerance);
    } else if (subject.passed == 0) {
      verdict.status = Status::skipped;
      verdict.detail = "it took none of the samples: " + subject.last_refusal;
    } else {
      verdict.detail = fmt::format("{} case{}", subject.passed, subject.passed == 1 ? "" : "s");
    }
    return verdict;
  }

  const Plugin& plugin_;
  const TestScope& scope_;
  std::uint64_t seed_;
  Examiner examiner_;
  std::vector<Subject> subjects_;
  std::deque<Draw> draws_;  // cases point at their families
  std::vector<Verdict> verdicts_;
};

}  // namespace
}  // namespace conformance

std::vector<Verdict> check_conformance(const Registry& registry, const Plugin& plugin,
                                       const TestScope& scope, const std::string& operation,
                                       std::uint64_t seed) {
  conformance::Suite suite(plugin, scope, seed);
  for (const auto& [name, declared] : registry.operations()) {
    if (operation.empty() || operation == name) suite.add(declared);
  }
  return suite.run();
}

}  // namespace kp::host
