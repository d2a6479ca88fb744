#include <algorithm>

#include "base/text.hpp"
#include "cli/print.hpp"
#include "cli/verdicts.hpp"
#include "device/host_extensions.hpp"
#include "io/paths.hpp"
#include "plan/planner.hpp"
#include "verify/conformance/conformance.hpp"

namespace kp::host {
namespace {

using Status = Verdict::Status;

struct PluginCheckFlags : VerdictFlags {
  std::string library;
  std::string operation;
  std::string seed = "1";
};

Exit run(const PluginCheckFlags& flags) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(flags.library, error)) {
    reject({}, in_quotes(flags.library) + " is not a file",
           "name a plugin's library, such as build/libNAME.so");
  }
  remember_input(flags.library);
  const Int64 seed = parse_count(flags.seed, "--seed", 0);
  const TestScope scope = flags.scope();
  std::vector<PluginLocation> locations = plugin_search_path(flags.plugin_paths);
  locations.insert(locations.begin(), {flags.library});
  const Registry registry(locations, host_services());

  std::vector<Verdict> verdicts;
  for (const Refused& refused : registry.refused()) {
    if (refused.path == flags.library) {
      verdicts.push_back(
          {.subject = flags.library, .status = Status::failed, .detail = refused.reason});
    } else {
      print_note(refused.path.string() + ": " + refused.reason);
    }
  }
  const auto plugin =
      std::ranges::find(registry.plugins(), std::filesystem::path(flags.library), &Plugin::path);
  if (plugin != registry.plugins().end()) {
    if (scope.impl != "description") check_impl_name(registry, scope.impl);
    if (!flags.operation.empty() && registry.find(flags.operation) == nullptr) {
      reject({}, "--op: there is no operation " + in_quotes(flags.operation),
             suggestion(flags.operation, registry.operation_names()));
    }
    std::ranges::copy(check_conformance(registry, *plugin, scope, lowercase(flags.operation), seed),
                      std::back_inserter(verdicts));
  }
  fail_if_all_skipped(verdicts, flags.library);
  flags.show(verdicts);
  return flags.conclude(verdicts);
}

}  // namespace

Command plugin_check_command() {
  const auto flags = std::make_shared<PluginCheckFlags>();
  flags->timeout = "60";
  return {"plugin check", "Check every implementation in a plugin against its reference",
          "  kernelpipe plugin check build/libsmooth.so\n"
          "  kernelpipe plugin check build/libsmooth.so --device emulator --impl shared --seed 7",
          flags->with_verdict_flags(
              {{"LIB", &flags->library, "The plugin, which will run with your rights", "", true},
               {"--op", &flags->operation, "Only this operation", "NAME"},
               {"--seed", &flags->seed, "Draw other sizes and data", "N"}}),
          [flags] { return run(*flags); }};
}

}  // namespace kp::host
