// The side of conformance that runs plugin code, and so lives in a child process.
#pragma once

#include "verify/conformance/cases.hpp"
#include "verify/conformance/trial.hpp"
#include "verify/isolated.hpp"
#include "verify/verdict.hpp"

namespace kp::host::conformance {

/// What came of one implementation and configuration on one case.
struct Finding {
  enum class Kind : char {
    passed = 'p',
    inconclusive = 'i',
    failed = 'f',
    declined = 'd',   ///< by the implementation
    too_large = 'l',  ///< to be worth the wait
    unfit = 'u',      ///< the operation refuses the case
    omitted = 'o',
  };

  Kind kind = Kind::omitted;
  std::string detail{};
  std::string tolerance{};  ///< as `expect` would say it
  double seconds = 0;

  Fields encode() const;
  /// A crash or a hang is a failure of whatever was last announced.
  static Finding decode(const PieceResult& result);
};

class Examiner {
public:
  Examiner(const Registry& registry, const TestScope& scope)
      : registry_(&registry), scope_(&scope) {}

  /// `subject` names the implementation and configuration.
  Finding examine(const Case& drawn, const Offer& subject, const Tell& tell);

  /// Compiles side by side the GPU kernels that these will need. False if the GPU may have
  /// suffered.
  bool compile_ahead(const std::vector<std::pair<const Case*, Offer>>& trials);

private:
  Device& open(DeviceKind kind);
  Finding try_examining(const Case& drawn, const Offer& subject,
                        const std::function<void(const char*)>& announce);

  const Registry* registry_;
  const TestScope* scope_;
  std::map<DeviceKind, std::unique_ptr<Device>> devices_;
  // One case meets every implementation in turn, so its reference runs once.
  Case examples_case_;
  std::vector<Example> examples_;
};

}  // namespace kp::host::conformance
