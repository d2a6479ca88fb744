// The types of tensors, each worked out when it is first asked for.
#pragma once

#include <functional>
#include <kernelpipe/tensor.hpp>
#include <optional>

namespace kp::host {

class LazyTypes {
public:
  using Id = std::size_t;
  using Rule = std::function<TensorType(const std::vector<TensorType>&)>;

  /// `rule` is given the types of `needs`.
  Id add(std::vector<Id> needs, Rule rule) {
    slots_.push_back({std::move(needs), std::move(rule)});
    return slots_.size() - 1;
  }

  // With a stack of its own, since a chain of steps is too long for the call stack.
  TensorType force(Id wanted) {
    for (std::vector<Id> pending{wanted}; !pending.empty();) {
      Slot& slot = slots_[pending.back()];
      std::vector<TensorType> known;
      for (const Id need : slot.needs) {
        slots_[need].type ? known.push_back(*slots_[need].type) : pending.push_back(need);
      }
      if (known.size() < slot.needs.size()) continue;
      if (!slot.type) slot = {.type = slot.rule(known)};
      pending.pop_back();
    }
    return *slots_[wanted].type;
  }

private:
  struct Slot {
    std::vector<Id> needs{};
    Rule rule{};
    std::optional<TensorType> type{};
  };

  std::vector<Slot> slots_;
};

}  // namespace kp::host
