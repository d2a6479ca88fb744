// host.h with owners and exceptions. examples/embedding shows it in use.
#pragma once

#include <kernelpipe/host.h>

#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace kernelpipe {

class Error : public std::runtime_error {
public:
  explicit Error(const kp_error& error) : std::runtime_error(error.text), kind(error.kind) {}
  int kind;  ///< such as KP_ERROR_PIPELINE
};

/// Throws what a function of host.h has returned, if anything.
inline void check(const kp_error* error) {
  if (error != nullptr) throw Error(*std::shared_ptr<const kp_error>(error, kp_error_free));
}

/// Copies of each class share one object.
class Context {
public:
  Context() {
    kp_context* made = nullptr;
    check(kp_context_open(&made));
    raw_.reset(made, kp_context_free);
  }

  void load_plugin(const std::string& library) const {
    check(kp_context_load_plugin(raw(), library.c_str()));
  }
  kp_context* raw() const { return raw_.get(); }

private:
  std::shared_ptr<kp_context> raw_;
};

namespace detail {
inline std::vector<const char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers(strings.size());
  for (std::size_t i = 0; i < strings.size(); ++i) pointers[i] = strings[i].c_str();
  return pointers;
}
}  // namespace detail

class Pipeline {
public:
  /// Each param is "name=value".
  static Pipeline from_file(const std::string& path, const std::vector<std::string>& params = {}) {
    return {path.c_str(), nullptr, params};
  }
  static Pipeline from_text(const std::string& yaml, const std::vector<std::string>& params = {}) {
    return {nullptr, yaml.c_str(), params};
  }

  Pipeline(const char* path, const char* text, const std::vector<std::string>& params,
           const char* output_folder = nullptr) {
    const std::vector<const char*> settings = detail::c_strings(params);
    const kp_pipeline_args args{sizeof args,     path,         text, settings.size(),
                                settings.data(), output_folder};
    kp_pipeline* made = nullptr;
    check(kp_pipeline_read(&args, &made));
    raw_.reset(made, kp_pipeline_free);
  }

  std::vector<std::string> output_names() const {
    std::vector<std::string> names;
    while (const char* name = kp_output_name(raw(), names.size())) names.emplace_back(name);
    return names;
  }

  const kp_pipeline* raw() const { return raw_.get(); }

private:
  std::shared_ptr<kp_pipeline> raw_;
};

/// See kp_request.
struct Options {
  const char* device = nullptr;
  const char* impl = nullptr;
  bool fuse = true;
  const kp_listener* listener = nullptr;
};

class Program {
public:
  /// For arrays of the same types as `inputs`, one for each name.
  Program(Context context, const Pipeline& pipeline, const std::vector<std::string>& names,
          std::span<const DLTensor> inputs, const Options& options = {})
      : context_(std::move(context)), input_count_(names.size()) {
    if (inputs.size() != names.size()) throw std::invalid_argument("each input needs one name");
    const std::vector<const char*> list = detail::c_strings(names);
    const kp_request request{sizeof request, pipeline.raw(),       list.size(),
                             list.data(),    inputs.data(),        options.device,
                             options.impl,   options.fuse ? 0 : 1, nullptr};
    kp_program* made = nullptr;
    check(kp_compile(context_.raw(), &request, options.listener, &made));
    raw_.reset(made, kp_program_free);
    while (const DLTensor* type = kp_output_type(made, output_types_.size()))
      output_types_.push_back(*type);
  }

  const std::vector<DLTensor>& output_types() const { return output_types_; }

  void run(std::span<const DLTensor> inputs, std::span<DLTensor> outputs, void* stream = nullptr,
           const kp_listener* listener = nullptr) const {
    if (inputs.size() != input_count_ || outputs.size() != output_types_.size())
      throw std::invalid_argument("the program has another number of inputs or outputs");
    check(kp_run(raw(), inputs.data(), outputs.data(), stream, listener));
  }

  const kp_program* raw() const { return raw_.get(); }

private:
  Context context_;
  std::size_t input_count_;
  std::shared_ptr<kp_program> raw_;
  std::vector<DLTensor> output_types_;
};

}  // namespace kernelpipe
