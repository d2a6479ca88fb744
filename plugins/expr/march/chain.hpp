// A group of local steps as a chain of stages over one grid: the form that temporal blocking needs.
//
// The grid is taken for a torus, so that a tile's halo always holds real cells and every read of a
// neighbour is a plain shift. Other boundaries become choices between such reads, by coordinate.
// Where nothing wraps, the cells off the grid are free to hold a constant boundary's value instead.
#pragma once

#include <kernelpipe/loop_bid.hpp>

#include "../language/lower.hpp"
#include "box.hpp"

namespace expr::march {

/// How a group repeats. Its first `carried` outputs are its first inputs in the next pass, and its
/// last `collected` outputs have a row for each pass.
struct Passes {
  Int64 count = 1;
  std::size_t carried = 0;
  std::size_t collected = 0;
  std::optional<std::size_t> counter{};  ///< the input that grows by one in each pass
};

using kp::Obstacle;

/// One member, at one cell. Its loads name a value of the group, and shift round the torus; its
/// gathers name an input that never changes.
struct Stage {
  Program anywhere{};
  Program interior{};  ///< with every test of the edges decided
};

/// A tensor in the workspace with a row for each pass.
struct Kept {
  std::size_t input = 0;  ///< among Chain::probe_inputs
  std::size_t offset = 0;
};

/// The cells of a value that probes read, kept for every pass.
struct History {
  std::size_t value = 0;
  Box box{};
  Kept kept{};
};

/// A small step that reads cells of the grid, and that the grid does not depend on. It runs after
/// the last pass, for all the passes at once.
struct Probe {
  std::size_t value = 0;
  Program program{};  ///< over [pass, ...], on the tensors of Chain::probe_inputs
  Kept kept{};
};

struct Chain {
  Cell extents{1, 1, 1};
  Passes passes{};
  std::vector<kp::TensorType> types{};  ///< of the group's values: the inputs, then each result
  std::size_t input_count = 0;
  std::vector<std::optional<Stage>> stages{};  ///< by value; none for an input or a probe
  std::vector<std::size_t> outputs{};
  Edges edges{};
  std::optional<double> padding{};  ///< what a field that is read by a shift holds off the grid
  std::vector<History> histories{};
  std::vector<Probe> probes{};
  /// The group's inputs, then the histories and the probes' results.
  std::vector<kp::TensorType> probe_inputs{};
  std::size_t probe_bytes = 0;  ///< of workspace, for the histories and the probes' results

  bool is_scalar(std::size_t value) const { return types[value].size() == 1; }
  bool is_collected(std::size_t output) const {
    return output + passes.collected >= outputs.size();
  }
  bool is_probe(std::size_t value) const { return value >= input_count && !stages[value]; }
  /// True for an input that is the same in every pass.
  bool is_invariant(std::size_t value) const {
    return value >= passes.carried && value < input_count && value != passes.counter;
  }
};

/// Throws an Obstacle for a member that is not local.
Chain make_chain(const Group& group, const Passes& passes = {});

}  // namespace expr::march
