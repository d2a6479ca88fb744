#include <random>

#include "support/catch.hpp"
#include "tuned/divisor.hpp"

TEST_CASE("a Divisor agrees with division up to 2^31") {
  constexpr unsigned largest = (1U << 31) - 1;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const auto of_any_size = [&] {
    return static_cast<unsigned>(random() & largest) >> random() % 31;
  };
  int wrong = 0;
  for (unsigned draw = 1; draw < 20000; ++draw) {
    const unsigned value = draw < 2000 ? draw : std::max(of_any_size(), 1U);
    const unsigned multiple = largest / value * value;
    for (const unsigned number :
         {0U, value - 1, value, multiple - 1, multiple, largest, of_any_size()}) {
      const auto [quotient, remainder] = matmul::Divisor(value).divide(number);
      wrong += quotient != number / value || remainder != number % value ? 1 : 0;
    }
  }
  CHECK(wrong == 0);
}
