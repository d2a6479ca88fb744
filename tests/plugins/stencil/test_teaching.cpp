// The textbook's kernels, on grids with tiles both at the edge and away from it.
#include "problems.hpp"

namespace kp::test {
namespace {

void check_planes(const std::string& device) {
  int turn = 0;
  for (const Weights kind : {Weights::box, Weights::star}) {
    for (const std::vector<int>& radii :
         {std::vector{1, 1}, {2, 2}, {3, 3}, {4, 4}, {0, 2}, {3, 1}}) {
      ++turn;
      const Shape shape = turn % 5 == 0 ? Shape{2, 3} : Shape{69, 75};
      const StencilTrial trial({.type = {turn % 3 == 0 ? DType::float64 : DType::float32, shape},
                                .axes = {0, 1},
                                .radii = radii,
                                .kind = kind,
                                .boundary = boundaries[(turn + turn / 7) % boundaries.size()],
                                .iterations = 1 + turn % 2,
                                .has_source = turn % 4 == 1});
      for (const char* impl : {"naive", "shared"}) trial.check(impl, "", device);
    }
  }
}

}  // namespace

TEST_CASE("naive and shared take small windows on a matrix, on the emulator", "[stencil]") {
  check_planes("emulator");
}

TEST_CASE("naive and shared take small windows on a matrix", "[stencil][gpu][sanitize]") {
  REQUIRE_GPU();
  check_planes("cuda");
}

}  // namespace kp::test
