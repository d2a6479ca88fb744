// Steps that read their neighbours' rows, and share one exchange.
//
// A rank's share has no ghost rows. The steps run on it as it is, which spoils `depth` rows at each
// edge that has a neighbour. Meanwhile the rows around each such edge arrive in a thin window of
// their own. The steps run on those too, and their middle rows replace the spoiled ones.
//
//   share     |xx......................xx|
//   edges   ..|oo..                  ..oo|..
#pragma once

#include "plan/sharing/holdings.hpp"

namespace kp::host::sharing {

/// For each value of the whole plan, the rank's that stands for it in one window.
using Bindings = std::map<ValueId, ValueId>;
/// For each value, how far beyond a window's own rows it must be right.
using Needs = std::map<ValueId, Int64>;

class Region {
public:
  explicit Region(Holdings& holdings) : holdings_(holdings) {}

  bool is_empty() const { return members_.empty(); }
  Int64 rows() const { return rows_; }
  /// How the region gives a value; none if it does not.
  const Home* made(ValueId value) const;
  /// Counts a value that a loop hands from pass to pass as one that the region gives.
  void carry(ValueId entry, Home::Kind kind) { made_[entry] = {kind}; }

  /// With no division, each window runs the whole step. False if it cannot be a member.
  bool add(const Compute& step, const std::optional<Division>& division);
  /// How often the members read each value.
  std::map<ValueId, std::size_t> uses() const;
  std::vector<ValueId> outputs() const;

  /// What one pass needs, given what must be right after it.
  Needs needs_before(Needs after) const;
  void write_steps(const Window& window, Bindings& bindings, Block& block) const;

  /// Adds a window's work to the block, and binds the results. The first window is the largest.
  using Work = std::function<void(const Window&, std::size_t index, Bindings&, Block&)>;
  /// Writes the exchange and the work on each window. `results` are then at home, each as `made`
  /// says of its second value.
  void write(const Needs& needs, const std::vector<std::pair<ValueId, ValueId>>& results,
             const Work& work) const;

private:
  struct Member {
    Compute step;
    std::optional<Division> division;

    Share share(std::size_t input) const {
      return division ? division->partition.inputs[input].share : Share::whole;
    }
  };

  Holdings& holdings_;
  std::vector<Member> members_;
  std::map<ValueId, Home> made_;
  Int64 rows_ = 0;
  std::optional<bool> wraps_;
};

/// Adds the step for a window, or with no division the whole step. Gives its outputs, or none if
/// the window is idle.
std::vector<ValueId> write_step(Holdings& holdings, const Compute& step,
                                const std::optional<Division>& division, const Window& window,
                                std::vector<ValueId> inputs, Block& block);

/// Of one of a step's results, as yet without values.
Home home_for(const Compute& step, const std::optional<Division>& division, std::size_t output);

Int64 depth_of(const Needs& needs);

}  // namespace kp::host::sharing
