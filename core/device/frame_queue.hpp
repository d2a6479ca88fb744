// A bounded queue of frames from a device to a host thread, in mapped memory. The device fills it
// with kernels alone, so `save` works inside any graph, and it waits only when the queue is full.
#pragma once

#include <kernelpipe/dtype.hpp>

namespace kp::host {

/// The counts never wrap; positions are taken modulo the sizes.
struct FrameQueue {
  static constexpr Int64 most_frames = 1024;

  Int64 frames_written = 0;  ///< by the device
  Int64 kinds[most_frames] = {};
  Int64 frames_read = 0;  ///< by the host
  Int64 bytes_read = 0;
};

/// The device's own counts, in its own memory.
struct FrameCursor {
  Int64 frames = 0;
  Int64 start = 0;  ///< of the frame being written
  Int64 end = 0;
};

struct FramePush {
  FrameQueue* queue = nullptr;
  FrameCursor* cursor = nullptr;
  std::byte* ring = nullptr;
  Int64 capacity = 0;  ///< at least two of the largest frame
  Int64 kind = 0;      ///< tells the host what the frame holds
  Int64 bytes = 0;

  /// Where this frame starts if the one before it ends at `end`. No frame straddles the ring's end.
  KP_HOST_DEVICE Int64 start_after(Int64 end) const {
    return end % capacity + bytes <= capacity ? end : end - end % capacity + capacity;
  }

  /// Takes room for the frame, unless the host has not read enough yet.
  KP_HOST_DEVICE bool try_claim(Int64 frames_read, Int64 bytes_read) const {
    const Int64 start = start_after(cursor->end);
    if (cursor->frames - frames_read == FrameQueue::most_frames) return false;
    if (start + bytes - bytes_read > capacity) return false;
    cursor->start = start;
    cursor->end = start + bytes;
    queue->kinds[cursor->frames++ % FrameQueue::most_frames] = kind;
    return true;
  }

  KP_HOST_DEVICE std::byte* claimed() const { return ring + cursor->start % capacity; }
};

/// One tensor of a frame.
struct FramePiece {
  const void* from = nullptr;
  std::size_t offset = 0;  ///< aligned
  std::size_t bytes = 0;
};

}  // namespace kp::host
