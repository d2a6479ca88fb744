#include "verify/conformance/trial.hpp"

#include <algorithm>
#include <cstring>

#include "verify/conformance/rig.hpp"

namespace kp::host::conformance {
namespace {

// A NaN hides where the reference gives NaN too, and vanishes in min and max; hence a second
// poison.
constexpr Poison nans{0xff, 0xff};
constexpr Poison large_numbers{0x4b, 0x4b};

using Outputs = std::vector<HostTensor>;

bool element_is(const Tensor& tensor, Int64 index, unsigned char byte) {
  const std::size_t width = size_of(tensor.dtype);
  const unsigned char* element = tensor.as<unsigned char>() + index * width;
  return std::all_of(element, element + width, [&](unsigned char own) { return own == byte; });
}

bool same_bits(const Tensor& a, const Tensor& b) {
  return a.bytes() == 0 || std::memcmp(a.data, b.data, a.bytes()) == 0;
}

/// Puts `context` before the message of whatever `check` throws.
void within(const std::string& context, const Work& check) {
  try {
    check();
  } catch (const std::exception& error) {
    throw std::runtime_error(context + ": " + error.what());
  }
}

class Trial {
public:
  Trial(const Task& task, const Offer& offer, Device& device, const Example& first,
        const Example& second)
      : task_(task),
        offer_(offer),
        device_(device),
        first_(first),
        second_(second),
        step_(task, offer, device.info()),
        rig_(task, offer.workspace_bytes, device) {}

  void run() {
    const Outputs outputs = check(rig_, first_, nans);
    Rig elsewhere(task_, offer_.workspace_bytes, device_);
    within("launched again, on other data at other addresses",
           [&] { check(elsewhere, second_, large_numbers); });

    // The emulator always runs threads in one order.
    if (claims(repeatable) && device_.info().kind != DeviceKind::emulator &&
        !std::ranges::equal(outputs, check(elsewhere, first_, large_numbers), same_bits)) {
      throw std::runtime_error("it claims to be repeatable, but the same inputs gave other bits");
    }
    for (std::size_t i = 0; i < task_.inputs.size(); ++i) {
      if ((offer_.support.in_place_inputs >> i & 1U) == 0 ||
          task_.outputs[0] != TensorType(task_.inputs[i]))
        continue;
      Rig shared(task_, offer_.workspace_bytes, device_, i);
      within("it claims in_place, but with its output in input " + task_.inputs[i].name,
             [&] { check(shared, first_, nans); });
    }
    if (device_.graphs() == nullptr) return;
    if (claims(capturable))
      within("it claims to be capturable, but as a graph", [&] { check_graph(); });
    if (claims(loop_safe))
      within("it claims to be loop_safe, but in a graph's loop", [&] { check_loop(); });
  }

private:
  bool claims(unsigned flags) const { return offer_.implementation->has(flags); }

  Outputs launch(Rig& rig, const Example& example, Poison poison) {
    rig.load(example.inputs, poison);
    rig.launch(step_);
    return rig.collect();
  }

  Outputs check(Rig& rig, const Example& example, Poison poison) {
    Outputs outputs = launch(rig, example, poison);
    const Comparison comparison = example.oracle.judge(outputs);
    if (comparison.passed()) return outputs;
    throw std::runtime_error(diagnose(rig, example, poison, outputs) + ": " + comparison.summary());
  }

  // Runs again with less poison, to tell a wrong result from a use of undefined memory.
  std::string diagnose(Rig& rig, const Example& example, Poison poison, const Outputs& wrong) {
    const Outputs on_zeros = launch(rig, example, {0, poison.workspace});
    for (std::size_t i = 0; i < wrong.size(); ++i) {
      for (Int64 at = 0, size = wrong[i].size(); at < size; ++at) {
        if (element_is(wrong[i], at, poison.output) && element_is(on_zeros[i], at, 0)) {
          return "it leaves output unwritten";
        }
      }
    }
    if (example.oracle.judge(on_zeros).passed()) return "it reads its output before writing it";
    if (example.oracle.judge(launch(rig, example, {0, 0})).passed()) {
      return "it reads its workspace before writing it";
    }
    return "it differs from the reference";
  }

  // Recorded on one set of data, and replayed on both.
  void check_replays(const Work& work) {
    rig_.load(first_.inputs, nans);
    const Work replay = device_.graphs()->record(work);
    for (const Example* example : {&second_, &first_}) {
      rig_.load(example->inputs, nans);
      replay();
      const Comparison comparison = example->oracle.judge(rig_.collect());
      if (!comparison.passed())
        throw std::runtime_error("a replay is wrong: " + comparison.summary());
    }
  }

  void check_graph() {
    check_replays([&] { rig_.launch(step_); });
  }

  void check_loop() {
    const Memory state = device_.allocate(sizeof(LoopState));
    const Memory count = device_.allocate(sizeof(Int64));
    const LoopControl control{.state = reinterpret_cast<LoopState*>(state.get()),
                              .count = reinterpret_cast<Int64*>(count.get()),
                              .repeat = 2};
    Graphs& graphs = *device_.graphs();
    check_replays([&] {
      const Graphs::Switch goes_on = graphs.make_switch();
      graphs.advance_and_set(control, true, goes_on);
      graphs.record_while(goes_on, [&] {
        rig_.launch(step_);
        graphs.advance_and_set(control, false, goes_on);
      });
    });
  }

  const Task& task_;
  const Offer& offer_;
  Device& device_;
  const Example& first_;
  const Example& second_;
  PreparedStep step_;
  Rig rig_;
};

}  // namespace

void run_trial(const Task& task, const Offer& offer, Device& device, const Example& first,
               const Example& second) {
  Trial(task, offer, device, first, second).run();
}

}  // namespace kp::host::conformance
