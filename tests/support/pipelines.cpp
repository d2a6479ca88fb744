#include "support/pipelines.hpp"

#include "device/host_extensions.hpp"
#include "pipeline/yaml.hpp"

namespace kp::test {
using namespace host;

const Registry& registry() {
  static const Registry bundled(plugin_search_path({}), host_services());
  return bundled;
}

Device& device(const std::string& name) {
  // Never destroyed: by then the CUDA runtime may be gone.
  static auto* const opened = new std::map<std::string, std::unique_ptr<Device>>;
  std::unique_ptr<Device>& entry = (*opened)[name];
  if (!entry) entry = open_device(parse_device(name));
  return *entry;
}

Pipeline pipeline_from(const std::string& yaml, const Overrides& overrides) {
  return read_pipeline(parse_yaml("p.yaml", yaml), {}, overrides);
}

Plan plan_from(const std::string& yaml, const PlanOptions& options) {
  return make_plan(pipeline_from(yaml), registry(), options);
}

Ran run_pipeline(const std::string& yaml, const std::string& device_name, PlanOptions options,
                 const RunOptions& running) {
  options.device = device(device_name).info();
  const Plan plan = plan_from(yaml, options);
  const RunReport report = run_checked(plan, device(device_name), running);
  Ran ran;
  for (const auto& [name, view] : report.results)
    ran.results[name] = device("cpu").download(view, view.data);
  for (const Error& failure : report.failures) ran.failures += failure.report();
  return ran;
}

}  // namespace kp::test
