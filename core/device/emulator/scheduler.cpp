#include "device/emulator/scheduler.hpp"

#include <fmt/format.h>

namespace kp::host::emulator {
namespace {

// A thread that has not stopped by then may be spinning until another does something.
constexpr std::uint32_t accesses_a_turn = 1U << 16U;

// Kept from launch to launch, each paused at the end of a thread: stacks are slow to make.
std::vector<Fiber>& fibers = *new std::vector<Fiber>;

bool has_lane(std::uint32_t mask, std::uint32_t lane) { return (mask >> lane & 1U) != 0; }

bool same_line(const Site& a, const Site& b) {
  return a.line == b.line && (a.file == b.file || std::string_view(a.file) == b.file);
}

// hooks.cpp names its faults by these titles.
FaultKind kind_titled(std::string_view title) {
  for (const auto& [known, kind] : {std::pair{"out-of-bounds access", FaultKind::out_of_bounds},
                                    {"integer overflow", FaultKind::overflow},
                                    {"misaligned access", FaultKind::misaligned},
                                    {"bad integer division", FaultKind::division},
                                    {"failed assertion", FaultKind::assertion},
                                    {"invalid launch", FaultKind::invalid_launch}}) {
    if (title == known) return kind;
  }
  return FaultKind::other;
}

}  // namespace

Scheduler::Scheduler(const kp_emulator_launch_args& launch, const LibraryImage& image)
    : launch_(&launch),
      threads_(volume(launch.threads)),
      clock_(threads_.size()),
      memory_(launch, image, clock_, faults_,
              Session::current().counts_accesses ? &counters_ : nullptr) {
  for (std::size_t i = 0; i < threads_.size(); ++i)
    threads_[i].index = unflatten(i, launch.threads);
  while (fibers.size() < threads_.size()) fibers.emplace_back(run_thread, fibers.size());
  current_ = this;
}

Scheduler::~Scheduler() {
  current_ = nullptr;
  if (stopped_by_) fibers.clear();  // some are stuck inside the kernel
}

std::optional<FaultKind> Scheduler::run() {
  Session& session = Session::current();
  for (block_ = 0; block_ < volume(launch_->blocks) && !stopped_by_; ++block_) {
    run_block();
    for (const Fault& fault : faults_.take()) session.report(fault, launch_);
  }
  if (session.counts_accesses) session.add_counts(*launch_, counters_.totals());
  return stopped_by_;
}

void Scheduler::run_block() {
  *launch_->block_index = unflatten(block_, launch_->blocks);
  clock_.start_block();
  for (Thread& thread : threads_) thread.state = State::ready;
  do {
    has_yielded_ = false;
    for (std::uint32_t first = 0; first < threads_.size(); first += warp_size) run_warp(first);
  } while (!stopped_by_ && (release_warps() || has_yielded_ || release_barrier()));
}

void Scheduler::run_warp(std::uint32_t first) {
  const std::size_t end = first + warp_from(first).size();
  for (running_ = first; running_ < end && !stopped_by_; ++running_) {
    if (threads_[running_].state != State::ready) continue;
    *launch_->thread_index = threads_[running_].index;
    accesses_this_turn_ = 0;
    fiber_ = &fibers[running_];
    fiber_->resume();
  }
  counters_.end_warp();
}

std::span<Scheduler::Thread> Scheduler::warp_from(std::uint32_t first) {
  return std::span(threads_).subspan(first,
                                     std::min<std::size_t>(warp_size, threads_.size() - first));
}

void Scheduler::run_thread() {
  current().launch_->run_thread(current().launch_->arguments);
  current().wait(State::finished);
}

void Scheduler::wait(State state) {
  memory_.look_at_last_store();
  threads_[running_].state = state;
  fiber_->suspend();
}

// The calling thread is never resumed.
void Scheduler::stop(FaultKind kind) {
  stopped_by_ = kind;
  wait(State::finished);
}

// An index past a local array may wreck the stack, which only a process of its own can afford.
void Scheduler::on_fault(const std::string& title, const char* what, const Site& site) {
  const FaultKind kind = kind_titled(title);
  const bool is_program = Session::current().is_program();
  // GPUs wrap, and programs count on it. If the value is an index, a fault of its own follows.
  const bool is_warning = is_program && kind == FaultKind::overflow;
  faults_.add(kind, site, {},
              [&] { return Fault{kind, title, {{block_, running_, what, site}}, {}, is_warning}; });
  if (kind != FaultKind::overflow && (kind != FaultKind::out_of_bounds || !is_program)) stop(kind);
}

void Scheduler::access(const void* address, std::size_t bytes, int kind, const void* code) {
  if (fiber_->on_stack(address)) return;
  if (++accesses_this_turn_ > accesses_a_turn &&
      (kind == KP_ACCESS_READ || kind == KP_ACCESS_ATOMIC)) {
    has_yielded_ = true;
    wait(State::ready);
  }
  try {
    if (memory_.allows(static_cast<const char*>(address), bytes, kind, running_, code)) return;
  } catch (const std::bad_alloc&) {
    faults_.add(FaultKind::other, {}, {}, [] {
      return Fault{FaultKind::other,
                   "out of memory",
                   {},
                   "the emulator keeps 36 bytes for each element: use smaller sizes"};
    });
  }
  stop(FaultKind::out_of_bounds);
}

int Scheduler::barrier(int predicate, const Site& site) {
  Thread& thread = threads_[running_];
  thread.site = site;
  thread.brings = predicate != 0 ? 1 : 0;
  wait(State::at_barrier);
  return static_cast<int>(thread.receives);
}

std::uint64_t Scheduler::meet_warp(int kind, std::uint32_t mask, std::uint64_t value,
                                   std::uint32_t source_lane, const Site& site) {
  if (!has_lane(mask, running_ % warp_size)) {
    faults_.add(FaultKind::warp_mask, site, {}, [&] {
      return Fault{
          FaultKind::warp_mask,
          "warp function with a wrong mask",
          {{block_, running_, fmt::format("is not in its own mask, {:#010x}", mask), site}}};
    });
    return value;
  }
  Thread& thread = threads_[running_];
  thread = {State::ready, thread.index, site, kind, mask, source_lane % warp_size, value};
  wait(State::at_warp);
  return thread.receives;
}

bool Scheduler::release_warps() {
  bool released = false;
  for (std::uint32_t i = 0; i < threads_.size(); ++i) {
    if (threads_[i].state == State::at_warp)
      released |= release_warp(i - i % warp_size, threads_[i]);
  }
  return released;
}

// The lanes that have come to one line count as converged.
void Scheduler::release_active_lanes(std::span<Thread> warp, Site site) {
  std::uint32_t active = 0;
  for (std::uint32_t lane = 0; lane < warp.size(); ++lane) {
    const Thread& thread = warp[lane];
    if (thread.state == State::at_warp && thread.warp_kind == KP_WARP_ACTIVE &&
        same_line(thread.site, site))
      active |= 1U << lane;
  }
  for (std::uint32_t lane = 0; lane < warp.size(); ++lane) {
    if (!has_lane(active, lane)) continue;
    warp[lane].receives = active;
    warp[lane].state = State::ready;
  }
}

std::uint64_t Scheduler::shuffled(std::uint32_t first, std::uint32_t lane, std::uint32_t present) {
  const Thread& thread = threads_[first + lane];
  const std::uint32_t source = thread.source_lane;
  if (has_lane(present, source)) return threads_[first + source].brings;
  if (first + source < threads_.size() && has_lane(thread.mask, source)) {
    report(FaultKind::warp_mask, "shuffle from a thread that has exited", first + lane,
           first + source, "let threads past the end stay, and bring a neutral value");
    return undefined_value;
  }
  faults_.add(FaultKind::undefined_shuffle, thread.site, {}, [&] {
    const Event event{block_, first + lane,
                      fmt::format("shuffles from lane {}, which is not among the lanes {:#010x}",
                                  source, present),
                      thread.site};
    memory_.watch_for_undefined(event);
    return Fault{FaultKind::undefined_shuffle,
                 "shuffle from outside the mask",
                 {event},
                 "the value is undefined: harmless only if it is not used",
                 true};
  });
  return undefined_value;
}

// As on a GPU, the lanes of a mask that have exited are not waited for.
bool Scheduler::release_warp(std::uint32_t first, const Thread& caller) {
  const std::span<Thread> warp = warp_from(first);
  if (caller.warp_kind == KP_WARP_ACTIVE) {
    release_active_lanes(warp, caller.site);
    return true;
  }
  std::uint32_t present = 0;
  std::uint32_t ballot = 0;
  for (std::uint32_t lane = 0; lane < warp.size(); ++lane) {
    const Thread& thread = warp[lane];
    if (!has_lane(caller.mask, lane) || thread.state == State::finished) continue;
    const bool has_come = thread.state == State::at_warp && thread.mask == caller.mask &&
                          thread.warp_kind == caller.warp_kind;
    if (!has_come) return false;
    present |= 1U << lane;
    ballot |= (thread.brings != 0 ? 1U : 0U) << lane;
  }

  for (std::uint32_t lane = 0; lane < warp.size(); ++lane) {
    if (!has_lane(present, lane)) continue;
    warp[lane].receives =
        caller.warp_kind == KP_WARP_SHUFFLE ? shuffled(first, lane, present) : ballot;
    warp[lane].state = State::ready;
  }
  if (caller.warp_kind == KP_WARP_SYNC) clock_.sync_warp(first, present);
  return true;
}

// No thread can run. Either all are at one barrier, or all have finished, or the kernel is wrong.
bool Scheduler::release_barrier() {
  const auto index_of = [&](auto&& predicate, std::uint32_t from = 0) {
    while (from < threads_.size() && !predicate(threads_[from])) ++from;
    return from;
  };

  const std::uint32_t stuck = index_of([](const Thread& t) { return t.state == State::at_warp; });
  if (stuck < threads_.size()) {
    const Thread& caller = threads_[stuck];
    const auto is_missing = [&](const Thread& t) {
      return has_lane(caller.mask, (&t - threads_.data()) % warp_size) &&
             t.state != State::finished &&
             (t.state != State::at_warp || t.mask != caller.mask ||
              t.warp_kind != caller.warp_kind);
    };
    report(FaultKind::warp_mask, "warp function that not all lanes of its mask reach", stuck,
           index_of(is_missing, stuck - stuck % warp_size));
    stopped_by_ = FaultKind::warp_mask;
    return false;
  }

  const std::uint32_t waiting =
      index_of([](const Thread& t) { return t.state == State::at_barrier; });
  if (waiting == threads_.size()) return false;
  const std::uint32_t absent = index_of([&](const Thread& t) {
    return t.state != State::at_barrier || !same_line(t.site, threads_[waiting].site);
  });
  if (absent < threads_.size()) {
    report(FaultKind::barrier, "barrier that not all threads reach", waiting, absent,
           "move __syncthreads() out of any `if`, loop or early return that differs by thread");
  }

  std::uint64_t count = 0;
  for (const Thread& thread : threads_)
    count += thread.state == State::at_barrier ? thread.brings : 0;
  for (Thread& thread : threads_) {
    thread.receives = count;
    if (thread.state == State::at_barrier) thread.state = State::ready;
  }
  clock_.pass_barrier();
  return true;
}

Event Scheduler::whereabouts(std::uint32_t thread) const {
  const Thread& found = threads_[thread];
  if (found.state == State::finished) return {block_, thread, "has left the kernel", {}};
  if (found.state == State::at_barrier)
    return {block_, thread, "waits at __syncthreads()", found.site};
  return {block_, thread, fmt::format("waits for the lanes {:#010x}", found.mask), found.site};
}

void Scheduler::report(FaultKind kind, const char* title, std::uint32_t thread, std::uint32_t other,
                       const char* advice) {
  faults_.add(kind, threads_[thread].site,
              threads_[other].state == State::finished ? Site{} : threads_[other].site, [&] {
                return Fault{kind, title, {whereabouts(thread), whereabouts(other)}, advice};
              });
}

}  // namespace kp::host::emulator
