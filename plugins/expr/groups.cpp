// The extension through which the host asks for several steps as one kernel.
#include <memory>

#include "language/lower.hpp"
#include "operations.hpp"

namespace expr {
namespace {

// Larger kernels run out of registers, and take long to compile.
constexpr std::size_t most_nodes = 600;

kp::TensorType from_raw(const kp_tensor_type& type) {
  return {kp::from_dlpack(type.dtype).value_or(DType::float32),
          {type.shape, type.shape + type.rank}};
}

kp::Description from_raw(const kp_description& raw) {
  if (raw.reduction < 0 || raw.reduction > KP_REDUCTION_MAX || raw.boundary < 0 ||
      raw.boundary > KP_BOUNDARY_MIRROR) {
    throw kp::Refusal("an unknown reduction or boundary");
  }
  return {raw.expression,
          {raw.names, raw.names + raw.name_count},
          std::string(kp::boundary_names[raw.boundary]),
          raw.cval,
          static_cast<kp::Reduction>(raw.reduction),
          raw.reduced_axes,
          kp::from_dlpack(raw.widen_to)};
}

Member from_raw(const kp_member& raw, const std::vector<kp::TensorType>& types) {
  std::vector<std::size_t> operands(raw.operands, raw.operands + raw.description->name_count);
  std::vector<kp::TensorType> inputs(operands.size());
  std::ranges::transform(operands, inputs.begin(),
                         [&](std::size_t value) { return types.at(value); });
  Formula formula(from_raw(*raw.description), std::move(inputs));
  const kp::TensorType result = from_raw(*raw.result);
  const Shape domain = formula.reduction == kp::Reduction::none ? formula.broadcast(result.shape)
                                                                : formula.broadcast();
  if (kp::element_count(domain) == 0) throw kp::Refusal("an empty step");
  return {std::move(formula), std::move(operands), domain, result.shape, result.dtype};
}

Program lower_group(const kp_group& raw) {
  if (raw.input_count > kp::any_number) throw kp::Refusal("too many inputs for one kernel");
  Group group{.outputs = {raw.outputs, raw.outputs + raw.output_count}};
  for (std::size_t i = 0; i < raw.input_count; ++i)
    group.inputs.push_back(from_raw(*raw.inputs[i]));
  std::vector<kp::TensorType> types = group.inputs;
  for (std::size_t i = 0; i < raw.member_count; ++i) {
    group.members.push_back(from_raw(*raw.members[i], types));
    types.push_back(from_raw(*raw.members[i]->result));
  }
  Program program = lower(group);
  if (program.nodes.size() > most_nodes) throw kp::Refusal("too large for one kernel");
  return program;
}

const Backend& backend_for(const kp_device& device) {
  for (const Backend* backend : backends()) {
    if (backend->seconds != nullptr && static_cast<int>(backend->spec.device) == device.kind)
      return *backend;
  }
  throw kp::Refusal("no kernels for this device");
}

struct Bound {
  const Backend* backend;
  Program program;
  kp_implementation raw{};
};

void supports(const Bound& bound, const kp::Problem& /*problem*/, kp_supports_args& args) {
  args.in_place_inputs = bound.program.overwritable_inputs();
}

void workspace(const Bound& bound, const kp::Problem& problem, kp_workspace_args& args) {
  args.bytes = bound.backend->workspace(bound.program, problem);
}

void prepare(const Bound& bound, const kp::Problem& problem, kp_prepare_args& args) {
  args.state = new kp::Launcher(bound.backend->prepare(bound.program, problem));
}

kp_status estimate(kp_estimate_args* args) noexcept {
  return kp::detail::guarded(*args->message, [&] {
    const Backend& backend = backend_for(*args->device);
    args->seconds = backend.seconds(lower_group(*args->group), *args->device);
  });
}

kp_status bind(kp_bind_args* args) noexcept {
  return kp::detail::guarded(*args->message, [&] {
    using kp::detail::callback;
    const Backend& backend = backend_for(*args->device);
    const kp::ImplementationSpec& spec = backend.spec;
    auto bound = std::make_unique<Bound>(Bound{&backend, lower_group(*args->group)});
    kp_implementation& raw = bound->raw;
    raw.struct_size = sizeof raw;
    raw.operation = "";
    raw.name = spec.name;
    raw.summary = spec.summary;
    raw.device_kind = args->device->kind;
    raw.flags = spec.flags;
    raw.supports = callback<kp_supports_args, Bound, supports>;
    raw.workspace_size = callback<kp_workspace_args, Bound, workspace>;
    raw.prepare = callback<kp_prepare_args, Bound, prepare>;
    raw.launch = kp::detail::launch;
    raw.release = kp::detail::release;
    raw.context = bound.release();
    args->implementation = &raw;
  });
}

void unbind(const kp_implementation* implementation) noexcept {
  delete static_cast<const Bound*>(implementation->context);
}

const kp_groups_extension table{sizeof(kp_groups_extension), estimate, bind, unbind};
const kp::Extension extension({KP_EXTENSION_GROUPS, &table});

}  // namespace
}  // namespace expr
