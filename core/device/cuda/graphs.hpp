// CUDA graphs by stream capture, with branches and loops that the device decides.
#pragma once

#include "device/cuda/handles.hpp"
#include "device/device.hpp"

namespace kp::host::cuda {

class CudaGraphs : public Graphs {
public:
  /// Where work goes now: the device's stream, or the one that records an inner body.
  cudaStream_t stream() const { return streams_[depth_].get(); }

  Work record(const Work& work) override;
  bool recording() const override { return recording_; }
  Switch make_switch() override;
  void advance_and_set(const LoopControl& control, bool first, Switch target) override;
  void record_if(Switch condition, const Work& body) override;
  void record_while(Switch condition, const Work& body) override;

private:
  void record_conditional(cudaGraphConditionalNodeType type, Switch condition, const Work& body);
  cudaGraph_t finish_capture(const Work& work);

  std::vector<Stream> streams_{make_stream()};
  std::size_t depth_ = 0;
  bool recording_ = false;
};

}  // namespace kp::host::cuda
