#include "verify/isolated.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "device/device.hpp"

namespace kp::host {
namespace {

constexpr char separator = '\x1f';
constexpr const char* piece_is_done = "\x1e";

std::string encode(Fields fields) {
  for (std::string& field : fields) field = printable(field);
  return joined(fields, {&separator, 1});
}

std::string describe_accident(const ChildResult& child) {
  constexpr std::size_t most = 2000;
  const std::string_view output = trimmed(child.output);
  if (output.empty()) return child.ending();
  return child.ending() + "; its last output:\n" +
         std::string(output.substr(output.size() - std::min(output.size(), most)));
}

}  // namespace

void run_isolated(std::vector<std::vector<std::size_t>> lanes, std::chrono::seconds silence,
                  const Piece& piece,
                  const std::function<void(std::size_t, const PieceResult&)>& on_done) {
  const ChildLimits limits{static_cast<std::size_t>(describe_cpu().multiprocessors), silence};
  while (std::erase_if(lanes, [](const auto& lane) { return lane.empty(); }), !lanes.empty()) {
    std::vector<Job> jobs;
    jobs.reserve(lanes.size());
    for (const std::vector<std::size_t>& lane : lanes) {
      jobs.emplace_back([&](const Send& send) {
        const Tell tell = [&](const Fields& fields) { send(encode(fields)); };
        for (const std::size_t index : lane) {
          send({});  // it has begun
          const bool is_fit = piece(index, tell);
          send(piece_is_done);
          if (!is_fit) return;
        }
      });
    }
    run_in_children(jobs, limits, [&](std::size_t which, const ChildResult& child) {
      std::vector<std::size_t>& lane = lanes[which];
      auto next = lane.begin();
      PieceResult result;
      for (const std::string& message : child.messages) {
        if (message == piece_is_done) {
          on_done(*next++, std::exchange(result, {}));
        } else if (!message.empty()) {
          result.told = split(message, separator);
        }
      }
      if (child.messages.empty() || child.messages.back() != piece_is_done) {
        on_done(*next++, {result.told, describe_accident(child), child.hung});
      }
      lane.erase(lane.begin(), next);
    });
  }
}

std::string why_children_have_no_gpu(int ordinal) {
  const ChildResult child =
      run_in_child([&](const Send& send) { send(why_no_gpu(ordinal).value_or("")); });
  return child.messages.empty() ? "the search for a GPU " + child.ending() : child.messages[0];
}

}  // namespace kp::host
