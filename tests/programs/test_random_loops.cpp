// Temporal blocking changes no bit: seeded loops, against their steps run one by one.
#include "random_loop.hpp"
#include "same_bits.hpp"
#include "support/steps.hpp"

namespace kp::test {
namespace {

void check_random_loops(const std::string& device_name, std::uint64_t count, int cells) {
  const std::uint64_t first = first_seed();
  std::uint64_t blocked = 0;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    const std::string yaml = random_loop(seed, cells);
    INFO("seed " << seed << "\n" << yaml);
    const host::Plan plan =
        plan_from(yaml, {.device = device(device_name).info(), .always_block = true});
    const host::Loop& loop = *loops_in(plan.actions).back();
    if (loop.stride > 1) ++blocked;
    if (device_name.starts_with("emulator") && loop.repeat > 100) continue;
    require_same_bits(yaml, device_name);
  }
  CHECK(4 * blocked >= 3 * count);
}

}  // namespace

TEST_CASE("random loops give the same bits blocked in time on the CPU") {
  check_random_loops("cpu", 60, 3000);
}

TEST_CASE("random loops give the same bits blocked in time on the emulator", "[emulator]") {
  check_random_loops("emulator:jit", 5, 3000);
}

TEST_CASE("random loops give the same bits blocked in time on the GPU", "[gpu]") {
  REQUIRE_GPU();
  check_random_loops("cuda", 6, 400'000);
}

TEST_CASE("small random loops give the same bits on the GPU", "[gpu][sanitize]") {
  REQUIRE_GPU();
  check_random_loops("cuda", 8, 3000);
}

}  // namespace kp::test
