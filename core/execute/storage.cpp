#include "execute/storage.hpp"

#include <algorithm>
#include <array>

namespace kp::host {

Storage::Storage(const Plan& plan, Device& device)
    : plan_(plan), device_(device), owned_{device.allocate(plan.arena_bytes)} {
  for (const Buffer& buffer : plan.buffers) {
    table_.push_back(buffer.mapped ? owned_.emplace_back(device.allocate_mapped(buffer.bytes)).get()
                                   : owned_.front().get() + buffer.offset);
  }
}

Pointers Storage::data(const std::vector<ValueId>& values) const {
  Pointers pointers(values.size());
  std::ranges::transform(values, pointers.begin(), [&](ValueId value) { return data(value); });
  return pointers;
}

void Storage::load_inputs() {
  for (const PlannedInput& input : plan_.inputs) {
    const Value& value = plan_.values[input.value];
    const Tensor target{value.type, data(input.value), value.type.mapped};
    if (const auto* generator = std::get_if<Generator>(&input.source)) {
      Generator own = *generator;
      own.first = input.first;
      device_.generate(own, target);
    } else if (const auto* literal = std::get_if<HostTensor>(&input.source)) {
      device_.copy(target.data, literal->as<std::byte>() + input.first * size_of(target.dtype),
                   target.bytes());
    } else if (!std::holds_alternative<Borrowed>(input.source)) {
      const std::unique_ptr<TensorReader> reader = std::get<2>(input.source)();
      if (reader->type().dtype != target.dtype ||
          reader->type().size() != value.whole_type().size()) {
        reject(value.where, "the file of this input changed after the run was planned");
      }
      reader->skip(input.first);
      stream_in(*reader, target);
    }
  }
  device_.synchronize();
}

// Two pinned pieces take turns: the disk fills one while the bus drains the other.
void Storage::stream_in(TensorReader& reader, const Tensor& target) {
  const std::size_t bytes = target.bytes();
  if (device_.shares_host_memory() || target.mapped) {
    reader.read({target.as<std::byte>(), bytes});
    return;
  }
  const std::size_t piece = std::min(bytes, std::size_t{16} << 20U);
  std::array<Memory, 2> staging;
  std::array<Mark, 2> drained;
  for (std::size_t start = 0, turn = 0; start < bytes; start += piece, turn = 1 - turn) {
    if (staging[turn]) {
      device_.wait_for(drained[turn]);
    } else {
      staging[turn] = device_.allocate_mapped(piece);
    }
    const std::size_t length = std::min(piece, bytes - start);
    reader.read({staging[turn].get(), length});
    device_.copy(target.as<std::byte>() + start, staging[turn].get(), length);
    drained[turn] = device_.mark();
  }
  device_.synchronize();
}

}  // namespace kp::host
