#include "device/device.hpp"

#include <charconv>

#include "base/emulator_mode.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/threads.hpp"
#include "device/emulator/emulator.hpp"

namespace kp::host {

void Device::copy_pieces(std::span<const CopiedPiece> pieces) {
  for (const auto& [to, from, bytes] : pieces)
    from != nullptr ? copy(to, from, bytes) : fill(to, 0, bytes);
}

Memory Device::upload(const Tensor& host) {
  Memory memory = allocate(host.bytes());
  copy(memory.get(), host.data, host.bytes());
  synchronize();
  return memory;
}

HostTensor Device::download(const TensorType& type, const void* data) {
  HostTensor host(type);
  // The first touch of new pages costs more than the copy, which would make it on one thread.
  constexpr std::size_t page = 4096;
  parallel_for(host.bytes() / page, 1024, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) host.as<char>()[i * page] = 0;
  });
  copy(host.data, data, host.bytes());
  synchronize();
  return host;
}

DeviceRequest parse_device(const std::string& text) {
  const std::string word = lowercase(text);
  if (word == "auto") return {};
  for (const DeviceKind kind : {DeviceKind::cpu, DeviceKind::cuda, DeviceKind::emulator}) {
    if (word == to_string(kind)) return {kind};
  }
  if (word == "emulator:jit") return {DeviceKind::emulator, jit_emulator_ordinal};
  if (const std::string_view prefix = "cuda:"; word.starts_with(prefix)) {
    int ordinal = -1;
    const char* end = word.data() + word.size();
    if (std::from_chars(word.data() + prefix.size(), end, ordinal).ptr == end && ordinal >= 0) {
      return {DeviceKind::cuda, ordinal};
    }
  }
  reject({}, "unknown device " + in_quotes(text),
         "choose from auto, cpu, cuda, cuda:N, emulator, emulator:jit");
}

std::optional<DeviceInfo> stand_in_for(const DeviceRequest& request, const Notes& notes) {
  if (request.kind != DeviceKind::cuda || !built_with_cuda()) return std::nullopt;
  const std::optional<std::string> reason = why_no_gpu(request.ordinal);
  if (!reason) return std::nullopt;
  notes("there is no GPU to use (" + *reason + "), so the plan is for one like an H100");
  return describe_nominal_gpu();
}

std::unique_ptr<Device> open_device(const DeviceRequest& request, const Notes& notes) {
  if (request.kind == DeviceKind::cpu) return open_cpu();
  if (request.kind == DeviceKind::emulator)
    return request.ordinal == jit_emulator_ordinal ? open_jit_emulator() : open_emulator();
  if (!request.kind) {
    if (const std::optional<std::string> reason = why_no_gpu()) {
      notes("running on the CPU, with `cpu` in place of GPU implementations: " + *reason);
      return open_cpu();
    }
  }
  return open_cuda(request.ordinal);
}

}  // namespace kp::host
