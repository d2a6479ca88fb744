#include "cli/verdicts.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cli/destinations.hpp"
#include "cli/print.hpp"
#include "report/verdict_report.hpp"
#include "verify/isolated.hpp"

namespace kp::host {

std::vector<Flag> VerdictFlags::with_verdict_flags(std::vector<Flag> own) {
  own.insert(own.end(),
             {{"--device", &device, "Only cpu, cuda, cuda:N, emulator or emulator:jit", "DEVICE"},
              {"--impl", &impl, "Only this implementation", "NAME"},
              {"--require-gpu", &require_gpu, "Fail if there is no GPU, instead of skipping"},
              {"--timeout", &timeout, "Count a run that takes longer than this as hung", "SECONDS"},
              {"--junit", &junit, "Also write the results as JUnit XML", "FILE"}});
  return with_basic_flags(std::move(own));
}

TestScope VerdictFlags::scope() const {
  TestScope scope{.device = parse_device(device),
                  .impl = lowercase(impl),
                  .timeout = std::chrono::seconds(parse_count(timeout, "--timeout", 1))};
  if (!scope.includes(DeviceKind::cuda)) return scope;
  scope.no_gpu = why_children_have_no_gpu(scope.device.ordinal);
  if (!scope.no_gpu.empty() && (require_gpu || scope.device.kind))
    fail("no GPU can be used: " + scope.no_gpu);
  return scope;
}

void VerdictFlags::show(const std::vector<Verdict>& verdicts) const {
  if (json) return;
  print(verdicts_text(verdicts));
  std::fflush(stdout);
}

Exit VerdictFlags::conclude(const std::vector<Verdict>& verdicts) const {
  vet_report("--junit", junit, *this);
  if (!junit.empty()) {
    OutputFiles files;
    files.add_text(junit, verdicts_junit(verdicts));
    files.commit();
  }
  json ? print_json(verdicts_json(verdicts)) : print(verdict_totals(verdicts));
  return exit_for(verdicts);
}

}  // namespace kp::host
