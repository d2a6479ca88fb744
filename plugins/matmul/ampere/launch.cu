// Compiles the staged kernel for the plan's tile, and launches it.
#include <numeric>

#include "ampere/arguments.cuh"
#include "ampere/plan.hpp"
#include "tuned/launch.cuh"

namespace matmul::staged {
namespace {

Source source_of(const kp::Call& call, const Recipe& recipe, int input) {
  const Plan& plan = recipe.plan;
  const Factor& factor = plan.factors[input];
  const Copy& copy = plan.copies[input];
  const Int64 pitch = (copy.pitch > 0 ? copy.pitch : factor.inner()) *
                      stored_bytes(recipe.step, plan) * std::max(plan.planes, 1);
  const Int64 matrix = pitch * (plan.runs_along_k(input) ? factor.lines : factor.k);
  const std::byte* data =
      copy.pitch > 0 ? call.workspace() + copy.values : recipe.step.data<std::byte>(call, input);
  return {reinterpret_cast<const char*>(data), pitch, matrix};
}

std::string constants_of(const Recipe& recipe, const std::string& element) {
  using std::to_string;
  const Plan& plan = recipe.plan;
  const StagedShape& s = plan.staged;
  const auto side = [&](int input, int lines) {
    return "{" + to_string(lines) + (plan.runs_along_k(input) ? ", true, " : ", false, ") +
           to_string(copy_bytes(recipe.step, plan, input)) +
           (splits_sectors(recipe.step, plan, input) ? ", true};\n" : ", false};\n");
  };
  std::string shape;
  for (const int field :
       {s.rows, s.columns, s.warps_down, s.warps_across, s.teams, s.stages, s.resident_blocks})
    shape += to_string(field) + ", ";
  const Int64 out_lanes = std::gcd(recipe.step.product.n, plan.in_float64 ? 2 : 4);
  return "#include \"ampere/arguments.cuh\"\nnamespace matmul::staged {\nusing Element = " +
         element + ";\nusing Stored = " + (plan.planes > 0 ? "kp::Half" : element) +
         ";\nconstexpr int planes = " + to_string(std::max(plan.planes, 1)) +
         ";\nconstexpr StagedShape shape{" + shape + "};\nconstexpr Side a_side" + side(0, s.rows) +
         "constexpr Side b_side" + side(1, s.columns) +
         "constexpr int out_lanes = " + to_string(out_lanes) + ";\n}\n";
}

std::string method_of(const Recipe& recipe) {
  if (recipe.plan.in_float64) return "Doubles";
  if (recipe.plan.planes == 2) return "ThreeProducts";
  return stored_bytes(recipe.step, recipe.plan) == 4 ? "OneProduct<matmul::ptx::Tf32>"
                                                     : "OneProduct<matmul::staged::Stored>";
}

template <class T>
kp::Launcher prepare(const Recipe& recipe) {
  const Plan& plan = recipe.plan;
  const Schedule schedule(recipe.step.product, plan);
  const kp::Grid grid{
      .blocks = schedule.count(),
      .threads = static_cast<unsigned>(plan.staged.threads()),
      .shared_bytes = static_cast<std::size_t>(shared_bytes(recipe.step, plan, recipe.device)),
      .pdl = true};
  const KernelSource source{
      "ampere/kernel.cuh", "matmul::staged::multiply<matmul::staged::" + method_of(recipe) + ">",
      plan.staged.threads(), grid.shared_bytes, constants_of(recipe, name_of(typeid(T)))};
  auto* const kernel = reinterpret_cast<void (*)(Arguments<T>)>(
      const_cast<void*>(compile_for_handle(recipe, source)));
  return [=](const kp::Call& call) {
    const Job<T> job = job_of<T>(call, recipe);
    kp::launch(call, kernel, grid,
               Arguments<T>{source_of(call, recipe, 0), source_of(call, recipe, 1), job,
                            rescaling_of(call, recipe.plan, job), schedule, prefetch_of(recipe)});
  };
}

}  // namespace
}  // namespace matmul::staged

kp::Launcher matmul::prepare_staged(const Recipe& recipe) {
  return kp::visit(recipe.step.dtype, [&]<class T>(T) { return staged::prepare<T>(recipe); });
}
