#include "tuned/choice.hpp"

#include <map>
#include <mutex>

namespace stencil {
namespace {

// A configuration is "kernel=NAME", "levels=N", or "depth=N" for the deepest pass of at most N
// iterations.
void keep_configured(std::vector<Plan>& plans, std::string_view config) {
  const std::string value(config.substr(config.find('=') + 1));
  if (config.starts_with("kernel=")) {
    std::erase_if(plans, [&](const Plan& plan) {
      return kernel_names[static_cast<int>(plan.kernel)] != value;
    });
  } else if (config.starts_with("levels=")) {
    std::erase_if(plans, [levels = std::stoi(value)](const Plan& plan) {
      return plan.shape.levels != levels;
    });
  } else if (config.starts_with("depth=")) {
    const auto depth_of = [](const Plan& plan) { return plan.pass.depth; };
    std::erase_if(plans,
                  [&, most = std::stoi(value)](const Plan& plan) { return depth_of(plan) > most; });
    const int deepest = depth_of(std::ranges::max(plans, {}, depth_of));
    std::erase_if(plans, [&](const Plan& plan) { return depth_of(plan) < deepest; });
  }
  if (plans.empty()) throw kp::Refusal(std::string(config) + " does not fit this window and grid");
}

// All that a choice depends on.
using Question = std::pair<std::vector<double>, std::string>;

Question question_of(const kp::Problem& problem, const Window& window) {
  Question question;
  const auto add = [&](auto... numbers) {
    (question.first.push_back(static_cast<double>(numbers)), ...);
  };
  const auto add_window = [&](const Window& w) {
    add(w.dtype, w.grid.boundary, w.cval != 0, w.iterations, w.has_source, w.taps.size());
    for (const Axis& axis : w.grid.axes) add(axis.extent, axis.stride, axis.radius);
    for (const Axis& axis : w.grid.sheets.axes) add(axis.extent, axis.stride);
    for (const auto& [offset, weight] : w.taps) add(offset[0], offset[1], offset[2], weight);
  };
  const kp_device& gpu = problem.device();
  add(gpu.compute_capability, gpu.multiprocessors, gpu.registers_per_multiprocessor,
      gpu.shared_bytes_per_block, gpu.shared_bytes_per_multiprocessor, gpu.l2_bytes);
  add_window(window);
  question.second = problem.config();
  if (const auto whole = problem.whole()) {
    add_window(window_of(*whole));
    question.second = whole->config();
  }
  return question;
}

}  // namespace

const Plan& quickest(const std::vector<Plan>& plans) {
  return *std::ranges::min_element(plans, {}, &Plan::cycles);
}

std::vector<Plan> plans_for(const kp::Problem& problem, const Window& window) {
  if (const auto whole = problem.whole()) {
    const Plan model = choose_plan(*whole, window_of(*whole));
    std::vector<Plan> plans = candidate_plans(window, problem.device(), model.shape.period);
    const auto depth = static_cast<int>(depth_of_pass(window, model.pass.depth, 0));
    std::erase_if(plans, [&](const Plan& plan) {
      return !plan.sums_like(model) || (rounds_between_passes(window) && plan.pass.depth < depth);
    });
    if (rounds_between_passes(window)) {
      for (Plan& plan : plans) plan.pass.depth = depth;
    }
    if (!plans.empty()) return plans;
  }
  std::vector<Plan> plans = candidate_plans(window, problem.device());
  if (!problem.whole()) keep_configured(plans, problem.config());
  return plans;
}

// The host asks several times about each step, and a search takes tens of milliseconds.
Plan choose_plan(const kp::Problem& problem, const Window& window) {
  constexpr std::size_t most_answers = 64;
  static std::mutex mutex;
  static std::map<Question, Plan> answers;
  Question question = question_of(problem, window);
  {
    const std::scoped_lock lock(mutex);
    if (const auto found = answers.find(question); found != answers.end()) return found->second;
  }
  const Plan plan = quickest(plans_for(problem, window));
  const std::scoped_lock lock(mutex);
  if (answers.size() == most_answers) answers.clear();
  return answers[std::move(question)] = plan;
}

}  // namespace stencil
