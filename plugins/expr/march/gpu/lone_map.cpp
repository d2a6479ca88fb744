// `march` as an implementation of `map`: a wide 3-D star reads each cell from memory only once.
#include "../bid.hpp"
#include "marcher.hpp"

namespace expr::march::gpu {
namespace {

kp::Bid bid_for_map(const kp::Problem& problem) {
  const Group group = group_of_map(problem);
  if (kp::element_count(group.members[0].domain) == 0) throw kp::Refusal("its result is empty");
  return bid_to_march(group, {}, problem.device()).bid;
}

kp::ImplementationSpec map_on(kp::DeviceKind device) {
  kp::ImplementationSpec spec = spec_on(device);
  spec.operation = "map";
  spec.supports = [](const kp::Problem& problem) {
    const Backend& sweep = backend_for(problem.device());
    const kp::Bid bid = bid_for_map(problem);
    const bool faster = reads_neighbours(group_of_map(problem)) &&
                        bid.seconds < sweep.seconds(lower_map(problem).program, problem.device());
    return kp::Support{sweep.spec.priority + (faster ? 1 : -1),
                       bid.supports(problem).in_place_inputs};
  };
  spec.workspace = [](const kp::Problem& problem) {
    return bid_for_map(problem).workspace(problem);
  };
  spec.prepare = [](const kp::Problem& problem) { return bid_for_map(problem).prepare(problem); };
  return spec;
}

const kp::Implementation emulated_map(map_on(kp::DeviceKind::emulator));
#ifdef KP_WITH_CUDA
const kp::Implementation native_map(map_on(kp::DeviceKind::cuda));
#endif

}  // namespace
}  // namespace expr::march::gpu
