#include "execute/executor.hpp"

#include <algorithm>

#include "device/jit.hpp"
#include "device/profiler_range.hpp"

namespace kp::host {
namespace {

// Ranks that went different ways would wait for each other for ever.
void require_agreement(Team& team, const Loop& loop, bool runs) {
  if (team.holds_on_all(runs) || !runs) return;
  throw Error(Exit::machine_failed, "the ranks disagree on whether this holds",
              loop.condition->text.where,
              "each computes small tensors for itself, and different devices or a `scatter` of "
              "floats may round them differently");
}

}  // namespace

Executor::Executor(const Plan& plan, Device& device, ExecutorOptions options)
    : plan_(plan), device_(device), options_(std::move(options)), storage_(plan, device) {
  const auto computes = computes_in(plan.actions);
  prepare_side_by_side(computes.size(), [&](std::size_t i) {
    const Compute* step = computes[i];
    if (step->is_view) return;
    steps_[step] = {describe(plan, *step) + " " + step->offer.label(),
                    std::make_unique<PreparedStep>(step->task, step->offer, device.info())};
  });
  add_loops(plan.actions, true);
  for_each_action(plan.actions, [&](const Action& action) {
    if (const auto* require = std::get_if<Require>(&action)) add_requirement(*require);
  });
  if (plan.ranks.count > 1) {
    courier_.emplace(plan, device, storage_, *options_.team, options_.notes);
    combiner_.emplace(plan, device, storage_, *options_.team);
    if (options_.saving) shared_saver_.emplace(plan, device, *options_.saving, *options_.team);
  } else if (options_.saving && !saves_in(plan.actions).empty()) {
    writer_.emplace(plan, device, *options_.saving);
  }
  if (std::ranges::any_of(plan.buffers, &Buffer::borrowed))
    return;  // its addresses are yet to come
  for (const Action& action : plan.actions) {
    if (const auto* loop = std::get_if<Loop>(&action)) loops_.at(loop->id).record_ahead();
  }
}

void Executor::add_requirement(const Require& require) {
  std::vector<const bool*> flags;
  for (const std::size_t loop : require.loops) {
    const LoopState* state = loops_.at(loop).state_on_device();
    flags.push_back(require.this_time ? &state->has_passed : &state->has_ever_passed);
  }
  const std::size_t bytes = flags.size() * sizeof(const bool*);
  const Requirement& made =
      requirements_[&require] = {device_.allocate(bytes), device_.allocate(sizeof(bool))};
  device_.copy(made.flags.get(), static_cast<const void*>(flags.data()), bytes);
  device_.fill(made.unmet.get(), 0, sizeof(bool));
  device_.synchronize();
}

void Executor::add_loops(const Block& block, bool outermost) {
  for (const Action& action : block) {
    for (const Block* inner : blocks(action)) add_loops(*inner, false);
    const auto* loop = std::get_if<Loop>(&action);
    if (loop == nullptr) continue;
    const auto body = [this, loop] {
      for (const Action& inner : loop->body) enqueue(inner);
    };
    const bool as_graph =
        device_.graphs() != nullptr && loop->host_reason.empty() && !options_.watcher;
    Supervision own = options_.supervision;
    if (!outermost || loop->is_head || loop->part || loop->is_arm()) own.progress = {};
    if (loop->condition && involves_ranks(plan_, loop->body))
      own.decided = [this, loop](bool runs) { require_agreement(*options_.team, *loop, runs); };
    loops_.try_emplace(loop->id, plan_, action, device_, storage_, body, as_graph, std::move(own));
  }
}

void Executor::reset_loops() {
  for (auto& [id, loop] : loops_) loop.reset();
  for (const auto& [require, own] : requirements_) device_.fill(own.unmet.get(), 0, sizeof(bool));
}

void Executor::enqueue_all() {
  for (const Action& action : plan_.actions) enqueue(action);
}

void Executor::enqueue(const Action& action) {
  std::visit([this](const auto& kind) { perform(kind); }, action);
}

void Executor::perform(const Copy& copy) {
  const Value& from = plan_.values[copy.from];
  if (from.buffer == plan_.values[copy.to].buffer) return;
  device_.copy(storage_.data(copy.to), storage_.data(copy.from), from.type.bytes());
}

void Executor::perform(const Append& append) {
  const Operand& rows = plan_.values[append.rows].type;
  if (rows.size() == 0) return;  // a GPU records even a loop of no passes
  device_.store_rows(storage_.data(append.rows), rows.bytes() / rows.shape[0],
                     static_cast<Int64*>(storage_.data(append.count)), storage_.data(append.from),
                     plan_.values[append.from].type.bytes());
}

void Executor::perform(const Save& save) {
  if (writer_) writer_->enqueue(save, storage_);
  if (shared_saver_) shared_saver_->perform(save, storage_);
}

void Executor::perform(const Require& require) {
  const Requirement& own = requirements_.at(&require);
  device_.require_any(reinterpret_cast<const bool* const*>(own.flags.get()), require.loops.size(),
                      reinterpret_cast<bool*>(own.unmet.get()));
}

void Executor::perform(const Loop& loop) {
  const ProfilerRange range(loop.label());
  loops_.at(loop.id).enqueue();
}

void Executor::perform(const Compute& step) {
  if (device_.graphs() == nullptr) options_.supervision.checkpoint();
  const Pointers inputs = storage_.data(step.inputs);
  const Pointers outputs = storage_.data(step.outputs);
  const auto launch = [&] {
    if (step.is_view) return;
    const Step& ready = steps_.at(&step);
    const ProfilerRange range(ready.label);
    ready.prepared->launch(device_, inputs, outputs, storage_.buffer(step.workspace));
  };
  options_.watcher ? options_.watcher(step, inputs, outputs, launch) : launch();
}

void Executor::check_requirements() {
  for_each_action(plan_.actions, [&](const Action& action) {
    const auto* require = std::get_if<Require>(&action);
    if (require == nullptr) return;
    bool unmet = false;
    device_.copy(&unmet, requirements_.at(require).unmet.get(), sizeof unmet);
    device_.synchronize();
    if (unmet) reject_unwritten(require->use);
  });
}

std::map<std::filesystem::path, Int64> Executor::finish_saving() {
  if (shared_saver_) return shared_saver_->finish();
  return writer_ ? writer_->finish() : std::map<std::filesystem::path, Int64>{};
}

TensorType Executor::type_of(const std::string& result) {
  const Result& planned = plan_.results.at(result);
  TensorType type = plan_.values[planned.value].type;
  if (planned.rows_from_loop) type.shape[0] = loop_state(*planned.rows_from_loop).passes;
  return type;
}

HostTensor Executor::fetch(const std::string& result) {
  const TensorType type = type_of(result);
  void* data = storage_.data(plan_.results.at(result).value);
  if (!device_.shares_host_memory()) return device_.download(type, data);
  HostTensor view;
  static_cast<Tensor&>(view) = {type, data};
  return view;
}

}  // namespace kp::host
