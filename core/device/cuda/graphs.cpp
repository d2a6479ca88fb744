#include "device/cuda/graphs.hpp"

#include "device/cuda/kernel_use.hpp"
#include "device/cuda/kernels.hpp"

// CUDA 13 gave the plain names to the calls that take edge data.
#if CUDART_VERSION < 13000
#define cudaStreamGetCaptureInfo cudaStreamGetCaptureInfo_v3
#define cudaGraphAddNode cudaGraphAddNode_v2
#define cudaStreamUpdateCaptureDependencies cudaStreamUpdateCaptureDependencies_v2
#endif

namespace kp::host::cuda {
namespace {

constexpr const char* recording_a_graph = "recording a graph";

/// The graph that a stream records into, and the nodes that its next work must follow.
struct Frontier {
  cudaGraph_t graph = nullptr;
  const cudaGraphNode_t* nodes = nullptr;
  const cudaGraphEdgeData* edges = nullptr;
  std::size_t count = 0;
};

Frontier frontier_of(cudaStream_t stream) {
  Frontier frontier;
  cudaStreamCaptureStatus status{};
  check(cudaStreamGetCaptureInfo(stream, &status, nullptr, &frontier.graph, &frontier.nodes,
                                 &frontier.edges, &frontier.count),
        recording_a_graph);
  return frontier;
}

/// Puts a variable back when the scope ends, by exception too.
template <class T>
struct Restore {
  T& variable;
  T value = variable;
  ~Restore() { variable = value; }
};

}  // namespace

// A capture left open would make every later call on the stream fail.
cudaGraph_t CudaGraphs::finish_capture(const Work& work) {
  cudaGraph_t graph = nullptr;
  try {
    work();
  } catch (...) {
    cudaStreamEndCapture(stream(), &graph);
    cudaGetLastError();
    throw;
  }
  check(cudaStreamEndCapture(stream(), &graph), recording_a_graph);
  return graph;
}

std::shared_ptr<CUgraph_st> CudaGraphs::capture(const Work& work) {
  const Restore<bool> restore{recording_};
  recording_ = true;
  check(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeThreadLocal), recording_a_graph);
  return {finish_capture(work), cudaGraphDestroy};
}

std::vector<KernelUse> CudaGraphs::kernels_of(const Work& work) {
  return kernels_in(capture(work).get());
}

Work CudaGraphs::record(const Work& work) {
  cudaStream_t queue = stream();
  const std::shared_ptr<CUgraph_st> graph = capture(work);
  const auto executable = own<cudaGraphExec_t>(
      [&](cudaGraphExec_t* made) { return cudaGraphInstantiate(made, graph.get(), 0); },
      cudaGraphExecDestroy, "building a graph");
  check(cudaGraphUpload(executable.get(), queue), "uploading a graph");
  return [this, executable] {
    check(cudaGraphLaunch(executable.get(), stream()), "launching a graph");
  };
}

Graphs::Switch CudaGraphs::make_switch() {
  cudaGraphConditionalHandle handle = 0;
  check(cudaGraphConditionalHandleCreate(&handle, frontier_of(stream()).graph, 0, 0),
        recording_a_graph);
  return handle;
}

void CudaGraphs::advance_and_set(const LoopControl& control, bool first, Switch target) {
  advance_loop(stream(), control, first, target);
}

void CudaGraphs::record_if(Switch condition, const Work& body) {
  record_conditional(cudaGraphCondTypeIf, condition, body);
}

void CudaGraphs::record_while(Switch condition, const Work& body) {
  record_conditional(cudaGraphCondTypeWhile, condition, body);
}

void CudaGraphs::record_conditional(cudaGraphConditionalNodeType type, Switch condition,
                                    const Work& body) {
  cudaGraphNodeParams parameters{};
  parameters.type = cudaGraphNodeTypeConditional;
  parameters.conditional.handle = condition;
  parameters.conditional.type = type;
  parameters.conditional.size = 1;
  const Frontier frontier = frontier_of(stream());
  cudaGraphNode_t node = nullptr;
  check(cudaGraphAddNode(&node, frontier.graph, frontier.nodes, frontier.edges, frontier.count,
                         &parameters),
        recording_a_graph);
  check(cudaStreamUpdateCaptureDependencies(stream(), &node, nullptr, 1,
                                            cudaStreamSetCaptureDependencies),
        recording_a_graph);

  const Restore<std::size_t> restore{depth_};
  if (++depth_ == streams_.size()) streams_.push_back(make_stream());
  check(cudaStreamBeginCaptureToGraph(stream(), parameters.conditional.phGraph_out[0], nullptr,
                                      nullptr, 0, cudaStreamCaptureModeThreadLocal),
        recording_a_graph);
  finish_capture(body);
}

}  // namespace kp::host::cuda
