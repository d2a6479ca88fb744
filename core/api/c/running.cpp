// The functions of host.h that load, compile and run.
#include "api/c/handles.hpp"
#include "pipeline/read.hpp"
#include "pipeline/yaml.hpp"

using namespace kp::host;

struct kp_program {
  kp_context* context;
  std::shared_ptr<const Program> program;
  std::vector<DLTensor> output_types{};
};

const kp_error* kp_context_open(kp_context** context) {
  return as_error(
      [&] { *context = new kp_context(plugin_search_path({}), try_loading_in_command); });
}

void kp_context_free(kp_context* context) { delete context; }

const kp_error* kp_context_load_plugin(kp_context* context, const char* library) {
  return as_error([&] { context->load_plugin(library); });
}

const kp_error* kp_context_add_plugin(kp_context* context, const kp_plugin* plugin) {
  return as_error([&] { context->add_plugin(*plugin); });
}

// Paths become absolute now, since the caller may change its working directory before it compiles.
const kp_error* kp_pipeline_read(const kp_pipeline_args* given, kp_pipeline** pipeline) {
  namespace fs = std::filesystem;
  return as_error([&] {
    const kp_pipeline_args args = read_sized(given);
    const std::string path = args.path != nullptr ? args.path : "<pipeline>";
    const Overrides overrides{.params = {args.params, args.params + args.param_count},
                              .output_folder = text_or_empty(args.output_folder)};
    Pipeline read = args.text != nullptr
                        ? read_pipeline(parse_yaml(path, args.text), fs::current_path(), overrides)
                        : read_pipeline(load_document(path),
                                        (fs::current_path() / path).parent_path(), overrides);
    std::vector<std::string> names = output_names(read);
    *pipeline = new kp_pipeline{std::move(read), std::move(names)};
  });
}

void kp_pipeline_free(kp_pipeline* pipeline) { delete pipeline; }

const char* kp_output_name(const kp_pipeline* pipeline, size_t index) {
  return index < pipeline->output_names.size() ? pipeline->output_names[index].c_str() : nullptr;
}

const kp_error* kp_compile(kp_context* context, const kp_request* given,
                           const kp_listener* listening, kp_program** program) {
  return as_error([&] {
    const Listener listener(listening);
    Request request(given, listener);
    for (Output& output : request.pipeline.outputs) output.path.reset();
    request.options.borrow_outputs = true;
    kp_program made{
        context, std::make_shared<const Program>(context->registry(), std::move(request.pipeline),
                                                 request.options, request.names)};
    const std::optional<int> gpu = made.program->gpu();
    for (const Program::Result& result : made.program->results()) {
      const kp::TensorType& type = made.program->plan().values[result.value].type;
      made.output_types.push_back({nullptr,
                                   {gpu ? kDLCUDA : kDLCPU, gpu.value_or(0)},
                                   type.rank(),
                                   to_dlpack(type.dtype),
                                   const_cast<kp::Int64*>(type.shape.data()),
                                   nullptr,
                                   0});
    }
    *program = new kp_program(std::move(made));
  });
}

void kp_program_free(kp_program* program) {
  if (program != nullptr) program->context->instances().forget(*program->program);
  delete program;
}

const DLTensor* kp_output_type(const kp_program* program, size_t index) {
  return index < program->output_types.size() ? &program->output_types[index] : nullptr;
}

const kp_error* kp_run(const kp_program* program, const DLTensor* inputs, DLTensor* outputs,
                       void* stream, const kp_listener* listening) {
  std::string failures;
  const kp_error* const error = as_error([&] {
    const Listener listener(listening);
    Invocation call{
        inputs, outputs, stream, listener.interruption(),
        [&](const std::string& name, const kp::Tensor& tensor) { listener.print(name, tensor); }};
    for (const Error& failure : program->context->instances().run(program->program, call))
      failures += failure.report();
  });
  return failures.empty() ? error : make_error(KP_ERROR_CHECK, std::move(failures));
}

const kp_error* kp_wait(int32_t gpu, void* stream) {
  return as_error([&] {
    const GpuScope scope(gpu);
    wait_for_stream(stream);
  });
}
