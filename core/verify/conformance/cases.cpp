#include "verify/conformance/cases.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>

#include "base/text.hpp"
#include "execute/workbench.hpp"
#include "pipeline/params.hpp"
#include "pipeline/yaml.hpp"

namespace kp::host::conformance {
namespace {

std::set<std::string> size_names_in(const std::string& text) {
  std::set<std::string> names;
  for (std::size_t at = text.find('$'); at != std::string::npos; at = text.find('$', at)) {
    at += text.compare(at, 2, "$(") == 0 ? 2 : 1;
    std::size_t length = 0;
    while (at + length < text.size() && is_name(text.substr(at, length + 1))) ++length;
    if (length > 0) names.insert(text.substr(at, length));
  }
  return names;
}

std::string input_name(const kp_operation& operation, std::size_t index) {
  const bool is_named = index < operation.input_name_count && is_name(operation.input_names[index]);
  return is_named ? operation.input_names[index] : fmt::format("input{}", index);
}

std::string params_of(const Case& drawn) {
  std::vector<std::string> pairs(drawn.sizes.size());
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    pairs[i] = fmt::format("{}: {}", drawn.family->size_names[i], drawn.sizes[i]);
  }
  return "{" + joined(pairs) + "}";
}

std::uint64_t input_seed(const Case& drawn, std::size_t input, std::uint64_t round) {
  return (drawn.seed * 2 + round) * any_number + input;
}

std::string as_list(const std::vector<std::string>& names) {
  return names.size() == 1 ? names[0] : "[" + joined(names) + "]";
}

// A sample gives an input as its shape, or as {shape, dtype, low, high} if it is an index, say.
Node shape_of(const Node& input) {
  const Node* shape = find(input, "shape");
  return shape != nullptr ? *shape : input;
}

DType dtype_of(const Node& input, const Family& family) {
  const Node* dtype = find(input, "dtype");
  return dtype != nullptr ? as_dtype(*dtype) : family.dtype;
}

Generator data_of(const Node& input, const Family& family, std::uint64_t seed) {
  Generator data = test_data(dtype_of(input, family), seed);
  if (data.kind != Generator::Kind::uniform) return data;
  const Node* low = find(input, "low");
  const Node* high = find(input, "high");
  const Int64 end = high != nullptr ? as_integer(*high) : data.integer + std::llround(data.scale);
  if (low != nullptr) data.integer = as_integer(*low);
  data.scale = static_cast<double>(std::max<Int64>(end - data.integer, 1));
  return data;
}

Node sized_inputs(const Case& drawn) {
  const Node declared = parse_yaml("sizes", params_of(drawn));
  Params params;
  params.declare(&declared, {});
  return params.substitute(drawn.family->shapes);
}

}  // namespace

std::vector<Family> families_of(const Operation& operation) {
  std::vector<Family> families;
  for (const kp_sample* sample : std::span(operation.raw->samples, operation.raw->sample_count)) {
    const std::string origin = "a sample of " + operation.name;
    const auto parse_list = [&](const std::string& text) {
      return parse_yaml(origin, "[" + text + "]");
    };
    Family family{.operation = &operation,
                  .sample = sample,
                  .is_first_dtype = true,
                  .shapes = parse_list(text_or_empty(sample->shapes)),
                  .parameters = parse_yaml(origin, "{" + text_or_empty(sample->parameters) + "}")};
    const auto names =
        size_names_in(text_or_empty(sample->shapes) + " " + text_or_empty(sample->parameters));
    family.size_names = {names.begin(), names.end()};
    for (const Node& input : family.shapes.items()) {
      if (input.is(Node::Kind::map)) {
        require_keys(input, "a sample's input", {"shape", "dtype", "low", "high"});
      }
      family.most_sizes_in_a_shape =
          std::max(family.most_sizes_in_a_shape, size_names_in(to_yaml(shape_of(input))).size());
    }
    const std::string dtypes = text_or_empty(sample->dtypes);
    const Node dtype_list = parse_list(dtypes.empty() ? "float32" : dtypes);
    for (const Node& dtype : dtype_list.items()) {
      family.dtype = as_dtype(dtype);
      families.push_back(family);
      family.is_first_dtype = false;
    }
  }
  return families;
}

double Case::volume() const {
  double product = 1;
  for (const Int64 size : sizes) product *= static_cast<double>(size + 1);
  return product;
}

Task Case::task() const {
  const Node declared = parse_yaml("sizes", params_of(*this));
  Params params;
  params.declare(&declared, {});
  const Node shapes = params.substitute(family->shapes);
  std::vector<Operand> operands;
  for (const Node& input : shapes.items()) {
    operands.push_back({{dtype_of(input, *family), as_shape(shape_of(input))},
                        input_name(*family->operation->raw, operands.size())});
  }
  return make_task(*family->operation, operands, params.substitute(family->parameters).entries(),
                   {});
}

std::vector<HostTensor> Case::inputs(const Task& task, std::uint64_t round) const {
  std::vector<HostTensor> tensors(task.inputs.begin(), task.inputs.end());
  const std::unique_ptr<Device> cpu = open_cpu();
  const Node sized = sized_inputs(*this);
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    cpu->generate(data_of(sized.items()[i], *family, input_seed(*this, i, round)), tensors[i]);
  }
  return tensors;
}

std::string Case::pipeline(const Offer& offer, const std::string& tolerance) const {
  const kp_operation& operation = *family->operation->raw;
  std::string text = sizes.empty() ? "" : "params: " + params_of(*this) + "\n";
  std::vector<std::string> names;
  const Node sized = sized_inputs(*this);
  for (const Node& input : family->shapes.items()) {
    if (names.empty()) text += "inputs:\n";
    const std::size_t i = names.size();
    names.push_back(input_name(operation, i));
    const Generator data = data_of(sized.items()[i], *family, input_seed(*this, i, 0));
    const std::string uniform = fmt::format("uniform, low: {}, high: {}", data.integer,
                                            data.integer + std::llround(data.scale));
    text += fmt::format("  {}: {{shape: {}, dtype: {}, random: {}, seed: {}}}\n", names.back(),
                        trimmed(to_yaml(shape_of(input))), to_string(dtype_of(input, *family)),
                        data.kind == Generator::Kind::uniform ? uniform : "normal", data.seed);
  }

  const auto outputs = [&](const std::string& stem) {
    std::vector<std::string> list(operation.output_count, stem);
    for (std::size_t i = 1; i < list.size(); ++i) list[i] += std::to_string(i);
    return list;
  };
  const auto step = [&](const std::string& stem, const std::string& impl) {
    const std::string parameters = text_or_empty(family->sample->parameters);
    return fmt::format("  - {{op: {}, in: {}, out: {}, impl: {}{}}}\n", operation.name,
                       as_list(names), as_list(outputs(stem)), impl,
                       parameters.empty() ? "" : ", " + parameters);
  };
  const std::string config =
      offer.config.empty() ? ""
                           : fmt::format(", config: {}", trimmed(to_yaml(Node(offer.config, {}))));
  text += "steps:\n" + step("want", "reference");
  text +=
      offer.implementation == &description_subject()
          ? step("got", "auto") + "  # Add a step that reads `got`, so that the two are fused.\n"
          : step("got", offer.implementation->name + config);
  text += "expect:\n";
  for (std::size_t i = 0; i < operation.output_count; ++i) {
    text += fmt::format("  {}: {{equals: {}{}}}\n", outputs("got")[i], outputs("want")[i],
                        tolerance.empty() || i > 0 ? "" : ", " + tolerance);
  }
  return text;
}

std::vector<Case> Case::smaller() const {
  std::vector<Case> cases;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    for (Int64 cut = sizes[i] - 1; cut > 0; cut /= 2) {
      cases.push_back(*this);
      cases.back().sizes[i] -= cut;
    }
  }
  std::ranges::stable_sort(cases, {}, &Case::volume);
  return cases;
}

std::vector<Case> draw_cases(const Family& family, std::uint64_t seed) {
  std::uint64_t draws = 0;
  const auto between = [&](Int64 low, Int64 high) {
    return low + static_cast<Int64>(philox(seed, draws++).first % (high - low + 1));
  };
  // The side at which the largest input has about this many elements.
  const auto side = [&](double elements) {
    const auto rank = static_cast<double>(std::max<std::size_t>(family.most_sizes_in_a_shape, 1));
    return std::max<Int64>(std::llround(std::pow(elements, 1 / rank)), 2);
  };
  const auto odd_near = [&](double elements) {
    return between(side(elements) * 3 / 4, side(elements) * 5 / 4) | 1;
  };
  const auto round_near = [&](double elements) {
    return static_cast<Int64>(std::bit_floor<std::uint64_t>(side(elements)));
  };

  std::vector<Case> cases;
  const std::size_t count = family.size_names.size();
  const auto add = [&](bool emulated, const std::function<Int64(std::size_t)>& size_at) {
    Case drawn{&family, std::vector<Int64>(count), static_cast<std::uint64_t>(between(1, 9999)),
               emulated};
    for (std::size_t i = 0; i < count; ++i) drawn.sizes[i] = size_at(i);
    if (std::ranges::count(cases, drawn.sizes, &Case::sizes) == 0) cases.push_back(drawn);
  };
  // Index mistakes rarely depend on the dtype, so the costlier cases go to the first alone.
  const bool first = family.is_first_dtype;
  add(true, [](std::size_t) { return 1; });
  add(first, [&](std::size_t) { return between(2, 7); });
  add(true, [&](std::size_t) { return odd_near(400); });
  add(first, [&](std::size_t) { return odd_near(2000); });
  if (first) add(false, [&](std::size_t) { return odd_near(70'000); });
  // Fast paths often need round sizes.
  add(first, [&](std::size_t) { return round_near(1024); });
  add(false, [&](std::size_t) { return round_near(16384); });
  for (std::size_t chosen = 0; chosen < count; ++chosen) {
    add(first, [&](std::size_t i) { return i == chosen ? 0 : between(1, 5); });
    if (!first) continue;
    add(true, [&](std::size_t i) { return i == chosen ? between(33, 47) | 1 : between(1, 3); });
    add(false,
        [&](std::size_t i) { return i == chosen ? between(1030, 1100) | 1 : between(1, 3); });
  }
  std::ranges::stable_sort(cases, {}, &Case::volume);
  return cases;
}

// Each size in turn is the odd one out, so that mixing two of them up shows.
std::vector<Case> draw_tiled_cases(const Family& family, Int64 tile, std::uint64_t seed) {
  const std::size_t count = family.size_names.size();
  if (count == 0) return {};
  const Case one_tile{&family, std::vector(count, tile), seed % 9999 + 1, true, true};
  std::vector<Case> cases{one_tile};
  for (std::size_t chosen = 0; chosen < count; ++chosen)
    cases.emplace_back(one_tile).sizes[chosen] *= tile == 64 ? 3 : 2;
  if (count == 1) cases.emplace_back(one_tile).sizes[0] *= 37;
  return cases;
}

const Implementation& description_subject() {
  static const kp_implementation on_the_cpu{};
  static const Implementation subject{&on_the_cpu, nullptr, "description"};
  return subject;
}

}  // namespace kp::host::conformance
