#include "device/emulator/scheduler.hpp"

#include <fmt/format.h>

namespace kp::host::emulator {
namespace {

// Kept from launch to launch, each paused at the end of a thread: stacks are slow to make.
std::vector<Fiber> fibers;

bool has_lane(std::uint32_t mask, std::uint32_t lane) { return (mask >> lane & 1U) != 0; }

bool same_line(const Site& a, const Site& b) {
  return a.line == b.line && (a.file == b.file || std::string_view(a.file) == b.file);
}

}  // namespace

kp_dim3 unflatten(std::uint64_t index, const kp_dim3& size) {
  return {static_cast<std::uint32_t>(index % size.x),
          static_cast<std::uint32_t>(index / size.x % size.y),
          static_cast<std::uint32_t>(index / size.x / size.y)};
}

Scheduler::Scheduler(const kp_emulator_launch_args& launch, const LibraryImage& image)
    : launch_(&launch),
      threads_(volume(launch.threads)),
      dynamic_shared_(allocate_host(launch.dynamic_shared_bytes + alignment)),
      clock_(threads_.size()),
      memory_(launch, image, clock_,
              {reinterpret_cast<const char*>(dynamic_shared_.get()), launch.dynamic_shared_bytes}) {
  for (std::size_t i = 0; i < threads_.size(); ++i)
    threads_[i].index = unflatten(i, launch.threads);
  while (fibers.size() < threads_.size()) fibers.emplace_back(run_thread, fibers.size());
  current_ = this;
}

Scheduler::~Scheduler() {
  current_ = nullptr;
  if (fault_) fibers.clear();  // some are stuck inside the kernel
}

std::optional<Fault> Scheduler::run() {
  for (block_ = 0; block_ < volume(launch_->blocks) && !fault_; ++block_) run_block();
  return fault_;
}

void Scheduler::run_block() {
  *launch_->block_index = unflatten(block_, launch_->blocks);
  clock_.start_block();
  for (Thread& thread : threads_) thread.state = State::ready;
  do {
    for (running_ = 0; running_ < threads_.size() && !fault_; ++running_) {
      if (threads_[running_].state != State::ready) continue;
      *launch_->thread_index = threads_[running_].index;
      fiber_ = &fibers[running_];
      fiber_->resume();
    }
  } while (!fault_ && (release_warps() || release_barrier()));
}

void Scheduler::run_thread() {
  current().launch_->run_thread(current().launch_->arguments);
  current().wait(State::finished);
}

void Scheduler::wait(State state) {
  threads_[running_].state = state;
  fiber_->suspend();
}

void Scheduler::abandon(std::string title, std::string deed, const Site& site) {
  // An earlier race or undefined value is the likelier cause.
  fault_ = memory_.fault().value_or(
      Fault{std::move(title), {{block_, running_, std::move(deed), site}}});
  wait(State::finished);
}

void Scheduler::access(const void* address, std::size_t bytes, int kind, const void* code) {
  if (fiber_->on_stack(address)) return;
  try {
    if (memory_.allows(static_cast<const char*>(address), bytes, kind, running_, code)) return;
    fault_ = memory_.fault();
  } catch (const std::bad_alloc&) {
    fault_ = {"out of memory",
              {},
              "the emulator keeps 36 bytes for each element written: use smaller sizes"};
  }
  wait(State::finished);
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
    abandon("warp function with a wrong mask",
            fmt::format("is not in its own mask, {:#010x}", mask), site);
  }
  Thread& thread = threads_[running_];
  thread = {State::ready, thread.index, site, kind, mask, source_lane % warp_size, value};
  wait(State::at_warp);
  return thread.receives;
}

bool Scheduler::release_warps() {
  bool released = false;
  for (std::uint32_t i = 0; i < threads_.size() && !fault_; ++i) {
    if (threads_[i].state == State::at_warp)
      released |= release_warp(i - i % warp_size, threads_[i]);
  }
  return released;
}

// As on a GPU, the lanes of a mask that have exited are not waited for.
bool Scheduler::release_warp(std::uint32_t first, const Thread& caller) {
  const std::span<Thread> warp =
      std::span(threads_).subspan(first, std::min<std::size_t>(warp_size, threads_.size() - first));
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
    Thread& thread = warp[lane];
    const std::uint32_t source = thread.source_lane;
    if (caller.warp_kind != KP_WARP_SHUFFLE) {
      thread.receives = ballot;
    } else if (has_lane(present, source)) {
      thread.receives = warp[source].brings;
    } else if (source < warp.size() && has_lane(caller.mask, source)) {
      fault_ = {"shuffle from a thread that has exited",
                {whereabouts(first + lane), whereabouts(first + source)},
                "let threads past the end stay, and bring a neutral value"};
      return false;
    } else {
      thread.receives = ~std::uint64_t{0};  // undefined, and harmless if unused: a NaN
    }
    thread.state = State::ready;
  }
  if (caller.warp_kind == KP_WARP_SYNC) clock_.sync_warp(first, present);
  return true;
}

// No thread can run. Either all are at one barrier, or all have finished, or the kernel is wrong.
bool Scheduler::release_barrier() {
  if (fault_) return false;
  const auto index_of = [&](auto&& predicate, std::uint32_t from = 0) {
    while (from < threads_.size() && !predicate(threads_[from])) ++from;
    return from;
  };

  const std::uint32_t stuck = index_of([](const Thread& t) { return t.state == State::at_warp; });
  if (stuck < threads_.size()) {
    const Thread& caller = threads_[stuck];
    const std::uint32_t first = stuck - stuck % warp_size;
    const auto is_missing = [&](const Thread& t) {
      return has_lane(caller.mask, (&t - threads_.data()) % warp_size) &&
             t.state != State::finished &&
             (t.state != State::at_warp || t.mask != caller.mask ||
              t.warp_kind != caller.warp_kind);
    };
    fault_ = {"warp function that not all lanes of its mask reach",
              {whereabouts(stuck), whereabouts(index_of(is_missing, first))}};
    return false;
  }

  const std::uint32_t waiting =
      index_of([](const Thread& t) { return t.state == State::at_barrier; });
  if (waiting < threads_.size()) {
    const std::uint32_t absent = index_of([&](const Thread& t) {
      return t.state != State::at_barrier || !same_line(t.site, threads_[waiting].site);
    });
    if (absent < threads_.size()) {
      fault_ = {
          "barrier that not all threads reach",
          {whereabouts(waiting), whereabouts(absent)},
          "move __syncthreads() out of any `if`, loop or early return that differs by thread"};
      return false;
    }
  }

  fault_ = memory_.fault();
  if (fault_ || waiting == threads_.size()) return false;
  std::uint64_t count = 0;
  for (const Thread& thread : threads_) count += thread.brings;
  for (Thread& thread : threads_) {
    thread.receives = count;
    thread.state = State::ready;
  }
  clock_.pass_barrier();
  return true;
}

Deed Scheduler::whereabouts(std::uint32_t thread) const {
  const Thread& found = threads_[thread];
  if (found.state == State::finished) return {block_, thread, "has left the kernel", {}};
  if (found.state == State::at_barrier)
    return {block_, thread, "waits at __syncthreads()", found.site};
  return {block_, thread, fmt::format("waits for the lanes {:#010x}", found.mask), found.site};
}

}  // namespace kp::host::emulator
