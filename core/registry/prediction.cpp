#include "registry/prediction.hpp"

#include <kernelpipe/prediction_abi.h>

#include "registry/raw_problem.hpp"

namespace kp::host {

std::optional<double> predicted_seconds(const Task& task, const Offer& offer,
                                        const DeviceInfo& device) {
  const Implementation& implementation = *offer.implementation;
  const Plugin& plugin = *implementation.plugin;
  const auto table = plugin.table<kp_prediction_extension>(KP_EXTENSION_PREDICTION);
  if (table.predict == nullptr) return std::nullopt;
  kp_predict_args args{};
  args.implementation = implementation.raw;
  const RawProblem problem(task, device, offer.config, offer.workspace_limit);
  if (problem.call(plugin, table.predict, implementation.raw->context, args)) return std::nullopt;
  return args.seconds;
}

}  // namespace kp::host
