// A graph's pointers are fixed while a loop's buffers rotate, so each graph holds whole periods of
// the rotation. The plan knows where a counted loop leaves its tensors; any other that stops within
// a period moves them back to their buffers.
#include "execute/loop_runner.hpp"

#include <algorithm>
#include <deque>
#include <thread>
#include <utility>

namespace kp::host {
namespace {

// Enough to hide the cost of launching a graph, and few enough to build it in milliseconds.
constexpr Int64 actions_per_graph = 128;
// A counted loop up to this size is written out in the graph of the loop around it.
constexpr Int64 most_unrolled_actions = 4 * actions_per_graph;

constexpr std::size_t most_recordings = 32;

bool fits_unrolled(const Loop& loop, Int64 actions_a_run) {
  return !loop.condition && loop.runs() <= most_unrolled_actions / actions_a_run;
}

Int64 actions_per_run(const Loop& loop) {
  Int64 actions = 1;
  for (const Action& action : loop.body) {
    const auto* inner = std::get_if<Loop>(&action);
    if (inner == nullptr) {
      actions += std::holds_alternative<Compute>(action) ? 1 : 0;
    } else {
      const Int64 each = actions_per_run(*inner);
      actions += each * (fits_unrolled(*inner, each) ? inner->runs() : 1);
    }
  }
  return actions * (loop.has_parts ? 1 : std::min(loop.stride, actions_per_graph));
}

bool is_unrolled(const Loop& loop) { return fits_unrolled(loop, actions_per_run(loop)); }

// Only an outermost counted loop may not be, and it is part of a graph only in a caller's capture.
bool is_loop_safe(const Loop& loop) {
  return std::ranges::all_of(computes_in(loop.body), [](const Compute* step) {
    return step->is_view || step->offer.implementation->has(loop_safe);
  });
}

// As a node of a graph, a loop pays for a test in every pass; replayed by itself it does not.
bool has_long_counted_loop(const Loop& loop) {
  return std::ranges::any_of(loop.body, [](const Action& action) {
    const auto* inner = std::get_if<Loop>(&action);
    return inner != nullptr && !inner->condition && !is_unrolled(*inner);
  });
}

}  // namespace

LoopRunner::LoopRunner(const Plan& plan, const Action& action, Device& device, Storage& storage,
                       Work body, bool as_graph, Supervision supervision)
    : plan_(plan),
      loop_(std::get<Loop>(action)),
      device_(device),
      storage_(storage),
      body_(std::move(body)),
      as_graph_(as_graph),
      supervision_(std::move(supervision)),
      buffers_(buffers_of(plan, action)),
      state_(device.allocate(sizeof(LoopState))) {
  reset();
  if (!loop_.condition) return;
  const std::size_t bytes = loop_.condition->terms.size() * sizeof(Term);
  terms_ = device.allocate(bytes);
  device.copy(terms_.get(), loop_.condition->terms.data(), bytes);
  if (supervision_.progress && as_graph) watched_passes_ = device.allocate_mapped(sizeof(Int64));
}

LoopControl LoopRunner::control() const {
  LoopControl control{.state = reinterpret_cast<LoopState*>(state_.get()),
                      .count = static_cast<Int64*>(storage_.data(loop_.count)),
                      .progress = reinterpret_cast<Int64*>(watched_passes_.get()),
                      .stop = supervision_.stop,
                      .repeat = loop_.repeat,
                      .first = loop_.first,
                      .stride = loop_.stride,
                      .is_arm = loop_.is_arm()};
  if (loop_.part) {
    control.base = static_cast<const Int64*>(storage_.data(loop_.part->base));
    control.offset = loop_.part->offset;
  }
  if (!loop_.condition) return control;
  control.terms = reinterpret_cast<Term*>(terms_.get());
  control.term_count = loop_.condition->terms.size();
  std::size_t widest_float = 0;
  for (const auto& [term, value] : loop_.condition->reads) {
    const DType dtype = plan_.values[value].type.dtype;
    control.reads[control.read_count++] = {storage_.data(value), static_cast<std::uint32_t>(term),
                                           dtype};
    if (is_float(dtype)) widest_float = std::max(widest_float, size_of(dtype));
  }
  control.single_precision = widest_float > 0 && widest_float < sizeof(double);
  return control;
}

LoopState LoopRunner::state() {
  LoopState copy;
  device_.copy(&copy, state_.get(), sizeof copy);
  device_.synchronize();
  return copy;
}

void LoopRunner::rotate(Pointers& table) const {
  for (const std::vector<BufferId>& cycle : loop_.rotations) {
    for (std::size_t i = 0; i + 1 < cycle.size(); ++i)
      std::swap(table[cycle[i]], table[cycle[i + 1]]);
  }
}

void LoopRunner::move_home(Pointers table, const Pointers& home, const AtPhase& when) {
  for (const std::vector<BufferId>& cycle : loop_.rotations) {
    for (const BufferId buffer : cycle) {
      if (table[buffer] == home[buffer]) continue;
      const BufferId lodger =
          *std::ranges::find(cycle, home[buffer], [&](BufferId other) { return table[other]; });
      device_.exchange(table[buffer], table[lodger], plan_.buffers[buffer].bytes, when);
      std::swap(table[buffer], table[lodger]);
    }
  }
}

void LoopRunner::advance(bool first) {
  if (loop_.is_arm() && !first && !loop_.count_is_read) return;
  if (loop_.count_is_read || loop_.condition) device_.advance_loop(control(), first);
}

void LoopRunner::passes(Int64 count) {
  for (Int64 pass = 0; pass < count; ++pass) {
    body_();
    rotate(storage_.table());
    advance(false);
  }
}

void LoopRunner::finish_with(Int64 count) {
  const Pointers home = storage_.table();
  passes(count);
  leave(home);
}

void LoopRunner::leave(const Pointers& home) {
  Pointers table = std::exchange(storage_.table(), home);
  if (!loop_.is_counted()) move_home(std::move(table), home, {});
}

void LoopRunner::report(Int64 runs) const {
  supervision_.progress(loop_, loop_.first + runs * loop_.stride);
}

bool LoopRunner::is_running() {
  const bool running = state().running;
  if (supervision_.decided) supervision_.decided(running);
  return running;
}

void LoopRunner::run_on_host() {
  advance(true);
  if (loop_.is_arm()) {
    if (is_running()) finish_with(1);
    return;
  }
  const Pointers home = storage_.table();
  for (Int64 done = 0; loop_.condition ? is_running() : done < loop_.runs(); ++done) {
    supervision_.checkpoint();
    passes(1);
    if (supervision_.progress) report(done + 1);
  }
  leave(home);
}

// while (more) { pass; if (more) pass; ... }, for one period.
void LoopRunner::record_device_loop() {
  Graphs& graphs = *device_.graphs();
  const Int64 period = loop_.period();
  const Graphs::Switch more = graphs.make_switch();
  graphs.advance_and_set(control(), true, more);
  if (loop_.is_arm()) return graphs.record_if(more, [&] { finish_with(1); });
  graphs.record_while(more, [&] {
    body_();
    for (Int64 phase = 1; phase < period; ++phase) {
      rotate(storage_.table());
      const Graphs::Switch next = graphs.make_switch();
      graphs.advance_and_set(control(), false, next);
      graphs.record_if(next, body_);
    }
    rotate(storage_.table());
    graphs.advance_and_set(control(), false, more);
  });

  if (loop_.is_counted()) return;
  Pointers table = storage_.table();
  for (Int64 phase = 1; phase < period; ++phase) {
    rotate(table);
    move_home(table, storage_.table(), {control().state, period, phase});
  }
}

const LoopRunner::Recording& LoopRunner::recording() {
  Pointers places;
  places.reserve(buffers_.size());
  for (const BufferId buffer : buffers_) places.push_back(storage_.buffer(buffer));
  if (recordings_.size() == most_recordings && !recordings_.contains(places)) recordings_.clear();
  const auto [entry, fresh] = recordings_.try_emplace(std::move(places));
  Recording& made = entry->second;
  if (!fresh) return made;
  Graphs& graphs = *device_.graphs();
  if (loop_.condition) {
    made.rest = graphs.record([&] { record_device_loop(); });
    return made;
  }
  const Int64 per_period = loop_.period() * actions_per_run(loop_);
  made.chunk_passes = loop_.period() * std::max<Int64>(actions_per_graph / per_period, 1);
  // The host then enqueues the inner loops' own graphs, and still never waits.
  const auto keep = [&](const Work& work) {
    return has_long_counted_loop(loop_) ? work : graphs.record(work);
  };
  if (loop_.runs() >= made.chunk_passes)
    made.chunk = keep([this, count = made.chunk_passes] { passes(count); });
  if (const Int64 left = loop_.runs() % made.chunk_passes; left > 0)
    made.rest = keep([this, left] { finish_with(left); });
  return made;
}

void LoopRunner::replay() {
  const Recording& graphs = recording();
  if (!loop_.condition) advance(true);
  // To report progress the host stays only a little ahead; the GPU still never waits for it.
  constexpr std::size_t lead = 3;
  std::deque<Mark> queued;
  for (Int64 chunk = 0; graphs.chunk && chunk < loop_.runs() / graphs.chunk_passes; ++chunk) {
    supervision_.checkpoint();
    graphs.chunk();
    if (!supervision_.progress && !supervision_.stays_close) continue;
    queued.push_back(device_.mark());
    if (queued.size() <= lead) continue;
    device_.wait_for(queued.front());
    queued.pop_front();
    if (supervision_.progress) report((chunk + 1 - Int64{lead}) * graphs.chunk_passes);
  }

  if (watched_passes_) {
    run_watched(graphs.rest);
  } else if (graphs.rest) {
    graphs.rest();
  }
}

// From a thread of its own, because the launch of a graph that loops may not return until it ends.
void LoopRunner::run_watched(const Work& graph) {
  auto* const watched = reinterpret_cast<volatile Int64*>(watched_passes_.get());
  *watched = 0;
  const std::jthread watcher([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      supervision_.progress(loop_, *watched);
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
  });
  graph();
  device_.synchronize();
}

void LoopRunner::record_ahead() {
  if (as_graph_) recording();
}

void LoopRunner::enqueue() {
  if (!as_graph_) {
    run_on_host();
  } else if (!device_.graphs()->recording()) {
    replay();
  } else if (is_unrolled(loop_) || !is_loop_safe(loop_)) {
    advance(true);
    finish_with(loop_.runs());
  } else {
    record_device_loop();
  }
}

}  // namespace kp::host
