// A plugin that is not ours, with an operation that takes part in fusion through the SDK alone.
#include <kernelpipe/fusion.hpp>
#include <kernelpipe/plugin.hpp>

namespace {

const kp::Operation leaky({
    .name = "leaky",
    .inputs = {"x"},
    .parameters = {{.name = "slope", .default_value = "0.25"},
                   {.name = "claims", .type = kp::Type::text, .help = "a faulty description"}},
    .infer = [](const kp::Problem& problem) -> std::vector<kp::TensorType> {
      return {problem.input(0)};
    },
});

const kp::Implementation cpu({
    .operation = "leaky",
    .name = "cpu",
    .launch =
        [](const kp::Call& call) {
          for (kp::Int64 i = 0; i < call.output().size(); ++i) {
            const double x = call.in<double>(0)[i];
            call.out<double>()[i] = x > 0 ? x : call.number("slope") * x;
          }
        },
});

const kp::Fusable fusable("leaky", [](const kp::Problem& problem) -> kp::Description {
  if (!problem.has("claims")) {
    return {.expression = "where(x > 0, x, " + kp::literal(problem.number("slope")) + " * x)",
            .names = {"x"}};
  }
  if (problem.text("claims") == "no names") return {.expression = "1"};
  return {.expression = problem.text("claims"), .names = {"x"}};
});

}  // namespace

KERNELPIPE_PLUGIN("outsider", "1.0")
