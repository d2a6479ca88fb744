#include "execute/frame_writer.hpp"

#include <algorithm>
#include <csignal>
#include <ctime>
#include <utility>

namespace kp::host {
namespace {

// Pinning more would delay every run that saves.
constexpr std::size_t roomy_queue_bytes = std::size_t{64} << 20U;

// Shared with signal handlers.
std::atomic<bool> process_is_ending = false;
std::atomic<int> writers_at_work = 0;
std::atomic<Int64> frames_of_all_writers = 0;
thread_local bool is_writer = false;

// A handler waits for the writer, so it must run on another thread.
std::thread start_deaf_to_interrupts(const Work& work) {
  sigset_t interrupts;
  sigset_t before;
  sigemptyset(&interrupts);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&interrupts, signal);
  pthread_sigmask(SIG_BLOCK, &interrupts, &before);
  std::thread thread(work);
  ++writers_at_work;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread;
}

}  // namespace

FrameWriter::FrameWriter(const Plan& plan, Device& device, Saving saving)
    : plan_(plan), device_(device), saving_(std::move(saving)) {
  std::size_t largest = alignment;
  for (const Save* save : saves_in(plan.actions)) {
    kind_of_[save] = kinds_.size();
    Kind& kind = kinds_.emplace_back(Kind{save, frames_of(plan, *save)});
    for (const auto& [key, file] : kind.files) series_.try_emplace(key, file.path);
    for (const ValueId value : save->values) {
      if (kind.offsets.emplace(value, kind.bytes).second)
        kind.bytes += round_up(plan.values[value].type.bytes(), alignment);
    }
    largest = std::max(largest, kind.bytes);
  }
  capacity_ =
      largest * std::clamp<std::size_t>(roomy_queue_bytes / largest, 2, FrameQueue::most_frames);
  ring_ = device.allocate_mapped(capacity_);
  queue_ = device.allocate_mapped(sizeof(FrameQueue));
  new (queue_.get()) FrameQueue;
  cursor_ = device.allocate(sizeof(FrameCursor));
  device.fill(cursor_.get(), 0, sizeof(FrameCursor));
  thread_ = start_deaf_to_interrupts([this] { work(); });
}

FrameWriter::~FrameWriter() {
  if (!thread_.joinable()) return;
  try {
    device_.synchronize();
    no_more_ = true;
  } catch (const Error&) {
    no_more_ = true;  // a device that has failed queues nothing more
  }
  thread_.join();
}

FramePush FrameWriter::push_for(std::size_t kind) const {
  return {reinterpret_cast<FrameQueue*>(queue_.get()),
          reinterpret_cast<FrameCursor*>(cursor_.get()),
          ring_.get(),
          static_cast<Int64>(capacity_),
          static_cast<Int64>(kind),
          static_cast<Int64>(kinds_.at(kind).bytes)};
}

void FrameWriter::enqueue(const Save& save, const Storage& storage) {
  const std::size_t kind = kind_of_.at(&save);
  std::vector<FramePiece> pieces;
  for (const auto& [value, offset] : kinds_[kind].offsets)
    pieces.push_back({storage.data(value), offset, plan_.values[value].type.bytes()});
  device_.push_frame(push_for(kind), pieces);
}

std::map<std::filesystem::path, Int64> FrameWriter::finish() {
  device_.synchronize();
  no_more_ = true;
  thread_.join();
  if (failure_) std::rethrow_exception(failure_);
  std::map<std::filesystem::path, Int64> frames;
  for (auto& [key, series] : series_) {
    series.close();
    frames[key] = series.frames();
  }
  return frames;
}

// It makes no call to the device, which may be waiting for it.
void FrameWriter::work() noexcept {
  is_writer = true;
  FrameQueue& queue = *reinterpret_cast<FrameQueue*>(queue_.get());
  std::optional<Int64> last;
  while (queue.frames_read != last) {
    const bool is_last_look = !last && (no_more_ || process_is_ending);
    const Int64 written = std::atomic_ref(queue.frames_written);
    if (is_last_look) last = written;
    if (queue.frames_read < written) {
      write_next();
      ++frames_of_all_writers;
    } else if (!last) {
      std::this_thread::sleep_for(std::chrono::microseconds(250));
    }
  }
  --writers_at_work;
}

void FrameWriter::write_next() {
  FrameQueue& queue = *reinterpret_cast<FrameQueue*>(queue_.get());
  const FramePush push = push_for(queue.kinds[queue.frames_read % FrameQueue::most_frames]);
  const Int64 start = push.start_after(queue.bytes_read);
  try {
    if (!failure_) write(kinds_[push.kind], push.ring + start % push.capacity);
  } catch (...) {
    failure_ = std::current_exception();
    saving_.on_failure(failure_);
  }
  std::atomic_ref(queue.bytes_read).store(start + push.bytes);
  ++std::atomic_ref(queue.frames_read);
}

void FrameWriter::write(const Kind& kind, std::byte* frame) {
  for (const auto& [key, file] : kind.files) {
    std::vector<NamedTensor> tensors = file.tensors;
    for (std::size_t i = 0; i < tensors.size(); ++i)
      tensors[i].tensor.data = frame + kind.offsets.at(file.values[i]);
    Series& series = series_.at(key);
    if (file.path.is_numbered()) saving_.vet(file.path.at(series.frames()));
    series.add(std::move(tensors));
  }
  for (std::size_t i = 0; i < kind.save->outputs.size(); ++i) {
    const ValueId value = kind.save->values[i];
    const Output& output = kind.save->outputs[i];
    if (output.path) continue;
    saving_.print(output.name.text, {plan_.values[value].type, frame + kind.offsets.at(value)});
  }
}

void run_as_writer(const Work& work) {
  std::exception_ptr failure;
  start_deaf_to_interrupts([&] {
    is_writer = true;
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    --writers_at_work;
  }).join();
  if (failure) std::rethrow_exception(failure);
}

// The interrupted thread may hold a lock that the writer needs, so the wait has an end.
bool write_queued_frames() noexcept {
  constexpr timespec tick{0, 1'000'000};
  constexpr int most_ticks_a_frame = 20'000;
  if (writers_at_work == 0) return false;
  process_is_ending = true;
  Int64 seen = frames_of_all_writers;
  for (int ticks = 0; writers_at_work > 0 && !is_writer && ticks < most_ticks_a_frame; ++ticks) {
    nanosleep(&tick, nullptr);
    if (const Int64 now = frames_of_all_writers; now != std::exchange(seen, now)) ticks = 0;
  }
  return true;
}

}  // namespace kp::host
