#include "verify/conformance/conformance.hpp"

#include <fmt/format.h>
#include <kernelpipe/fusion_abi.h>

#include <algorithm>
#include <set>

#include "base/emulator_mode.hpp"
#include "base/text.hpp"
#include "verify/conformance/examiner.hpp"

namespace kp::host {
namespace conformance {
namespace {

using Kind = Finding::Kind;
using Status = Verdict::Status;

constexpr std::size_t most_lanes = 16;
constexpr std::chrono::seconds time_to_shrink{3};

/// One implementation in one configuration, and its record so far.
struct Subject {
  const Operation* operation = nullptr;
  Offer offer{};
  int passed = 0;  ///< cases, of which some may be inconclusive or empty
  int inconclusive = 0;
  int empty = 0;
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
  std::set<const Subject*> refused{};    ///< those for which some sizes did not do
  std::set<const Subject*> satisfied{};  ///< those that passed odd sizes, or whole tiles
};

struct Item {
  Draw* draw;
  const Case* drawn;
  Subject* subject;
};

class Suite {
public:
  Suite(const Registry& registry, const Plugin& plugin, const TestScope& scope, std::uint64_t seed)
      : plugin_(plugin), scope_(scope), seed_(seed), examiner_(registry, scope) {}

  void add(const Operation& operation) {
    const std::size_t first = subjects_.size();
    bool has_any = false;
    for (const Implementation& implementation : operation.implementations) {
      if (implementation.plugin != &plugin_) continue;
      has_any = true;
      add_subjects(operation, implementation);
    }
    if (operation.plugin == &plugin_ && plugin_.extension(KP_EXTENSION_DESCRIBE) != nullptr)
      add_subjects(operation, description_subject());
    if (subjects_.size() == first && (has_any || operation.plugin != &plugin_)) return;
    try {
      add_cases(operation);
    } catch (const Error& error) {
      subjects_.resize(first);
      fail_operation(operation, error.location().file ? error.report() : error.what());
    }
  }

  std::vector<Verdict> run() {
    examine_all([](const Draw&, const Subject&) { return true; });
    for (const Int64 tile : {64, 128, 256}) {
      for (Draw& draw : draws_) draw.cases = draw_tiled_cases(draw.family, tile, seed_);
      examine_all([](const Draw& draw, const Subject& subject) {
        return draw.refused.contains(&subject) && !draw.satisfied.contains(&subject);
      });
    }
    for (const Draw& draw : draws_) {
      if (draw.fits || draw.refusal.empty()) continue;
      fail_operation(*draw.family.operation,
                     fmt::format("it refuses its own sample {} in {}: {}",
                                 in_quotes(text_or_empty(draw.family.sample->shapes)),
                                 to_string(draw.family.dtype), draw.refusal));
    }
    for (Subject& subject : subjects_) {
      const bool had_nothing_to_say = subject.offer.implementation == &description_subject() &&
                                      subject.passed == 0 && subject.last_refusal.empty();
      if (had_nothing_to_say && !subject.failing_case) continue;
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

  void run_lanes(const std::vector<std::vector<std::size_t>>& lanes, const Piece& piece,
                 const std::function<void(std::size_t, const PieceResult&)>& on_done) const {
    if (!scope_.in_this_process) return run_isolated(lanes, scope_.timeout, piece, on_done);
    for (const std::vector<std::size_t>& lane : lanes) {
      for (const std::size_t index : lane) {
        PieceResult result;
        piece(index, [&](const Fields& told) { result.told = told; });
        (*scope_.in_this_process)();
        on_done(index, result);
      }
    }
  }

  // A family stays in one lane, so that its kernels are compiled once. All that needs the GPU takes
  // the first lane: in exclusive-process mode, a second process could not open it.
  void examine_all(const std::function<bool(const Draw&, const Subject&)>& is_wanted) {
    std::vector<Item> items;
    std::vector<std::vector<std::size_t>> lanes(
        1 + std::min<std::size_t>(most_lanes, describe_cpu().multiprocessors));
    std::map<std::size_t, std::vector<std::pair<const Case*, Offer>>> compile_ahead;  // by item
    for (std::size_t i = 0; i < draws_.size(); ++i) {
      const std::size_t opening = items.size();
      items.push_back({&draws_[i], nullptr, nullptr});
      for (const Case& drawn : draws_[i].cases) {
        for (Subject& subject : subjects_) {
          if (subject.operation != drawn.family->operation || subject.failing_case ||
              !is_wanted(draws_[i], subject))
            continue;
          const bool on_gpu = subject.device() == DeviceKind::cuda;
          if (on_gpu && !compile_ahead.contains(opening)) lanes[0].push_back(opening);
          if (on_gpu) compile_ahead[opening].emplace_back(&drawn, subject.offer);
          lanes[on_gpu ? 0 : 1 + i % (lanes.size() - 1)].push_back(items.size());
          items.push_back({&draws_[i], &drawn, &subject});
        }
      }
    }

    std::set<const Subject*> failed;  // in this child
    const auto examine = [&](std::size_t index, const Tell& tell) {
      const auto [draw, drawn, subject] = items[index];
      if (subject == nullptr) return examiner_.compile_ahead(compile_ahead.at(index));
      if (subject->failing_case || failed.contains(subject)) return true;
      if (examiner_.examine(*drawn, subject->offer, tell).kind != Kind::failed) return true;
      failed.insert(subject);
      return subject->device() != DeviceKind::cuda;  // a GPU's errors stick to the process
    };
    run_lanes(lanes, examine, [&](std::size_t index, const PieceResult& result) {
      if (items[index].subject != nullptr)
        record(items[index], Finding::decode(result), result.hung);
    });
  }

  static void record(const Item& item, const Finding& finding, bool hung) {
    const auto [draw, drawn, subject] = item;
    const Kind kind = finding.kind;
    subject->seconds += finding.seconds;
    if (kind == Kind::unfit) draw->refusal = finding.detail;
    draw->fits |= kind != Kind::unfit && kind != Kind::omitted;
    if (kind == Kind::declined || kind == Kind::unfit) draw->refused.insert(subject);
    const bool says_nothing_of_it = subject->offer.implementation == &description_subject();
    if (kind == Kind::declined || (subject->last_refusal.empty() && !says_nothing_of_it))
      subject->last_refusal = finding.detail;
    if (kind == Kind::failed) note_failure(*subject, *drawn, finding, hung);
    if (kind != Kind::passed && kind != Kind::inconclusive) return;

    ++subject->passed;
    if (kind == Kind::inconclusive) ++subject->inconclusive;
    if (kind == Kind::passed && std::ranges::count(drawn->sizes, 0) > 0) ++subject->empty;
    const auto is_odd = [](Int64 size) { return size > 1 && size % 2 == 1; };
    const bool is_lopsided = std::set(drawn->sizes.begin(), drawn->sizes.end()).size() > 1;
    if (drawn->tiled ? is_lopsided || drawn->sizes.size() == 1
                     : std::ranges::all_of(drawn->sizes, is_odd))
      draw->satisfied.insert(subject);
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
      run_lanes({lane}, examine, [&](std::size_t index, const PieceResult& result) {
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
    } else if (subject.inconclusive > 0 && subject.inconclusive + subject.empty == subject.passed) {
      verdict.status = Status::skipped;
      verdict.detail = why_inconclusive;
    } else {
      verdict.detail = fmt::format("{} case{}", subject.passed, subject.passed == 1 ? "" : "s");
      if (subject.inconclusive > 0)
        verdict.detail += fmt::format(", {} of them inconclusive", subject.inconclusive);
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
  conformance::Suite suite(registry, plugin, scope, seed);
  for (const auto& [name, declared] : registry.operations()) {
    if (operation.empty() || operation == name) suite.add(declared);
  }
  return suite.run();
}

void fail_if_all_skipped(std::vector<Verdict>& verdicts, const std::string& subject) {
  if (std::ranges::count(verdicts, Verdict::Status::skipped, &Verdict::status) <
      std::ssize(verdicts))
    return;
  verdicts.push_back(
      {.subject = subject, .status = Verdict::Status::failed, .detail = "nothing was checked"});
}

}  // namespace kp::host
