#include "subprogram.hpp"

namespace expr::march {
namespace {

// The larger launch's configuration means nothing to the back end.
kp_problem unconfigured(const kp::Problem& problem) {
  kp_problem raw = problem.raw();
  raw.config = "";
  return raw;
}

}  // namespace

Subprogram::Subprogram(const Program& program, const kp::Problem& problem)
    : types_(program.inputs),
      launcher_(
          backend_for(problem.device()).prepare(program, kp::Problem(unconfigured(problem)))) {
  types_.push_back({program.nodes[program.outputs[0].value].dtype, {program.size()}});
}

std::size_t Subprogram::workspace_bytes(const Program& program, const kp::Problem& problem) {
  return backend_for(problem.device()).workspace(program, kp::Problem(unconfigured(problem)));
}

void Subprogram::operator()(const kp::Call& call, std::span<void* const> inputs, void* output,
                            std::size_t workspace_offset) const {
  const std::size_t input_count = types_.size() - 1;
  std::vector<DLTensor> tensors(types_.size());
  std::vector<const DLTensor*> list(types_.size());
  for (std::size_t i = 0; i < types_.size(); ++i) {
    tensors[i].data = i < input_count ? inputs[i] : output;
    tensors[i].dtype = kp::to_dlpack(types_[i].dtype);
    tensors[i].ndim = types_[i].rank();
    tensors[i].shape = const_cast<Int64*>(types_[i].shape.data());
    list[i] = &tensors[i];
  }
  const std::vector<const char*> names(input_count, "what a probe reads");
  kp_problem problem = unconfigured(call);
  problem.input_count = input_count;
  problem.inputs = list.data();
  problem.input_names = names.data();
  problem.output_count = 1;
  problem.outputs = &list.back();
  kp_launch_args args{};
  args.struct_size = sizeof args;
  args.problem = &problem;
  args.workspace = call.workspace() + workspace_offset;
  args.workspace_bytes = call.workspace_bytes() - workspace_offset;
  args.stream = call.stream();
  launcher_(kp::Call(args));
}

}  // namespace expr::march
