// A plugin that is not ours, with an operation that takes part in fusion through the SDK alone.
#include <kernelpipe/bid.hpp>
#include <kernelpipe/plugin.hpp>
#include <thread>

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

// `scale` has no description, so only a bidder that knows it can fuse it.
const kp::Operation scale({
    .name = "scale",
    .inputs = {"x"},
    .parameters = {{.name = "by", .default_value = "2"}},
    .infer = [](const kp::Problem& problem) -> std::vector<kp::TensorType> {
      return {problem.input(0)};
    },
});

void multiply(const kp::Call& call, double factor) {
  for (kp::Int64 i = 0; i < call.output().size(); ++i)
    call.out<double>()[i] = factor * call.in<double>(0)[i];
}

const kp::Implementation scale_reference({
    .operation = "scale",
    .name = "reference",
    .launch = [](const kp::Call& call) { multiply(call, call.number("by")); },
});

// Bids for chains of `scale` and of `-x`, at the price that the environment names.
const kp::Bidder chains([](const kp::Group& group) -> kp::Bid {
  double factor = 1;
  for (std::size_t i = 0; i < group.members.size(); ++i) {
    const kp::GroupMember& member = group.members[i];
    const bool negates = member.description && member.description->expression == "-x";
    if ((!negates && member.operation != "scale") || member.operands != std::vector{i})
      throw kp::Refusal("not a chain");
    factor *= negates ? -1 : member.problem.number("by");
  }
  if (group.outputs != std::vector{group.members.size()}) throw kp::Refusal("it stores more");
  const char* price = std::getenv("OUTSIDER_SECONDS");
  return {.seconds = price != nullptr ? std::strtod(price, nullptr) : 1e-9,
          .name = "chain",
          .configs = {"eager", "wrong"},
          .prepare = [factor](const kp::Problem& problem) -> kp::Launcher {
            return [factor, config = std::string(problem.config())](const kp::Call& call) {
              if (config.empty()) std::this_thread::sleep_for(std::chrono::milliseconds(2));
              multiply(call, config == "wrong" ? 1.001 * factor : factor);
            };
          }};
});

}  // namespace

KERNELPIPE_PLUGIN("outsider", "1.0")
