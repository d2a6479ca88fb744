// One launch makes a whole `stride` of passes. A long loop remains a loop of such launches, so that
// its graphs stay small and it still reports its progress.
#include "plan/fuse/blocking.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kp::host::fusion {
namespace {

// Most depths divide these into an even number of trips. A plugin may keep something for each pass
// of a launch, and refuse the longer for that.
constexpr std::array<Int64, 2> strides{240, 24};

// A stride's rows are collected by way of a copy. Beyond this, the loop is one launch, which needs
// none.
constexpr std::size_t most_copied_bytes = std::size_t{4} << 20U;

class Blocker {
public:
  Blocker(const Auction& auction, Loop loop, const std::vector<Member>& steps, const Block& appends)
      : auction_(auction), plan_(auction.plan()), loop_(std::move(loop)) {
    loop_.why_not_blocked.clear();
    std::ranges::stable_partition(loop_.carries,
                                  [](const Carry& any) { return any.initial.has_value(); });
    for (const Member& step : steps) request_.members.push_back(&step);
    for (const Action& append : appends) appends_.push_back(std::get<Append>(append));
    for (const Carry& carry : loop_.carries) {
      request_.outputs.push_back(carry.yield);
      if (carry.initial) request_.inputs.push_back(carry.entry);
    }
    for (const Append& append : appends_) request_.outputs.push_back(append.from);
    request_.passes = {.carried = request_.inputs.size(), .collected = appends_.size()};
    add_inputs();
  }

  /// None if a plugin may be asked.
  std::optional<std::string> obstacle() const {
    if (loop_.condition) return "`while` is tested after every pass";
    if (loop_.repeat < 2) return "it has too few passes";
    const auto is_field = [&](const Carry& carry) {
      return carry.initial && plan_.values[carry.entry].type.size() > 1;
    };
    if (std::ranges::none_of(loop_.carries, is_field))
      return "it carries no tensor from pass to pass";
    for (const Member* member : request_.members) {
      if (member->may_join()) continue;
      return blame(*member, member->compute.impl          ? "it names its implementation"
                            : member->compute.stays_alone ? "one device would run it by itself"
                            : member->compute.task.group  ? "another plugin has fused it"
                                                          : "it has several outputs");
    }
    return std::nullopt;
  }

  /// Chooses the stride. Gives the reason if no plugin beats `seconds_a_pass`.
  std::optional<std::string> find_bid(double seconds_a_pass) {
    std::optional<std::string> refusal;
    for (const Int64 stride : strides) {
      const bool rows_are_large = row_bytes() * stride > most_copied_bytes;
      const bool one_launch = loop_.repeat < 2 * stride || (rows_are_large && !loop_.part);
      if (rows_are_large && loop_.part && stride != strides.back()) continue;
      stride_ = one_launch ? loop_.repeat : stride;
      refusal = refusal_of(first_stride(), seconds_a_pass);
      if (!refusal && first_stride() != stride_) refusal = refusal_of(stride_, seconds_a_pass);
      if (!refusal) break;
    }
    return refusal;
  }

  void append_to(Block& block) && {
    if (first_stride() != stride_) block.emplace_back(peel(first_stride()));
    fill_body(loop_, stride_, request_);
    block.emplace_back(std::move(loop_));
  }

private:
  // The count, then whatever else comes from outside the loop.
  void add_inputs() {
    Values reads(request_.outputs.begin(), request_.outputs.end());
    for (const Member* member : request_.members)
      reads.insert(member->compute.inputs.begin(), member->compute.inputs.end());
    for (const Member* member : request_.members) {
      for (const ValueId output : member->compute.outputs) reads.erase(output);
    }
    for (const ValueId entry : request_.inputs) reads.erase(entry);
    request_.passes->counted = reads.erase(loop_.count) > 0;
    if (request_.passes->counted) request_.inputs.push_back(loop_.count);
    request_.inputs.insert(request_.inputs.end(), reads.begin(), reads.end());
  }

  std::string blame(const Member& member, const std::string& why) const {
    return fmt::format("{} on line {}: {}", describe(plan_, member.compute),
                       member.compute.task.where.line, why);
  }

  std::size_t row_bytes() const {
    std::size_t bytes = 0;
    for (const Append& append : appends_) bytes += plan_.values[append.from].type.bytes();
    return bytes;
  }

  // The first launch takes the passes that are left over.
  Int64 first_stride() const { return stride_ + loop_.repeat % stride_; }

  std::optional<std::string> refusal_of(Int64 passes, double seconds_a_pass) {
    request_.passes->count = passes;
    const Outcome bid = auction_.outcome(request_);
    if (!bid.seconds && bid.refusal.empty()) return "no plugin bids for it";
    if (!bid.seconds) return bid.blamed != nullptr ? blame(*bid.blamed, bid.refusal) : bid.refusal;
    if (*bid.seconds < seconds_a_pass * static_cast<double>(passes)) return std::nullopt;
    return "that is expected to be faster here";
  }

  ValueId add_like(ValueId value, std::optional<Int64> rows = {}) {
    Value model = plan_.values[value];
    model.type.mapped = false;
    if (rows) model.type.shape[0] = *rows;
    return plan_.add_value(model.type, model.where);
  }

  // Takes the loop's first passes into a loop of their own, which hands its results on.
  Loop peel(Int64 passes) {
    Loop head = loop_;
    head.id = plan_.loop_count++;
    head.is_head = true;
    head.repeat = loop_.first = passes;
    head.count = add_like(loop_.count);
    loop_.collected.clear();

    std::map<ValueId, ValueId> renamed{{loop_.count, head.count}};
    for (std::size_t i = 0; i < head.carries.size(); ++i) {
      Carry& carry = head.carries[i];
      carry.entry = renamed[loop_.carries[i].entry] = add_like(loop_.carries[i].entry);
      carry.result = add_like(carry.result);
      if (carry.initial) loop_.carries[i].initial = carry.result;
    }
    for (ValueId& input : fill_body(head, passes, request_).inputs) {
      if (renamed.contains(input)) input = renamed[input];
    }
    return head;
  }

  Compute& fill_body(Loop& loop, Int64 passes, Request request) {
    const bool owns_rows = !loop_.part && loop_.collected.size() == appends_.size();
    const bool is_whole = passes == loop_.repeat && owns_rows;
    request.passes->count = loop.stride = passes;
    std::vector<ValueId> results;
    results.reserve(loop.carries.size());
    for (Carry& carry : loop.carries) results.push_back(carry.yield = add_like(carry.result));
    Block appends;
    for (const Append& append : appends_) {
      results.push_back(add_like(append.rows, passes));
      if (is_whole) {
        loop.carries.push_back({{}, add_like(append.rows), results.back(), append.rows});
      } else {
        appends.emplace_back(Append{results.back(), append.rows, loop.count});
      }
    }
    if (is_whole) loop.collected.clear();
    loop.body = std::move(appends);
    loop.body.insert(loop.body.begin(), auction_.bind(request, results));
    return std::get<Compute>(loop.body.front());
  }

  const Auction& auction_;
  Plan& plan_;
  Loop loop_;
  std::vector<Append> appends_;
  Request request_;
  Int64 stride_ = 1;
};

}  // namespace

bool block_in_time(const Auction& auction, Loop& loop, const std::vector<Member>& steps,
                   const Block& appends, double seconds_a_pass, Block& into) {
  Blocker blocker(auction, loop, steps, appends);
  std::optional<std::string> refusal = blocker.obstacle();
  if (!refusal) refusal = blocker.find_bid(seconds_a_pass);
  if (refusal) {
    loop.why_not_blocked = *refusal;
    return false;
  }
  std::move(blocker).append_to(into);
  return true;
}

}  // namespace kp::host::fusion
