#include "runner.hpp"

#include <algorithm>

#include "probe.hpp"
#include "subprogram.hpp"

namespace expr::march {
namespace {

std::size_t aligned(std::size_t bytes) { return kp::round_up(static_cast<Int64>(bytes), 256); }

/// Offsets in the workspace.
struct Memory {
  Memory(const Chain& chain, const Method& method) : end(aligned(method.scratch_bytes)) {
    for (std::size_t input = 0; input < chain.passes.carried; ++input) {
      spares.push_back(end);
      end += aligned(chain.types[input].bytes());
    }
    kept = end;
    end += chain.probe_bytes;
  }

  std::size_t end;
  std::vector<std::size_t> spares;
  std::size_t kept = 0;
};

class Runner {
public:
  Runner(std::shared_ptr<const Chain> chain, const Method& method, const kp::Problem& problem)
      : chain_(std::move(chain)),
        memory_(*chain_, method),
        depth_(method.depth),
        trips_(trip_count(chain_->passes, depth_)),
        shallow_trips_(trips_ * depth_ - chain_->passes.count),
        deep_(method.prepare(*chain_, depth_, problem.device())) {
    if (shallow_trips_ > 0) shallow_ = method.prepare(*chain_, depth_ - 1, problem.device());
    for (const Probe& probe : chain_->probes) probes_.emplace_back(probe.program, problem);
    for (std::size_t i = 0; i < chain_->outputs.size(); ++i) {
      if (chain_->is_probe(chain_->outputs[i]))
        deliveries_.try_emplace(i, delivery(*chain_, i), problem);
    }
  }

  void operator()(const kp::Call& call) const {
    Int64 done = 0;
    for (Int64 trip = 0; trip < trips_; ++trip) {
      std::vector<void*> tensors = tensors_of(call, trip, done);
      const bool shallow = trip < shallow_trips_;
      (shallow ? shallow_ : deep_)(call, tensors, done);
      done += shallow ? depth_ - 1 : depth_;
    }
    if (!probes_.empty()) run_probes(call);
  }

private:
  std::byte* address(const kp::Call& call, const Kept& kept) const {
    return call.workspace() + memory_.kept + kept.offset;
  }

  std::vector<void*> tensors_of(const kp::Call& call, Int64 trip, Int64 done) const {
    const Chain& chain = *chain_;
    const auto carried_after = [&](Int64 earlier, std::size_t i) -> void* {
      return earlier % 2 == 0 ? call.workspace() + memory_.spares[i] : call.out<std::byte>(i);
    };
    std::vector<void*> tensors;
    for (std::size_t i = 0; i < chain.input_count; ++i) {
      const bool is_ours = i < chain.passes.carried && trip > 0;
      tensors.push_back(is_ours ? carried_after(trip - 1, i) : call.raw().inputs[i]->data);
    }
    for (std::size_t i = 0; i < chain.outputs.size(); ++i) {
      const std::size_t row_bytes = chain.types[chain.outputs[i]].bytes();
      tensors.push_back(i < chain.passes.carried ? carried_after(trip, i)
                        : chain.is_collected(i)  ? call.out<std::byte>(i) + done * row_bytes
                        : trip + 1 == trips_     ? call.out<std::byte>(i)
                                                 : nullptr);
    }
    for (const History& history : chain.histories) {
      const std::size_t row_bytes =
          volume(history.box.extents) * size_of(chain.types[history.value].dtype);
      tensors.push_back(address(call, history.kept) + done * row_bytes);
    }
    return tensors;
  }

  void run_probes(const kp::Call& call) const {
    const Chain& chain = *chain_;
    std::vector<void*> tensors(chain.probe_inputs.size());
    for (std::size_t i = 0; i < chain.input_count; ++i) tensors[i] = call.raw().inputs[i]->data;
    for (const History& history : chain.histories)
      tensors[history.kept.input] = address(call, history.kept);
    for (std::size_t p = 0; p < probes_.size(); ++p) {
      const Probe& probe = chain.probes[p];
      void* const results = address(call, probe.kept);
      tensors[probe.kept.input] = results;
      probes_[p](call, tensors, results, memory_.end);
      for (const auto& [output, deliver] : deliveries_) {
        if (chain.outputs[output] == probe.value)
          deliver(call, {&results, 1}, call.out<void>(output), memory_.end);
      }
    }
  }

  std::shared_ptr<const Chain> chain_;
  Memory memory_;
  Int64 depth_, trips_, shallow_trips_;
  TripLauncher deep_, shallow_;
  std::vector<Subprogram> probes_;
  std::map<std::size_t, Subprogram> deliveries_;  // by output
};

}  // namespace

Int64 trip_count(const Passes& passes, Int64 depth) {
  return kp::round_up(kp::ceil_div(passes.count, depth), passes.carried > 0 ? 2 : 1);
}

std::vector<Int64> useful_depths(const Passes& passes, Int64 deepest) {
  std::vector<Int64> depths;
  for (Int64 depth = 1; depth <= deepest; ++depth) {
    const Int64 trips = trip_count(passes, depth);
    if (trips <= passes.count && kp::ceil_div(passes.count, trips) == depth)
      depths.push_back(depth);
  }
  return depths;
}

std::size_t workspace_bytes(const Chain& chain, const Method& method, const kp::Problem& problem) {
  std::size_t most = 0;
  for (const Probe& probe : chain.probes)
    most = std::max(most, Subprogram::workspace_bytes(probe.program, problem));
  for (std::size_t i = 0; i < chain.outputs.size(); ++i) {
    if (chain.is_probe(chain.outputs[i]))
      most = std::max(most, Subprogram::workspace_bytes(delivery(chain, i), problem));
  }
  return Memory(chain, method).end + most;
}

kp::Launcher prepare(std::shared_ptr<const Chain> chain, const Method& method,
                     const kp::Problem& problem) {
  return Runner(std::move(chain), method, problem);
}

}  // namespace expr::march
