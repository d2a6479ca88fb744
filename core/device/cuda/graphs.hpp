// CUDA graphs by stream capture, with branches and loops that the device decides.
#pragma once

#include "device/cuda/handles.hpp"
#include "device/device.hpp"

namespace kp::host::cuda {

class CudaGraphs : public Graphs {
public:
  /// Where work goes now: the caller's stream, the device's own, or one that records an inner body.
  /// A caller's stream is never captured here, since that fails for the default stream.
  cudaStream_t stream() const {
    return borrowed_ && !recording_ && depth_ == 0 ? *borrowed_ : streams_[depth_].get();
  }

  void use_stream(cudaStream_t stream, bool is_captured) {
    borrowed_ = stream;
    caller_is_recording_ = is_captured;
  }

  Work record(const Work& work) override;
  bool recording() const override { return recording_ || caller_is_recording_; }
  std::vector<KernelUse> kernels_of(const Work& work) override;
  Switch make_switch() override;
  void advance_and_set(const LoopControl& control, bool first, Switch target) override;
  void record_if(Switch condition, const Work& body) override;
  void record_while(Switch condition, const Work& body) override;

private:
  void record_conditional(cudaGraphConditionalNodeType type, Switch condition, const Work& body);
  std::shared_ptr<CUgraph_st> capture(const Work& work);
  cudaGraph_t finish_capture(const Work& work);

  std::vector<Stream> streams_{make_stream()};
  std::size_t depth_ = 0;
  bool recording_ = false;
  std::optional<cudaStream_t> borrowed_;
  bool caller_is_recording_ = false;
};

}  // namespace kp::host::cuda
