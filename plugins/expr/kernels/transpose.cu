// A transpose that changes the fastest axis. A tile goes through shared memory, so that it is
// read along the input's fastest axis and written along the output's, both coalesced.
#include "kernels/access.cuh"
// Defines Layout. Its Extents are the output's and its Strides the input's.
#include "generated.cuh"

using namespace expr;
using T = Layout::Element;
using Index = Layout::Index;
using Extents = Layout::Extents;
using Strides = Layout::Strides;

constexpr int read_axis = Layout::read_axis;
constexpr int write_axis = Extents::rank - 1;
constexpr int read_span = Layout::read_span;  // the tile's extent along each of the two
constexpr int write_span = Layout::write_span;

struct Tensors {
  const T* input;
  T* output;
};

struct Corner {
  Index input = 0, output = 0;
  Index read_room = 0, write_room = 0;  // up to the end of each axis
};

Corner corner_of(Index tile) {
  Corner corner;
#pragma unroll
  for (int axis = write_axis; axis >= 0; --axis) {
    const Index span = axis == read_axis ? read_span : axis == write_axis ? write_span : 1;
    const Index count = kp::ceil_div(Extents::at(axis), span);
    const Index coordinate = tile % count * span;
    tile /= count;
    corner.input += coordinate * Index(Strides::at(axis));
    corner.output += coordinate * Index(Extents::after(axis));
    if (axis == read_axis) corner.read_room = Extents::at(axis) - coordinate;
    if (axis == write_axis) corner.write_room = Extents::at(axis) - coordinate;
  }
  return corner;
}

/// Calls `use(turn, line, offset)` for each of this thread's packets, in a tile of lines `span`
/// long.
template <int span, int lanes, class Use>
void for_each_packet(Use use) {
#pragma unroll
  for (int turn = 0; turn < read_span * write_span / (lanes * block_threads); ++turn) {
    const unsigned element = (turn * block_threads + threadIdx.x) * lanes;
    use(turn, Index(element / span), Index(element % span));
  }
}

extern "C" __global__ void __launch_bounds__(block_threads, resident_blocks)
    transpose(const Tensors tensors) {
  using In = Packet<T, Layout::read_lanes>;
  using Out = Packet<T, Layout::write_lanes>;
  // The padding puts the cells of a column in different banks.
  __shared__ T cells[write_span][read_span + (sizeof(T) == 2 ? 2 : 1)];
  wait_for_previous_kernel();

  for (Index tile = blockIdx.x; tile < Layout::tiles; tile += gridDim.x) {
    const Corner corner = corner_of(tile);
    // Beyond the tensor's edge a thread reads the corner again, so every load is in flight at once.
    In packets[read_span * write_span / (Layout::read_lanes * block_threads)];
    for_each_packet<read_span, Layout::read_lanes>([&](int turn, Index line, Index offset) {
      const bool inside = line < corner.write_room && offset < corner.read_room;
      const Index distance = inside ? line * Index(Strides::at(write_axis)) + offset : 0;
      packets[turn] = read_packet<Layout::read_lanes>(tensors.input + (corner.input + distance));
    });
    for_each_packet<read_span, Layout::read_lanes>([&](int turn, Index line, Index offset) {
#pragma unroll
      for (int i = 0; i < Layout::read_lanes; ++i)
        cells[line][offset + i] = packets[turn].values[i];
    });
    __syncthreads();
    for_each_packet<write_span, Layout::write_lanes>([&](int, Index line, Index offset) {
      Out packet;
#pragma unroll
      for (int i = 0; i < Layout::write_lanes; ++i) packet.values[i] = cells[offset + i][line];
      if (line >= corner.read_room || offset >= corner.write_room) return;
      const Index distance = line * Index(Extents::after(read_axis)) + offset;
      *reinterpret_cast<Out*>(tensors.output + (corner.output + distance)) = packet;
    });
    __syncthreads();
  }
}
