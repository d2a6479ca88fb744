// The walk over a list of steps, and the steps that do not nest.
#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "pipeline/expand/expander.hpp"

namespace kp::host {
namespace {

std::optional<std::int32_t> parameter_type(const kp_operation* operation, const std::string& key) {
  if (operation == nullptr) return std::nullopt;
  for (const kp_parameter* each : std::span(operation->parameters, operation->parameter_count)) {
    if (key == each->name) return each->type;
  }
  return std::nullopt;
}

// Substitutes all of a step but the steps inside it, which may see other params or never be read.
std::pair<Node, std::size_t> substitute_head(const Node& step, const Params& params,
                                             const Extents& extents) {
  const auto is_body = [](const Entry& entry) {
    return entry.key == "steps" || entry.key == "else";
  };
  if (find(step, "op") != nullptr || std::ranges::none_of(step.entries(), is_body)) {
    const Node whole = params.substitute(step, extents);
    return {whole, whole.weight()};
  }
  std::vector<Entry> entries;
  std::ranges::remove_copy_if(step.entries(), std::back_inserter(entries), is_body);
  const Node head = params.substitute({entries, step.where}, extents);
  entries.assign(head.entries().begin(), head.entries().end());
  for (Entry body : step.entries()) {
    if (!is_body(body)) continue;
    body.where = params.locate(body.where);
    body.value.where = params.locate(body.value.where);
    entries.push_back(std::move(body));
  }
  return {{std::move(entries), head.where}, head.weight()};
}

}  // namespace

Extents Expander::Scope::extents() const {
  return [this](const Word& tensor, const Node& axis) {
    return tensors.extent(tensor, as_integer(axis));
  };
}

Node Expander::Scope::resolve(const Node& node) const {
  return with_sizes(params.substitute(node, extents()), extents());
}

void Expander::Scope::refuse_bare_param(const Word& name) const {
  if (tensors.has(name.text) || params.find(name.text) == nullptr) return;
  reject(name.where, "no input or step defines " + in_quotes(name.text),
         "a param is written $" + name.text);
}

bool Expander::run(const Definition& source) {
  Tensors tensors(types_, scopes_++);
  for (const Input& input : pipeline_.inputs)
    tensors.bind(input.name.text, type_of(input, tensors));
  if (const Node* steps = section(source.document, "steps")) {
    expand_list(*steps, {source, source.params, tensors}, pipeline_.steps);
  }
  return !has_skipped_;
}

LazyTypes::Id Expander::type_of(const Input& input, const Tensors& tensors) {
  std::vector<LazyTypes::Id> model;
  if (input.like) model.push_back(tensors.find(*input.like));
  return types_.add(std::move(model), [this, input](const std::vector<TensorType>& like) {
    return inference_.type_of(like.empty() ? input : modelled_on(input, like[0]));
  });
}

void Expander::expand_list(const Node& written, const Scope& scope, Steps& into) {
  const Node list = written.is(Node::Kind::scalar) ? scope.params.substitute(written) : written;
  if (!list.is(Node::Kind::list)) {
    reject(scope.params.locate(list.where), "steps must be a list, not " + list.description(),
           "start each step with `- `");
  }
  for (const Node& item : list.items()) {
    expand_step(item.is(Node::Kind::map) ? item : scope.params.substitute(item), scope, into);
  }
}

void Expander::expand_step(const Node& written, const Scope& scope, Steps& into) {
  require_map(written, "a step");
  const auto [map, nodes] = substitute_head(written, scope.params, scope.extents());
  spend(nodes, map.where);
  switch (kind_of_step(map)) {
    case StepKind::operation: return expand_operation(map, scope, into);
    case StepKind::assign:
      count_step(map.where);
      return assign(read_assign(map), scope.tensors, scope.tensors, into);
    case StepKind::save: {
      count_step(map.where);
      SaveStep save = read_save(map);
      for (Output& output : save.outputs) scope.tensors.own(output.name);
      into.emplace_back(std::move(save));
      return;
    }
    case StepKind::every:
    case StepKind::loop: return expand_loop(map, scope, into);
    case StepKind::unrolled: return expand_for(map, scope, into);
    case StepKind::branch: return expand_if(map, scope, into);
    case StepKind::use: return expand_use(map, scope, into);
  }
}

void Expander::expand_operation(const Node& map, const Scope& scope, Steps& into) {
  count_step(map.where);
  OperationStep step = read_operation(map);
  step.number = operations_++;
  const kp_operation* operation = inference_.declaration(step.op.text);
  for (Entry& parameter : step.parameters) {
    // Text need not be meant for us, so there `size` counts only if it names a tensor.
    const bool is_text = parameter_type(operation, parameter.key) == KP_PARAMETER_TEXT;
    parameter.value = with_sizes(parameter.value, [&](const Word& tensor, const Node& axis) {
      const bool other = is_text && !scope.tensors.has(tensor.text);
      return other ? std::nullopt : scope.extents()(tensor, axis);
    });
  }
  if (operation != nullptr && find(map, "in") == nullptr) infer_inputs(step, *operation, scope);

  for (Word& name : step.in) scope.tensors.own(name);
  const std::vector<LazyTypes::Id> inputs = scope.tensors.find(step.in);
  const auto shared = std::make_shared<const OperationStep>(step);
  for (std::size_t i = 0; i < step.out.size(); ++i) {
    const auto rule = [this, shared, i](const std::vector<TensorType>& types) {
      return inference_.types_of(*shared, types).at(i);
    };
    scope.tensors.bind(scope.tensors.own(step.out[i]).text, types_.add(inputs, rule));
  }
  into.emplace_back(std::move(step));
}

void Expander::infer_inputs(OperationStep& step, const kp_operation& operation,
                            const Scope& scope) {
  if (operation.max_inputs == 0) return;
  std::vector<Word> named;
  for (const Entry& parameter : step.parameters) {
    if (parameter_type(&operation, parameter.key) != KP_PARAMETER_EXPRESSION) continue;
    for (std::string& name : names_in(parameter.value.formula)) {
      if (std::ranges::count(named, name, &Word::text) == 0)
        named.push_back({std::move(name), parameter.value.where});
    }
  }
  const auto is_tensor = [&](const Word& name) { return scope.tensors.has(name.text); };
  if (!std::ranges::all_of(named, is_tensor)) {
    // An operation may have variables of its own, and then it takes the step as it is.
    try {
      inference_.types_of(step, {});
      return;
    } catch (const Error&) {
      for (const Word& name : named) scope.refuse_bare_param(name);
      for (const Word& name : named) {
        if (!is_tensor(name)) scope.tensors.reject_unknown(name);
      }
    }
  }
  step.in = std::move(named);
}

void Expander::assign(AssignStep step, const Tensors& from, Tensors& to, Steps& into) {
  Tensors::Bindings bound;
  for (Binding& binding : step.bindings) {
    bound[to.own(binding.target).text] = from.find(from.own(binding.source));
  }
  for (const auto& [name, type] : bound) to.bind(name, type);
  into.emplace_back(std::move(step));
}

}  // namespace kp::host
