// The extension through which the host asks for several steps as one kernel.
#include <map>
#include <memory>
#include <set>
#include <span>

#include "language/lower.hpp"
#include "language/passes.hpp"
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

Member from_raw(const kp_member& raw, const std::vector<kp::TensorType>& types,
                std::vector<std::size_t> operands) {
  std::vector<kp::TensorType> inputs(operands.size());
  std::transform(raw.operands, raw.operands + operands.size(), inputs.begin(),
                 [&](std::size_t value) { return types[value]; });
  Formula formula(from_raw(*raw.description), std::move(inputs));
  const kp::TensorType result = from_raw(*raw.result);
  const Shape domain = formula.reduction == kp::Reduction::none ? formula.broadcast(result.shape)
                                                                : formula.broadcast();
  if (kp::element_count(domain) == 0) throw kp::Refusal("an empty step");
  return {std::move(formula), std::move(operands), domain, result.shape, result.dtype};
}

std::span<const std::size_t> operands_of(const kp_member& member) {
  return {member.operands, member.description->name_count};
}

// The members [first, end) as a program from `inputs` to `outputs`.
Stage lower_stage(const kp_group& raw, const Passes& passes, std::size_t first, std::size_t end,
                  std::vector<std::size_t> inputs, const std::vector<std::size_t>& outputs) {
  Group group;
  std::map<std::size_t, std::size_t> numbers;
  for (const std::size_t value : inputs) {
    numbers[value] = group.inputs.size();
    group.inputs.push_back(passes.types[value]);
  }
  for (std::size_t i = first; i < end; ++i) {
    std::vector<std::size_t> operands;
    for (const std::size_t value : operands_of(*raw.members[i]))
      operands.push_back(numbers.at(value));
    numbers[raw.input_count + i] = group.inputs.size() + group.members.size();
    group.members.push_back(from_raw(*raw.members[i], passes.types, std::move(operands)));
  }
  for (const std::size_t value : outputs) group.outputs.push_back(numbers.at(value));
  if (inputs.size() > kp::any_number || outputs.empty())
    throw kp::Refusal("too many inputs, or no output");

  Program program = lower(group);
  if (program.nodes.size() > most_nodes) throw kp::Refusal("too large for one kernel");
  inputs.insert(inputs.end(), outputs.begin(), outputs.end());
  return {std::move(program), std::move(inputs)};
}

// A stage stores whatever another stage, the next pass or the caller reads.
Stage lower_loop_stage(const kp_group& raw, const Passes& passes, std::size_t first,
                       std::size_t end) {
  std::set<std::size_t> inputs;
  std::set<std::size_t> wanted(passes.outputs.begin(), passes.outputs.end());
  wanted.insert(passes.yields.begin(), passes.yields.end());
  for (std::size_t i = first; i < raw.member_count; ++i) {
    for (const std::size_t value : operands_of(*raw.members[i])) {
      if (i >= end) wanted.insert(value);
      if (i < end && value < raw.input_count + first) inputs.insert(value);
    }
  }
  return lower_stage(
      raw, passes, first, end, {inputs.begin(), inputs.end()},
      {wanted.lower_bound(raw.input_count + first), wanted.lower_bound(raw.input_count + end)});
}

const Backend& backend_for(const kp_device& device) {
  for (const Backend* backend : backends()) {
    if (backend->seconds != nullptr && static_cast<int>(backend->spec.device) == device.kind)
      return *backend;
  }
  throw kp::Refusal("no kernels for this device");
}

Offer offer(const kp_group& raw, const kp_device& device) {
  const Backend& backend = backend_for(device);
  Passes passes{.count = raw.passes,
                .input_count = raw.input_count,
                .yields = {raw.yields, raw.yields + raw.carry_count},
                .outputs = {raw.outputs, raw.outputs + raw.output_count}};
  std::vector<std::size_t> inputs;
  for (std::size_t i = 0; i < raw.input_count; ++i) {
    inputs.push_back(i);
    passes.types.push_back(from_raw(*raw.inputs[i]));
  }
  for (std::size_t i = 0; i < raw.member_count; ++i)
    passes.types.push_back(from_raw(*raw.members[i]->result));

  if (raw.passes == 1 && raw.carry_count == 0 && raw.members[raw.member_count - 1]->stage == 0) {
    const Program program =
        lower_stage(raw, passes, 0, raw.member_count, inputs, passes.outputs).program;
    return {backend.seconds(program, device), program.overwritable_inputs(),
            [&backend, program](const kp::Problem& problem) {
              return backend.workspace(program, problem);
            },
            [&backend, program](const kp::Problem& problem) {
              return backend.prepare(program, problem);
            }};
  }
  if (backend.offer_loop == nullptr) throw kp::Refusal("no kernel for a whole loop on this device");
  for (std::size_t first = 0, end = 0; first < raw.member_count; first = end) {
    while (end < raw.member_count && raw.members[end]->stage == raw.members[first]->stage) ++end;
    passes.stages.push_back(lower_loop_stage(raw, passes, first, end));
  }
  return backend.offer_loop(passes, device);
}

struct Bound {
  Offer offer;
  kp_implementation raw{};
};

void supports(const Bound& bound, const kp::Problem& /*problem*/, kp_supports_args& args) {
  args.in_place_inputs = bound.offer.in_place_inputs;
}

void workspace(const Bound& bound, const kp::Problem& problem, kp_workspace_args& args) {
  args.bytes = bound.offer.workspace(problem);
}

void prepare(const Bound& bound, const kp::Problem& problem, kp_prepare_args& args) {
  args.state = new kp::Launcher(bound.offer.prepare(problem));
}

kp_status estimate(kp_estimate_args* args) noexcept {
  return kp::detail::guarded(*args->message,
                             [&] { args->seconds = offer(*args->group, *args->device).seconds; });
}

kp_status bind(kp_bind_args* args) noexcept {
  return kp::detail::guarded(*args->message, [&] {
    using kp::detail::callback;
    const kp::ImplementationSpec& spec = backend_for(*args->device).spec;
    auto bound = std::make_unique<Bound>(Bound{offer(*args->group, *args->device)});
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
