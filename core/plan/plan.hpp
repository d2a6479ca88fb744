// A pipeline with every type, implementation and buffer decided.
//
// Names are gone: each value is written once (once a pass, in a loop), and `assign` has left no
// trace but which value a later step reads.
#pragma once

#include <functional>
#include <set>

#include "pipeline/pipeline.hpp"
#include "plan/ranks.hpp"
#include "registry/task.hpp"

namespace kp::host {

using BufferId = std::size_t;

struct Value {
  Operand type{};  ///< with the name that it was first given
  Location where{};
  BufferId buffer = 0;
  std::optional<ValueId> base{};  ///< of a view: the value, itself no view, whose buffer it lies in
  std::size_t offset = 0;         ///< into that buffer, in bytes
  std::optional<Split> split{};   ///< if other ranks have the rest of it

  TensorType whole_type() const { return split ? split->whole(type) : TensorType(type); }
};

struct Buffer {
  std::size_t bytes = 0;
  bool mapped = false;     ///< pinned host memory of its own
  bool borrowed = false;   ///< each call brings memory for it
  std::size_t offset = 0;  ///< otherwise, in the arena
};

struct Compute {
  Task task{};
  std::vector<ValueId> inputs{};
  std::vector<ValueId> outputs{};
  std::optional<Word> impl{};  ///< none: auto
  std::optional<Word> config{};
  std::string name{};
  std::vector<std::size_t> step_numbers{};  ///< the file's steps that this runs: several, if fused
  unsigned needed_flags = 0;                ///< what keeps the loops around it on the device
  Offer offer{};
  std::string reason{};           ///< why this implementation
  std::string why_not_divided{};  ///< among ranks, though it has large tensors
  BufferId workspace = 0;
  bool stays_alone = false;  ///< it must not be fused
  bool is_view = false;      ///< its result lies in its first input, and nothing runs
};

/// Costs nothing when both values turn out to share a buffer.
struct Copy {
  ValueId from = 0;
  ValueId to = 0;
};

/// Stores a value in a collected tensor, from row `count` on.
struct Append {
  ValueId from = 0;
  ValueId rows = 0;
  ValueId count = 0;
};

/// Hands values to the host, which prints them or writes them as frames.
struct Save {
  std::vector<ValueId> values{};
  std::vector<Output> outputs{};  ///< one for each value, with its path as written
};

/// Fails the run unless one of some loops has made a pass, and so written a value that is read
/// next.
struct Require {
  Word use{};
  ValueId value = 0;
  std::vector<std::size_t> loops{};
  bool this_time = false;  ///< earlier runs of the loops do not count
};

/// A name that goes round a loop.
struct Carry {
  std::optional<ValueId> initial{};  ///< before the first pass; none if the body writes it first
  ValueId entry = 0;                 ///< at the start of a pass
  ValueId yield = 0;                 ///< at the end of a pass
  ValueId result = 0;                ///< after the loop
};

struct Condition {
  std::vector<Term> terms{};
  std::vector<std::pair<std::size_t, ValueId>> reads{};  ///< which term takes which scalar
  Word text{};
};

/// Makes a loop run some of the passes of another, whose count it shows to its steps.
struct Part {
  std::size_t whole = 0;  ///< that loop's id
  ValueId base = 0;       ///< that loop's count, when this one starts
  Int64 offset = 0;       ///< the passes that other parts have made since
};

struct Action;
using Block = std::vector<Action>;

struct Loop {
  /// An arm of an `if`, or an `every`, is a loop that makes one pass or none, and `count` says
  /// which.
  enum class Kind : std::uint8_t { loop, if_arm, else_arm, every_arm };

  Kind kind = Kind::loop;
  std::size_t id = 0;
  Int64 repeat = 0;
  std::optional<Condition> condition{};  ///< reads entries, `count` and values from outside
  Int64 every = 0;                       ///< the period of an `every`
  bool unmet_is_ok = false;
  ValueId count = 0;           ///< passes completed
  bool count_is_read = false;  ///< if not, and with no condition, it need not be kept
  std::vector<Carry> carries{};
  std::vector<ValueId> collected{};
  Block body;
  std::string name{};
  Location where{};

  Int64 first = 0;       ///< the count before the first pass
  Int64 stride = 1;      ///< how many passes the body makes each time that it runs
  bool is_head = false;  ///< it makes the first passes of the next loop
  std::string why_not_blocked{};
  std::optional<Part> part{};
  bool has_parts = false;  ///< they make up its body, and one after it makes any passes left over

  /// After each pass, each buffer of a cycle takes over the memory of the next one.
  std::vector<std::vector<BufferId>> rotations{};
  std::string host_reason{};  ///< why a GPU cannot replay it as a graph; empty if it can

  bool is_arm() const { return kind != Kind::loop; }
  /// True if the number of passes is known when planning.
  bool is_counted() const { return !is_arm() && !condition; }
  /// Its name, or else "loop", "if", "else" or "every".
  std::string label() const;
  /// Passes until the buffers are back where they began.
  Int64 period() const;
  /// How often the body runs, at most.
  Int64 runs() const { return (repeat - first) / stride; }
};

struct Action : std::variant<Compute, Copy, Append, Save, Require, Transfer, Combine, Loop> {
  using variant::variant;
};

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

/// Calls the case for the action's kind. With no `auto` case, a new kind fails to compile here.
template <class AnyAction, class... Cases>
decltype(auto) match(AnyAction& action, Cases... cases) {
  return std::visit(Overloaded<Cases...>{cases...}, action);
}

// What an action itself reads and writes, leaving aside the blocks inside it.
std::vector<ValueId> reads(const Action& action);
std::vector<ValueId> writes(const Action& action);
std::vector<const Block*> blocks(const Action& action);
std::vector<Block*> blocks(Action& action);

/// Calls `visitor` on each action, and then on those inside it.
template <class AnyBlock, class Visitor>
void for_each_action(AnyBlock& block, const Visitor& visitor) {
  for (auto& action : block) {
    visitor(action);
    for (auto* inner : blocks(action)) for_each_action(*inner, visitor);
  }
}

/// The memory of such an input is the caller's.
struct Borrowed {};

struct PlannedInput {
  ValueId value = 0;
  Int64 first = 0;  ///< the source's element at which this rank's share starts
  /// A file is opened anew for each load.
  std::variant<Generator, HostTensor, std::function<std::unique_ptr<TensorReader>()>, Borrowed>
      source{};
};

/// A value that is wanted after the run, under the name that it then has.
struct Result {
  ValueId value = 0;
  std::optional<std::size_t> rows_from_loop{};  ///< collected under `while`: one row a pass
};

struct Plan {
  Pipeline pipeline{};
  DeviceInfo device{};
  Ranks ranks{};
  std::vector<Value> values{};
  std::vector<PlannedInput> inputs{};
  Block actions{};
  std::map<std::string, Result> results{};
  std::size_t loop_count = 0;
  std::vector<Buffer> buffers{};
  std::size_t arena_bytes = 0;

  ValueId add_value(Operand type, Location where);
};

/// Every compute action or loop, in the file's order, however deep.
std::vector<const Compute*> computes_in(const Block& block);
std::vector<Compute*> computes_in(Block& block);
std::vector<const Loop*> loops_in(const Block& block);
std::vector<Loop*> loops_in(Block& block);

/// Those that a loop, given as its action, reads or writes.
std::set<BufferId> buffers_of(const Plan& plan, const Action& loop);

/// True if the ranks must run the block together.
bool involves_ranks(const Plan& plan, const Block& block);

std::vector<const Transfer*> transfers_in(const Block& block);
/// The size of the buffer that messages pass through.
std::size_t message_buffer_bytes(const Plan& plan);

/// True if some step is fused.
bool has_groups(const Plan& plan);

/// For a Require that is not met.
[[noreturn]] void reject_unwritten(const Word& use);

/// Of a loop that has parts: the one that makes most of its passes.
const Loop& first_part(const Loop& loop);

/// How many passes of the loop one trip over memory makes.
Int64 passes_a_trip(const Loop& loop);

/// Such as "y = matmul(a, b)".
std::string describe(const Plan& plan, const Compute& compute);

}  // namespace kp::host
