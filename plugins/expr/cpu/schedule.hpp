// What every launch of a program shares: how its domain is cut, and the steps for one block.
#pragma once

#include "../language/guards.hpp"
#include "accumulators.hpp"
#include "stretches.hpp"

namespace expr::cpu {

/// A tile is a block of totals at most. One that is long, where tiles are few, is cut in pieces,
/// unless its totals are spread: then it stays in one core's cache through all the phases.
struct Tiling {
  static constexpr Int64 task_elements = 1 << 15;
  static constexpr Int64 cached_elements = 1 << 18;

  explicit Tiling(const Program& program);

  Int64 outer, length, inner;  ///< the extents of one piece of one tile
  Int64 across, tiles, pieces;
};

/// How a node's values for a block come about.
enum class Source : std::uint8_t {
  instruction,
  keep,    ///< by its instruction, into a buffer for the whole tile
  recall,  ///< from that buffer, in a later phase
  spread,
  expand,  ///< see Stretch
  follow,
  choose,  ///< a `where` whose test is level
};

struct Step {
  Id id = 0;
  Source source = Source::instruction;
  Instruction run = nullptr;
  std::size_t offset = 0;       ///< of its register or buffer, in the thread's memory
  std::vector<Guard> guards{};  ///< whose tests are level
};

struct Total {
  Id id;
  Accumulator accumulator;
  std::size_t offset;  ///< of the running totals
};

struct Phase {
  std::vector<Step> elements{};
  std::vector<Total> totals{};
  std::vector<Step> finish{};  ///< starts with a step for each of the totals
};

class Schedule {
public:
  Schedule(Program lowered, const kp_device& device);

  std::size_t workspace_bytes() const {
    const std::size_t partials = tiling.pieces > 1 ? tiling.tiles * tiling.pieces : 0;
    return threads * thread_bytes + partials * running_bytes;
  }

  Program program;
  Tiling tiling;
  Forms forms;
  int threads;
  std::vector<Step> uniforms;
  std::vector<Phase> phases;
  /// A thread's memory starts with its running totals, and then has a pointer for each node.
  std::size_t running_bytes = 0;
  std::size_t thread_bytes = 0;

private:
  std::size_t allocate(std::size_t bytes);
  void add_elements(Phase& phase, const std::vector<Id>& roots);
  Source source_of(Id id) const;
  std::vector<Id> reads_of(const Step& step) const;
  void assign_registers(std::vector<Step>& steps, const std::vector<Id>& roots);
  std::size_t buffer_for(Id id);
  bool is_level(Id id) const {
    return forms[id] == Form::level || program.nodes[id].rate == Rate::uniform;
  }

  std::vector<std::vector<Guard>> guards_;
  std::vector<bool> is_computed_;  // by an earlier phase
  std::vector<std::size_t> registers_;
};

}  // namespace expr::cpu
