// libFuzzer targets for the parsers, built and run by scripts/fuzz. Any input must give a result
// or a report of bad input: all else, from another exception to a sanitizer's alarm, is a finding.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <kernelpipe/expression/parse.hpp>
#include <map>

#include "base/encoding.hpp"
#include "io/formats.hpp"
#include "pipeline/expand/expand.hpp"
#include "pipeline/read.hpp"
#include "pipeline/yaml.hpp"

namespace kp::host {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

// The dtype to convert to comes from the input's length, which leaves real files valid as seeds.
void read_file(const Format& format, const std::string& bytes) {
  static const int memory = memfd_create("input", 0);
  require(ftruncate(memory, 0) == 0 &&
          pwrite(memory, bytes.data(), bytes.size(), 0) == std::ssize(bytes));
  ReadOptions options{.default_key = "f4"};
  if (const std::size_t choice = bytes.size() % 12; choice < all_dtypes.size()) {
    options.dtype = all_dtypes[choice];
  }
  const std::string path = "/proc/self/fd/" + std::to_string(memory);
  read_all(*format.open(std::make_unique<InputFile>(path, Location{}), options));
}

void parse_expression(const std::string& text) {
  try {
    const expression::Tree tree = expression::parse(text);
    for (std::size_t i = 0; i < tree.size(); ++i) {
      require(tree[i].offset <= text.size());
      for (const std::size_t argument : tree[i].arguments) require(argument < i);
    }
  } catch (const expression::SyntaxError&) {
    return;
  }
  as_number(parse_yaml("expression", to_yaml(Node(text, {}))));
}

void convert_yaml(const std::string& bytes) { to_yaml(parse_yaml("input", decode_text(bytes))); }

// With no plugins or files, every tensor is a matrix.
struct AnyInference : Inference {
  const kp_operation* declaration(const std::string& /*op*/) const override { return nullptr; }
  TensorType type_of(const Input& /*input*/) override { return {DType::float32, {3, 5}}; }
  std::vector<TensorType> types_of(const OperationStep& step,
                                   const std::vector<TensorType>& /*inputs*/) override {
    return {step.out.size(), type_of({})};
  }
};

void read_whole_pipeline(const std::string& bytes) {
  const Node document = parse_yaml("input", decode_text(bytes));
  Pipeline pipeline = read_pipeline(document, {}, {.test_sizes = bytes.size() % 2 == 0});
  AnyInference inference;
  expand(pipeline, inference);
  for (const Input& input : pipeline.inputs) {
    const Node* values = std::get_if<Node>(&input.source);
    if (values != nullptr) as_tensor(*values, input.dtype.value_or(DType::float32));
  }
}

const std::map<std::string, void (*)(const std::string&)> targets{
    {"csv", [](const std::string& bytes) { read_file(csv_format, bytes); }},
    {"npy", [](const std::string& bytes) { read_file(npy_format, bytes); }},
    {"safetensors", [](const std::string& bytes) { read_file(safetensors_format, bytes); }},
    {"expression", parse_expression},
    {"yaml", convert_yaml},
    {"pipeline", read_whole_pipeline}};

}  // namespace
}  // namespace kp::host

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace kp::host;
  static const auto target = targets.at(std::getenv("FUZZ_TARGET"));
  try {
    target({data, size});
  } catch (const Error& error) {
    require(error.exit() == Exit::bad_input && !error.report().empty());
  }
  return 0;
}
