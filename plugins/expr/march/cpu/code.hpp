// A stage as instructions over a stretch of a row.
#pragma once

#include <map>

#include "../../cpu/instructions.hpp"
#include "../runner.hpp"
#include "../trip.hpp"
#include "sequence.hpp"

namespace expr::march::cpu {

/// For one of a stage's two programs.
struct Code {
  /// With neither way to run, it is a scalar or a coordinate, which the trip supplies.
  struct Step {
    Id id = 0;
    expr::cpu::Instruction run = nullptr;
    SequenceRunner run_sequence = nullptr;
    Sequence sequence{};
    std::vector<Id> operands{};
    std::size_t scratch = 0;  ///< which register holds its result
  };

  explicit Code(const Program& of);

  const Program* program;
  std::vector<Step> uniform{}, element{};  ///< without the reads of neighbours
  std::size_t registers = 0;
};

/// The scalars of one trip, and the nodes of each stage that are the same in every cell.
class Uniforms {
public:
  using CodeOf = std::function<const Code&(const Field&, bool interior)>;

  /// Stores those scalars that the trip has to.
  Uniforms(const Trip& trip, const CodeOf& code_of, const kp::Call& call, std::span<void*> tensors,
           Int64 passes_done);

  /// For each uniform node, a register full of its value.
  const std::vector<const void*>& values(FieldId field, bool interior) const {
    return values_[2 * field + (interior ? 1 : 0)];
  }

private:
  struct alignas(64) Register {
    std::array<std::byte, expr::cpu::register_bytes> bytes;
  };

  const void* filled(const void* value, DType dtype);

  std::map<std::pair<Int64, std::size_t>, Register> registers_;  // by bits and size
  std::vector<std::vector<const void*>> values_;
};

}  // namespace expr::march::cpu
