#include "report/traffic.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace kp::host {
namespace {

struct Traffic {
  double sent = 0;
  double received = 0;
  double combined = 0;
  double rounds = 0;  ///< how often the rank waits for others

  void add(const Plan& plan, const Action& action, double times) {
    if (const auto* combine = std::get_if<Combine>(&action)) {
      combined += times * static_cast<double>(plan.values[combine->to].type.bytes());
      rounds += times;
    } else if (const auto* loop = std::get_if<Loop>(&action)) {
      const double runs =
          static_cast<double>(loop->runs()) / static_cast<double>(std::max<Int64>(loop->every, 1));
      for (const Action& inner : loop->body) add(plan, inner, times * runs);
    } else if (const auto* transfer = std::get_if<Transfer>(&action)) {
      for (const Transfer::Message& message : transfer->messages)
        (message.is_outgoing ? sent : received) += times * static_cast<double>(message.bytes);
      if (transfer->phase == Transfer::Phase::send) rounds += times;
    }
  }
};

Traffic traffic_of(const Plan& plan) {
  Traffic traffic;
  for (const Action& action : plan.actions) traffic.add(plan, action, 1);
  return traffic;
}

}  // namespace

Row traffic_row(const Plan& plan, const Action& action) {
  if (const auto* combine = std::get_if<Combine>(&action)) {
    const Operand& type = plan.values[combine->to].type;
    return {"combine " + type.name, to_string(type),
            combine->is_for_first ? "on the first rank" : "all ranks"};
  }
  const auto* transfer = std::get_if<Transfer>(&action);
  if (transfer == nullptr || transfer->label.empty()) return {};
  if (transfer->phase != Transfer::Phase::send) return {transfer->label};
  Traffic once;
  once.add(plan, action, 1);
  return {transfer->label,
          fmt::format("{} out, {} in", format_bytes(once.sent), format_bytes(once.received))};
}

std::string traffic_text(const Plan& plan) {
  const Traffic traffic = traffic_of(plan);
  return fmt::format(
      "rank {} of {} sends {}, receives {} and combines {}, in {:.0f} rounds, through a buffer of "
      "{}\n",
      plan.ranks.own, plan.ranks.count, format_bytes(traffic.sent), format_bytes(traffic.received),
      format_bytes(traffic.combined), traffic.rounds,
      format_bytes(static_cast<double>(message_buffer_bytes(plan))));
}

Json traffic_json(const Plan& plan) {
  const Traffic traffic = traffic_of(plan);
  return {{"rank", plan.ranks.own},
          {"sent_bytes", std::llround(traffic.sent)},
          {"received_bytes", std::llround(traffic.received)},
          {"combined_bytes", std::llround(traffic.combined)},
          {"rounds", std::llround(traffic.rounds)},
          {"buffer_bytes", message_buffer_bytes(plan)}};
}

}  // namespace kp::host
