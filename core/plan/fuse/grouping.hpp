// Sorts a straight run of steps into groups, by their dependencies and the plugins' bids.
#pragma once

#include <set>

#include "plan/fuse/auction.hpp"

namespace kp::host::fusion {

using Values = std::set<ValueId>;

/// One kernel. A step may be in several groups, and then none of them stores its result.
struct Group {
  std::set<std::size_t> steps{};
  Values inputs{};
  Values outputs{};
  std::optional<double> seconds{};  ///< none for a step that must run alone
};

class Grouping {
public:
  /// `wanted` holds the values that are read after the run.
  Grouping(const Auction& auction, std::vector<Member> steps, Values wanted);

  /// In an order that they can run in.
  const std::vector<Group>& groups() const { return groups_; }
  const std::vector<Member>& steps() const { return steps_; }
  /// Of the groups that have an estimate.
  double seconds() const;

  /// A group of one is its own step again, with every implementation of its operation open to it.
  void append_to(Block& block) const;

private:
  using Replacements = std::map<std::size_t, Group>;  // by position; no steps removes the group

  Request request_for(const Group& group) const;
  Group complete(const std::set<std::size_t>& steps, const std::map<ValueId, int>& change) const;
  std::optional<double> gain(Replacements& replacements) const;
  void count_readers(const Group& group, int by);

  bool is_worth_trying(const Group& a, const Group& b) const;
  std::optional<std::set<std::size_t>> held_back(std::size_t earlier, std::size_t later) const;
  std::optional<std::size_t> merge_backward(std::size_t position);
  void recompute(std::size_t home, std::size_t step);

  const Auction* auction_;
  std::vector<Member> steps_;
  Values wanted_;
  std::map<ValueId, std::size_t> makers_;
  std::map<ValueId, int> readers_;  // groups that have it as an input
  std::vector<Group> groups_;
};

}  // namespace kp::host::fusion
