// A fused group is a step like any other: plugins bid for it, and it is checked and tuned.
#include <nlohmann/json.hpp>

#include "execute/workbench.hpp"
#include "plan/tuning_record.hpp"
#include "support/pipelines.hpp"
#include "support/scratch.hpp"
#include "support/steps.hpp"
#include "verify/oracle.hpp"

namespace kp::test {
namespace {

struct WithOutsider : Scratch {
  explicit WithOutsider(const std::string& steps) {
    write("p.yaml", "inputs: {x: {values: [1, 2, 3], dtype: f64}}\noutputs: {x: print}\nsteps: [" +
                        steps + "]");
  }

  nlohmann::json json(const std::string& command, const std::string& environment = "") const {
    const Finished done = shell(environment + " KERNELPIPE_CACHE_DIR=cache kernelpipe " + command +
                                " p.yaml --json --device cpu --plugin-path '" +
                                (build_folder() / "tests/fusion_plugins").string() + "'");
    INFO(done.err);
    return nlohmann::json::parse(done.out);
  }
};

host::Task only_group(const std::string& shape, const std::string& steps) {
  const host::Plan plan =
      plan_from("inputs: {x: {shape: " + shape +
                ", random: normal}}\noutputs: {y: print}\nsteps: [" + steps + "]");
  const auto computes = computes_in(plan.actions);
  REQUIRE(computes.size() == 1);
  REQUIRE(computes[0]->task.group != nullptr);
  return computes[0]->task;
}

std::string two_maps(const std::string& first, const std::string& second) {
  return "{op: map, in: x, out: a, expr: '" + first + "'}, {op: map, in: a, out: y, expr: '" +
         second + "'}";
}

}  // namespace

TEST_CASE("the lowest bid takes a group, whichever plugin comes first") {
  const std::string negate = "{op: map, in: x, out: x, expr: -x}, ";
  const WithOutsider folder(negate + negate + negate);
  for (const auto& [price, winner] : {std::pair{"1e-9", "chain"}, {"1", "cpu"}}) {
    const auto run = folder.json("run", std::string("OUTSIDER_SECONDS=") + price);
    REQUIRE(run["steps"].size() == 1);
    CHECK(run["steps"][0]["impl"] == winner);
    CHECK(run["outputs"]["x"]["value"] == nlohmann::json{-1, -2, -3});
  }
  CHECK(folder.json("tune")["steps"][0]["results"].size() == 4);  // both plugins' bids race
}

TEST_CASE("a plugin bids for its own step with described ones, and tune searches its configs") {
  const WithOutsider folder(
      "{op: scale, in: x, out: x, by: 3}, {op: map, in: x, out: x, expr: -x}");
  CHECK(folder.json("run")["steps"][0]["fused"].size() == 2);
  const auto tuned = folder.json("tune");
  REQUIRE(tuned["steps"][0]["results"].size() == 3);
  for (const auto& result : tuned["steps"][0]["results"])
    CHECK(result["admitted"] == (result["config"] != "wrong"));
  const auto run = folder.json("run");
  CHECK(run["steps"][0]["config"] == "eager");
  CHECK(run["outputs"]["x"]["value"] == nlohmann::json{-3, -6, -9});
}

TEST_CASE("a group's tuning key follows what it computes, and not its names") {
  const auto key = [](const std::string& steps) {
    return tuning_key(only_group("[100]", steps), host::describe_cpu());
  };
  CHECK(key(two_maps("x + 1", "a * a")) != key(two_maps("x + 1", "exp(a)")));
  CHECK(key(two_maps("x + 1", "a * a")) ==
        key("{op: map, in: x, out: b, expr: x + 1}, {op: map, in: b, out: y, expr: b * b}"));
}

TEST_CASE("a group's tolerance is what its members' rounding can become") {
  const Int64 size = GENERATE(1001, 700'001);  // the second is too slow for the reference alone
  const HostTensor x = random_tensor({DType::float32, {size}}, 3);
  const auto verdict = [&](const std::string& steps, double (*independent)(double)) {
    std::vector<double> values = values_of(x);
    std::ranges::transform(values, values.begin(), independent);
    return host::Oracle(only_group("[" + std::to_string(size) + "]", steps), {x})
        .judge({tensor_of(x, values)});
  };
  // Exact members allow nothing.
  CHECK(
      verdict(two_maps("x * 4", "floor(a)"), [](double v) { return std::floor(4 * v); }).passed());
  CHECK(!verdict(two_maps("x * 4", "a * 2"), [](double v) { return 8.00001 * v; }).passed());

  // The subtraction is exact, but magnifies the error of the cosine.
  const std::string cancels = two_maps("cos(x / 64)", "(1 - a) * 4096");
  const auto right = verdict(cancels, [](double v) { return (1 - std::cos(v / 64)) * 4096; });
  CHECK(right.passed());
  CHECK(!right.inconclusive);
  CHECK(!verdict(cancels, [](double v) { return 0.6 * v * v; }).passed());
  CHECK(verdict(two_maps("cos(x / 4096)", "1 - a"), [](double) { return 0.0; }).inconclusive);
}

TEST_CASE("a struct is read only as far as its size") {
  kp_tensor_type given{offsetof(kp_tensor_type, shape), {}, 3, {7}};
  CHECK(host::read_sized(&given).rank == 3);
  CHECK(host::read_sized(&given).shape[0] == 0);
}

}  // namespace kp::test
