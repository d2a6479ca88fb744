// Which names a stretch of steps reads and writes.
#pragma once

#include <map>
#include <set>

#include "pipeline/pipeline.hpp"

namespace kp::host {

/// Names are the same if they have one scope and one text, wherever they are written.
struct NameOrder {
  bool operator()(const Word& a, const Word& b) const {
    return a.scope != b.scope ? a.scope < b.scope : a.text < b.text;
  }
};

/// Each name, with one place that mentions it.
using Names = std::set<Word, NameOrder>;

template <class T>
using ByName = std::map<Word, T, NameOrder>;

struct Effects {
  Names reads{};  ///< of the values from before
  Names written{};
  Names surely_written{};  ///< on every path

  /// Adds what runs next.
  void append(const Effects& next);
  /// Turns the names whose values are needed after this into those needed before it.
  void step_back(Names& live) const;
};

class Liveness {
public:
  Effects of(const Step& step);
  /// Worked out once, so `steps` must stay where it is.
  const Effects& of(const std::vector<Step>& steps);
  /// The test of `while`, the body, and the reads of `collect`.
  Effects of_a_pass(const LoopStep& loop);

private:
  std::map<const std::vector<Step>*, Effects> lists_;
};

inline bool surely_runs(const LoopStep& loop) {
  return loop.repeat > 0 && !loop.condition && loop.every == 0;
}

}  // namespace kp::host
