// A loop that makes no pass writes nothing, and only the run can tell whether that matters. This
// pass follows each value that may be unwritten to where it is read, and puts a Require before
// that.
#include <algorithm>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "plan/passes.hpp"

namespace kp::host {
namespace {

/// A value is written if its loop has made a pass, or if a value that it comes from is written.
struct Origin {
  std::optional<std::size_t> loop{};
  std::vector<ValueId> from{};
  bool forgets = false;  ///< an outer pass does not hand it on to the next
};

bool always_runs(const Loop& loop) { return loop.repeat > 0 && !loop.condition; }

class Guard {
public:
  explicit Guard(Plan& plan) : plan_(plan) {}

  void run() {
    std::vector<Use> results;
    results.reserve(plan_.pipeline.outputs.size());
    for (const Output& output : plan_.pipeline.outputs) results.push_back(result(output.name));
    for (const Expectation& expected : plan_.pipeline.expectations) {
      results.push_back(result(expected.name));
      if (expected.equals) results.push_back(result(*expected.equals));
    }
    walk(plan_.actions, [&] { return results; });

    std::set<std::size_t> watched;
    for_each_action(plan_.actions, [&](Action& action) {
      auto* require = std::get_if<Require>(&action);
      if (require == nullptr) return;
      find_writers(*require);
      watched.insert(require->loops.begin(), require->loops.end());
    });
    for (Loop* loop : loops_in(plan_.actions)) loop->count_is_read |= watched.contains(loop->id);
    for (const Action& action : plan_.actions) {
      const auto* require = std::get_if<Require>(&action);
      if (require != nullptr && require->loops.empty()) reject_unwritten(require->use);
    }
  }

private:
  struct Use {
    ValueId value;
    Word word;
  };

  Use result(const Word& name) const { return {plan_.results.at(name.text).value, name}; }
  Use use(ValueId value, const Location& where) const {
    return {value, {plan_.values[value].type.name, where}};
  }
  bool is_in_doubt(ValueId value) const {
    return origins_.contains(value) && !required_.contains(value);
  }

  std::vector<Use> uses_in(const Action& action) const {
    std::vector<Use> uses;
    match(
        action,
        [&](const Compute& step) {
          for (const ValueId input : step.inputs) uses.push_back(use(input, step.task.where));
        },
        [&](const Copy& copy) { uses.push_back(use(copy.from, plan_.values[copy.to].where)); },
        [&](const Append& append) {
          uses.push_back(use(append.from, plan_.values[append.rows].where));
        },
        [&](const Save& save) {
          for (std::size_t i = 0; i < save.values.size(); ++i)
            uses.push_back({save.values[i], save.outputs[i].name});
        },
        [](const Require&) {}, [](const Transfer&) {}, [](const Combine&) {},
        [&](const Loop& loop) {
          if (!loop.condition) return;
          for (const auto& [term, value] : loop.condition->reads) {
            const auto carry = std::ranges::find(loop.carries, value, &Carry::entry);
            const ValueId first =
                carry == loop.carries.end() ? value : carry->initial.value_or(value);
            uses.push_back(use(first, loop.condition->text.where));
          }
        });
    return uses;
  }

  // A Require goes right after the last loop before the read, where it parts no steps that could
  // fuse.
  void walk(Block& block, const std::function<std::vector<Use>()>& uses_at_end) {
    Block done;
    Block waiting;
    std::vector<ValueId> own;
    const auto require = [&](const std::vector<Use>& uses) {
      for (const Use& any : uses) {
        if (!is_in_doubt(any.value)) continue;
        done.emplace_back(Require{any.word, any.value});
        required_.insert(own.emplace_back(any.value));
      }
    };
    const auto flush = [&] {
      std::ranges::move(std::exchange(waiting, {}), std::back_inserter(done));
    };
    for (Action& action : block) {
      require(uses_in(action));
      auto* loop = std::get_if<Loop>(&action);
      if (loop != nullptr) walk(*loop, done);
      waiting.push_back(std::move(action));
      if (loop != nullptr) flush();
    }
    require(uses_at_end());
    flush();
    for (const ValueId value : own) required_.erase(value);
    block = std::move(done);
  }

  void walk(Loop& loop, Block& before) {
    for (const Carry& carry : loop.carries) {
      if (carry.initial && is_in_doubt(*carry.initial))
        origins_[carry.entry].from = {*carry.initial};
      // What only one arm of an `if` carries, the other arm writes.
      if (!carry.initial && loop.kind != Loop::Kind::if_arm)
        origins_[carry.entry].forgets = carry.yield == carry.entry;
    }
    // To hand a value on under another name is to read it.
    const auto is_renamed = [&](const Carry& carry) {
      return plan_.values[carry.yield].type.name != plan_.values[carry.result].type.name ||
             (carry.initial && !origins_.contains(carry.entry));
    };
    walk(loop.body, [&] {
      std::vector<Use> uses;
      for (const Carry& carry : loop.carries) {
        if (is_renamed(carry)) uses.push_back(use(carry.yield, plan_.values[carry.result].where));
      }
      return uses;
    });
    for (const Carry& carry : loop.carries) {
      const bool inherits = is_in_doubt(carry.yield) && !is_renamed(carry);
      const auto entry = origins_.find(carry.entry);
      if (entry != origins_.end() && loop.repeat > 0) {
        inherits ? entry->second.from.push_back(carry.yield) : void(entry->second.loop = loop.id);
      }
      if (entry != origins_.end() && !always_runs(loop)) {
        origins_[carry.result].from = {carry.entry};
      } else if (inherits) {
        origins_[carry.result].from = {carry.yield};
      }
    }
    // What holds in the first pass holds in all.
    if (!always_runs(loop)) return;
    const auto end = std::ranges::find_if_not(
        loop.body, [](const Action& action) { return std::holds_alternative<Require>(action); });
    std::move(loop.body.begin(), end, std::back_inserter(before));
    loop.body.erase(loop.body.begin(), end);
  }

  void find_writers(Require& require) const {
    std::set<ValueId> seen{require.value};
    for (std::vector<ValueId> open{require.value}; !open.empty();) {
      const Origin& origin = origins_.at(open.back());
      open.pop_back();
      if (origin.loop) require.loops.push_back(*origin.loop);
      require.this_time = require.this_time || origin.forgets;
      std::ranges::copy_if(origin.from, std::back_inserter(open),
                           [&](ValueId value) { return seen.insert(value).second; });
    }
  }

  Plan& plan_;
  std::map<ValueId, Origin> origins_;  // of the values that may be unwritten
  std::set<ValueId> required_;         // those that a Require before here vouches for
};

}  // namespace

void reject_unwritten(const Word& use) {
  reject(use.where, in_quotes(use.text) + " is written only in a loop that made no pass",
         "give it a first value under `inputs`");
}

void guard_unwritten(Plan& plan) { Guard(plan).run(); }

}  // namespace kp::host
