// What a plugin's functions receive: one step of a pipeline.
#pragma once

#include <kernelpipe/abi.h>

#include <kernelpipe/error.hpp>
#include <kernelpipe/tensor.hpp>
#include <optional>
#include <string_view>

namespace kp {

/// Nested lists of numbers, flattened in row-major order.
struct Array {
  Shape shape{};
  std::vector<double> values{};
};

/// A view of the host's step, valid until the function that received it returns: copy out what a
/// launcher needs. Tensors hold data only in launch, tolerance and spot_check.
class Problem {
public:
  explicit Problem(const kp_problem& raw) : raw_(&raw) {}

  std::size_t input_count() const { return raw_->input_count; }
  Tensor input(std::size_t i) const { return from_dlpack(*raw_->inputs[i]); }
  std::string input_name(std::size_t i) const { return raw_->input_names[i]; }
  std::size_t output_count() const { return raw_->output_count; }
  Tensor output(std::size_t i = 0) const { return from_dlpack(*raw_->outputs[i]); }

  const kp_device& device() const { return *raw_->device; }
  /// One of the implementation's configurations, or empty to leave it the choice.
  std::string_view config() const { return raw_->config; }
  /// Low when memory is short: then prefer a method that needs no workspace.
  std::size_t workspace_limit() const { return raw_->workspace_limit; }
  /// Under --distribute, the step of which this is a part.
  std::optional<Problem> whole() const {
    if (raw_->struct_size <= offsetof(kp_problem, whole) || raw_->whole == nullptr) return {};
    return Problem(*raw_->whole);
  }

  /// False for a parameter that has no default and was not set.
  bool has(std::string_view name) const { return find(name) != nullptr; }
  bool boolean(std::string_view name) const { return get(name).integer != 0; }
  Int64 integer(std::string_view name) const { return get(name).integer; }
  double number(std::string_view name) const { return get(name).number; }
  std::string text(std::string_view name) const { return get(name).text; }
  DType dtype(std::string_view name) const {
    return dtype_named(get(name).text).value_or(DType::float32);
  }
  std::vector<Int64> integers(std::string_view name) const {
    const Tensor list = from_dlpack(*get(name).array);
    return {list.as<Int64>(), list.as<Int64>() + list.size()};
  }
  Array array(std::string_view name) const {
    const Tensor lists = from_dlpack(*get(name).array);
    return {lists.shape, {lists.as<double>(), lists.as<double>() + lists.size()}};
  }

  const kp_problem& raw() const { return *raw_; }

private:
  const kp_value* find(std::string_view name) const {
    for (std::size_t i = 0; i < raw_->parameter_count; ++i) {
      if (name == raw_->parameters[i]->name) return raw_->parameters[i];
    }
    return nullptr;
  }
  const kp_value& get(std::string_view name) const {
    if (const kp_value* value = find(name)) return *value;
    throw std::logic_error("the step has no parameter '" + std::string(name) + "'");
  }

  const kp_problem* raw_;
};

/// A problem with its memory and stream, ready to launch.
class Call : public Problem {
public:
  explicit Call(const kp_launch_args& args) : Problem(*args.problem), args_(&args) {}

  template <class T>
  const T* in(std::size_t i) const {
    return static_cast<const T*>(raw().inputs[i]->data);
  }
  template <class T>
  T* out(std::size_t i = 0) const {
    return static_cast<T*>(raw().outputs[i]->data);
  }
  /// Scratch memory whose contents arrive undefined.
  template <class T = std::byte>
  T* workspace() const {
    return static_cast<T*>(args_->workspace);
  }
  std::size_t workspace_bytes() const { return args_->workspace_bytes; }
  void* stream() const { return args_->stream; }

private:
  const kp_launch_args* args_;
};

/// For operations that convert nothing: refuses mixed dtypes, and shows the fix.
inline DType common_dtype(const Problem& problem) {
  const DType first = problem.input(0).dtype;
  for (std::size_t i = 1; i < problem.input_count(); ++i) {
    const DType other = problem.input(i).dtype;
    if (other == first) continue;
    const std::string name = problem.input_name(i);
    throw Refusal(problem.input_name(0) + " is " + to_string(first) + " but " + name + " is " +
                  to_string(other) + "; add `dtype: " + to_string(first) +
                  "` to that input, or convert it first: {op: map, in: " + name + ", out: " + name +
                  ", expr: " + name + ", dtype: " + to_string(first) + "}");
  }
  return first;
}

}  // namespace kp
