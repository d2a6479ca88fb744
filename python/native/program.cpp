#include "program.hpp"

#include <algorithm>
#include <array>

namespace native {

// Freeing may wait for the plugins or for the GPU.
void Program::Free::operator()(kp_program* program) const {
  const nb::gil_scoped_release unlocked;
  kp_program_free(program);
}

Program::Program(const kp_request& request, DLDevice of_results)
    : inputs(request.inputs, request.inputs + request.input_count) {
  kp_context* const plugins = context();
  Call::make([&](const kp_listener* listener) {
    kp_program* made = nullptr;
    const kp_error* const error = kp_compile(plugins, &request, listener, &made);
    raw_.reset(made);
    return error;
  });
  while (const DLTensor* type = kp_output_type(raw_.get(), outputs.size()))
    outputs.emplace_back(*type).device = of_results;
}

nb::object Program::run(std::span<const DLTensor> arguments, std::span<DLTensor> results,
                        void* stream) const {
  std::vector<std::array<std::int64_t, KP_MAX_RANK>> shapes(results.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    std::copy_n(results[i].shape, results[i].ndim, shapes[i].data());
    results[i].shape = shapes[i].data();
  }
  const std::string failures = Call::make([&](const kp_listener* listener) {
    return kp_run(raw_.get(), arguments.data(), results.data(), stream, listener);
  });
  const auto is_whole = [](const DLTensor& made, const DLTensor& planned) {
    return made.ndim == 0 || made.shape[0] == planned.shape[0];
  };
  if (failures.empty() && std::ranges::equal(results, outputs, is_whole)) return nb::none();
  nb::list lengths;
  for (const auto& shape : shapes) lengths.append(shape[0]);
  return nb::make_tuple(decode(failures), lengths);
}

}  // namespace native
