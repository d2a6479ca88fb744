#include <fmt/format.h>

#include <set>

#include "io/paths.hpp"
#include "plan/passes.hpp"
#include "plan/saves.hpp"

namespace kp::host {
namespace {

void check_expectation(const Plan& plan, const Expectation& expected, const Notes& notes) {
  const Result& result = plan.results.at(expected.name.text);
  const TensorType& type = plan.values[result.value].type;
  const auto require_shape = [&](const Shape& shape, const Location& where) {
    if (shape == type.shape || result.rows_from_loop) return;
    reject(where, fmt::format("{} has shape {}, but what it should equal has shape {}",
                              expected.name.text, kp::to_string(type.shape), kp::to_string(shape)));
  };
  if (expected.value) {
    const HostTensor value = as_tensor(*expected.value, DType::float64);
    if (value.rank() > 0) require_shape(value.shape, expected.value->where);
  }
  if (expected.equals) {
    const Result& other = plan.results.at(expected.equals->text);
    if (!other.rows_from_loop)
      require_shape(plan.values[other.value].type.shape, expected.equals->where);
  }
  // A golden file of another shape is a failed test, so only the file itself is checked here.
  if (const auto& file = expected.file) {
    ReadOptions reading = file->reading(expected.name.text);
    reading.note = notes;
    open_tensor(file->path, reading);
  }
}

}  // namespace

std::map<std::filesystem::path, std::vector<NamedTensor>> output_files(const Plan& plan) {
  std::map<std::filesystem::path, std::vector<NamedTensor>> files;
  std::map<std::filesystem::path, std::filesystem::path> first_spelling;
  std::set<std::pair<std::filesystem::path, std::string>> written;
  for (const Output& output : plan.pipeline.outputs) {
    if (!output.path) continue;
    const auto& path =
        first_spelling.emplace(resolved_path(*output.path), *output.path).first->second;
    if (!written.emplace(path, output.name.text).second) continue;
    std::vector<NamedTensor>& members = files[path];
    const TensorType type = plan.values[plan.results.at(output.name.text).value].whole_type();
    members.push_back({output.name.text, {type}, output.image, output.where});
  }
  return files;
}

void check_results(const Plan& plan, const PlanOptions& options) {
  for (const auto& [path, members] : output_files(plan)) check_writable(path, members);
  check_saves(plan);
  for (const Expectation& expected : plan.pipeline.expectations) {
    check_expectation(plan, expected, options.notes);
  }
}

}  // namespace kp::host
