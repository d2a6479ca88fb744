#include "device/device.hpp"
#include "support/pipelines.hpp"
#include "support/steps.hpp"

using namespace kp::test;

namespace {

// The view a[::-2].T[:, None] of a 37 x 53 matrix, repeated three times along its new axis.
void check_gather(const std::string& where) {
  constexpr kp::Int64 rows = 37;
  constexpr kp::Int64 columns = 53;
  constexpr kp::Int64 taken = 19;
  kp::host::Device& holder = device(where);
  for (const kp::DType dtype : {kp::DType::float16, kp::DType::int32, kp::DType::float64}) {
    const HostTensor matrix = random_tensor({dtype, {rows, columns}}, 5);
    HostTensor dense = random_tensor({dtype, {columns, 3, taken}}, 6);
    const kp::host::Strided layout{
        kp::size_of(dtype), columns * 3 * taken, 3, {columns, 3, taken}, {1, 0, -2 * columns}};
    const kp::host::Memory from = holder.allocate(matrix.bytes());
    const kp::host::Memory to = holder.allocate(dense.bytes());
    holder.copy(from.get(), matrix.data, matrix.bytes());
    holder.gather(to.get(), from.get() + (rows - 1) * columns * layout.element_bytes, layout);
    holder.copy(dense.data, to.get(), dense.bytes());
    holder.synchronize();

    const std::vector<double> values = values_of(matrix);
    std::vector<double> expected;
    for (kp::Int64 line = 0; line < columns * 3; ++line) {
      for (kp::Int64 row = rows - 1; row >= 0; row -= 2)
        expected.push_back(values[row * columns + line / 3]);
    }
    CHECK(values_of(dense) == expected);
  }
}

// More pieces than one launch takes, at every alignment. Each third one is zeros.
void check_pieces(const std::string& where) {
  kp::host::Device& holder = device(where);
  const HostTensor source = random_tensor({kp::DType::float16, {40'000}}, 7);
  const HostTensor target = random_tensor(kp::TensorType(source), 8);
  const kp::host::Memory from = holder.upload(source);
  const kp::host::Memory to = holder.upload(target);
  const std::vector<double> values = values_of(source);
  std::vector<double> expected = values_of(target);
  std::vector<kp::host::CopiedPiece> pieces;
  for (std::size_t i = 0; i < 37; ++i) {
    const std::size_t first = 1001 * i;
    const std::size_t count = i % 4 == 0 ? 992 : 27 * i;
    const bool is_zeros = i % 3 == 2;
    pieces.push_back({to.get() + 2 * first, is_zeros ? nullptr : from.get() + 2 * i, 2 * count});
    for (std::size_t k = 0; k < count; ++k) expected[first + k] = is_zeros ? 0 : values[i + k];
  }
  holder.copy_pieces(pieces);
  holder.copy(target.data, to.get(), target.bytes());
  holder.synchronize();
  CHECK(values_of(target) == expected);
}

}  // namespace

TEST_CASE("a strided array is gathered") { check_gather("cpu"); }

TEST_CASE("a strided array is gathered on a GPU", "[gpu][sanitize]") {
  REQUIRE_GPU();
  check_gather("cuda");
}

TEST_CASE("many pieces are copied at once") { check_pieces("cpu"); }

TEST_CASE("many pieces are copied at once on a GPU", "[gpu][sanitize]") {
  REQUIRE_GPU();
  check_pieces("cuda");
}
