// .npy, .npz, .safetensors and .png.
#include <limits>

#include "helpers.hpp"

namespace kp::test {
namespace {

using namespace std::string_literals;
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

std::string npy(const std::string& header, const std::string& data = {}) {
  return "\x93NUMPY\x02\0"s + bytes_of<std::uint32_t>({static_cast<unsigned>(header.size())}) +
         header + data;
}

std::string npy(const std::string& descr, const std::string& shape, const std::string& data) {
  return npy("{'descr': '" + descr + "', 'fortran_order': False, 'shape': (" + shape + ")}", data);
}

std::string safetensors(const std::string& header, std::size_t data_bytes) {
  return bytes_of<std::size_t>({header.size()}) + header + std::string(data_bytes, '\0');
}

// single.npz, with another uncompressed size in its directory.
std::string npz_claiming(std::uint32_t size) {
  std::string bytes = fixture("single.npz");
  return bytes.replace(bytes.find("PK\x01\x02") + 24, 4, bytes_of<std::uint32_t>({size}));
}

}  // namespace

TEST_CASE(".npy files read in every version, order and byte order") {
  const std::string name = GENERATE("version1.npy", "version2.npy", "version3.npy", "fortran.npy");
  const Loaded array = load(name, fixture(name));
  CHECK(array.type == TensorType{DType::float32, {2, 3, 4}});
  CHECK(array.values == ramp(24));
  for (const DType dtype : all_dtypes) {
    CHECK(load(name, fixture(name), {.dtype = dtype}).values == ramp(24));
  }
}

TEST_CASE("a .npy header may have any key order, spacing and length") {
  const std::string header =
      "{u\"shape\":(2L,),\n'fortran_order':True,'descr':'|u1'}" + std::string(70'000, ' ');
  CHECK(load("A.NPY", npy(header, "\0\1"s)).values == ramp(2));
}

TEST_CASE("column-major files larger than a block are transposed") {
  const auto [rows, columns] = GENERATE(std::pair(1'100'003, 2), std::pair(1009, 1201));
  std::vector<std::int32_t> stored(rows * columns);
  for (int i = 0; i < rows * columns; ++i) stored[i] = i % rows * columns + i / rows;
  const std::string shape = std::to_string(rows) + "," + std::to_string(columns);
  const std::string file = replaced(npy("<i4", shape, bytes_of(stored)), "False", "True ");
  const bool in_order = load("a.npy", file).values == ramp(rows * columns);
  CHECK(in_order);
}

TEST_CASE("archives keep dtypes, and widen those that we lack") {
  const std::string name = GENERATE("stored.npz", "compressed.npz", "all.safetensors");
  const auto member = [&](const char* key) { return load(name, fixture(name), {.key = key}); };
  using enum DType;
  const std::pair<const char*, DType> dtypes[] = {
      {"u1", int32}, {"i1", int32}, {"u2", int32},   {"i2", int32},   {"u4", int64},  {"i4", int32},
      {"u8", int64}, {"i8", int64}, {"f2", float16}, {"f4", float32}, {"f8", float64}};
  for (const auto& [key, dtype] : dtypes) {
    CHECK(member(key).type == TensorType{dtype, {2, 3, 4}});
    CHECK(member(key).values == ramp(24));
  }
  CHECK(member("bool").values == ramp(2));
  CHECK(member("scalar").type.shape.empty());
  CHECK(member("empty").type.shape == Shape{0, 3});
  CHECK(load(name, fixture(name), {.default_key = "f4"}).type.dtype == float32);
  CHECK_CONTAINS(refusal(name, fixture(name), {.default_key = "w"}), "f2, f4, f8");
}

TEST_CASE("a conversion to an integer never changes a value") {
  const auto as = [](DType dtype, double value) {
    return refusal("a.npy", npy("<f8", "2, 2", bytes_of<double>({0, 1, value, 3})),
                   {.dtype = dtype});
  };
  CHECK_CONTAINS(as(DType::int32, 2.5), "element [1, 0] is 2.5, which int32 cannot hold");
  CHECK_CONTAINS(as(DType::int32, 0x1p31), "cannot hold");
  CHECK_CONTAINS(as(DType::int64, 0x1p63), "cannot hold");
  CHECK_CONTAINS(as(DType::int64, nan), "cannot hold");
  CHECK(as(DType::int32, -0x1p31) == "no error");

  const std::string huge = npy("<u8", "1,", bytes_of<std::uint64_t>({1ULL << 63U}));
  CHECK_CONTAINS(refusal("a.npy", huge), "9223372036854775808");
  CHECK(load("a.npy", huge, {.dtype = DType::float64}).values == Values{0x1p63});
  CHECK(load("a.npy", npy(">i2", "1,", "\xff\xfe")).values == Values{-2});
}

TEST_CASE("float64 is rounded to 16 bits once") {
  const std::string just_past_halfway = npy("<f8", "", bytes_of<double>({1 + 0x1p-11 + 0x1p-40}));
  CHECK(load("a.npy", just_past_halfway, {.dtype = DType::float16}).values == Values{1 + 0x1p-10});
}

TEST_CASE("a binary file cut short anywhere is refused by name") {
  const std::string name = GENERATE("version1.npy", "single.npz", "rgb.png");
  const std::string bytes = fixture(name);
  const host::ReadOptions options{.default_key = "a"};
  for (std::size_t length = 0; length < bytes.size(); length += 3) {
    CHECK_CONTAINS(refusal(name, bytes.substr(0, length), options), name + ": error: ");
  }
}

TEST_CASE(".npy files that lie, or hold what no tensor can, are refused") {
  const std::pair<std::string, const char*> cases[] = {
      {fixture("objects.npy"), "pickled"},
      {fixture("fields.npy"), "named fields"},
      {npy("<c8", "", "12345678"), "complex"},
      {npy("<U1", "", "1234"), "not supported"},
      {npy("<f4", "1000000000000,", "1234"), "cut short"},
      {npy("<f4", "", "12345678"), "too long"},
      {npy("<f4", "4294967296, 4294967296", ""), "impossible shape"},
      {npy("<f4", "-1,", ""), "impossible shape"},
      {npy("<f4", "1,1,1,1,1,1,1,1,1", "1234"), "the limit is 8"},
      {npy("{'descr': '<f4'}"), "lacks"},
      {npy("{'shape': (), 'shape': ()}"), "repeated"},
      {"\x93NUMPY\x02\0\xff\xff\xff\xff"s, "limit"},
      {"\x93NUMPY\x04\0\0\0"s, "version 4.0"},
      {"1,2,3\n4,5,6\n", "not a NumPy array"},
      {fixture("single.npz"), "end in .npz"},
      {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"}};
  for (const auto& [bytes, cause] : cases) CHECK_CONTAINS(refusal("a.npy", bytes), cause);
  CHECK_CONTAINS(refusal("a.npy", fixture("version1.npy"), {.key = "a"}), "takes no key");
  CHECK_CONTAINS(refusal("a.mat", "x"), ".npy, .csv");
}

TEST_CASE(".npz members that lie about their size or content are refused") {
  const host::ReadOptions options{.key = "f4"};
  CHECK_CONTAINS(refusal("a.npz", npz_claiming(1'000'000'000), {.key = "a"}), "more than its");
  CHECK_CONTAINS(refusal("a.npz", npz_claiming(200), {.key = "a"}), "cut short");
  CHECK_CONTAINS(refusal("a.npz", npz_claiming(100), {.key = "a"}), "a.npz[a]");
  const std::string flipped =
      replaced(fixture("stored.npz"), bytes_of<float>({22, 23}), bytes_of<float>({22, 24}));
  CHECK_CONTAINS(refusal("a.npz", flipped, options), "a.npz[f4]: error: the member is damaged");
  CHECK_CONTAINS(refusal("a.npz", fixture("overflowing.npz"), {.key = "a"}), "a.npz[a]");
}

TEST_CASE("safetensors headers that lie are refused") {
  const std::string entry = R"("a":{"dtype":"F32","shape":[2],"data_offsets":[0,8]})";
  const std::string good = "{" + entry + "}";
  const std::pair<std::string, const char*> cases[] = {
      {safetensors(good, 8), "no error"},
      {safetensors(good, 7), "cut short"},
      {safetensors(good, 9), "too long"},
      {safetensors(replaced(good, "[2]", "[3]"), 8), "takes 12 bytes"},
      {safetensors(replaced(good, "[2]", "[-2]"), 8), "no valid"},
      {safetensors(replaced(good, "[0,8]", "[4,12]"), 12), "gap or overlap"},
      {safetensors(replaced(good, "F32", "F8_E4M3"), 8), "not supported"},
      {safetensors("{" + entry + "," + entry + "}", 8), "twice"},
      {safetensors(R"({"a": 1})", 0), "no valid"},
      {safetensors(std::string(100'000, '['), 0), "nested"},
      {safetensors("{oops", 0), "not JSON"},
      {std::string(16, '\xff'), "limit"}};
  for (const auto& [bytes, cause] : cases) {
    CHECK_CONTAINS(refusal("a.safetensors", bytes, {.key = "a"}), cause);
  }
}

TEST_CASE("we write the bytes that NumPy does") {
  const auto array = tensor_of({DType::float32, {2, 3, 4}}, ramp(24));
  CHECK(saved("a.npy", {{"a", array}}) == fixture("version1.npy"));
  CHECK_CONTAINS(saved("a.npz", {{"a", array}}), fixture("version1.npy"));
}

TEST_CASE("every dtype and shape survives being written and read") {
  const Shape shape = GENERATE(Shape{}, Shape{0}, Shape{3, 0, 2}, Shape{5001}, Shape{2, 1, 3});
  Values values = ramp(element_count(shape));
  for (double& value : values) value = std::fmod(value, 200) - 100;
  std::vector<host::HostTensor> owners;
  std::vector<host::NamedTensor> all;
  all.reserve(all_dtypes.size());
  for (const DType dtype : all_dtypes) {
    all.push_back({to_string(dtype), owners.emplace_back(tensor_of({dtype, shape}, values))});
  }
  for (const std::string name : {"a.npy", "a.npz", "a.safetensors"}) {
    for (const host::NamedTensor& named : all) {
      const std::string bytes = saved(name, name == "a.npy" ? std::vector{named} : all);
      const Loaded back = load(name, bytes, {.default_key = named.name});
      const bool widened = named.tensor.dtype == DType::bfloat16 && name != "a.safetensors";
      CHECK(back.type == TensorType{widened ? DType::float32 : named.tensor.dtype, shape});
      CHECK(back.values == values);
    }
  }
}

TEST_CASE("PNG images read as values in [0, 1]") {
  const std::tuple<const char*, Shape, double> images[] = {
      {"grey.png", {6, 10}, 255},         {"interlaced.png", {6, 10}, 255},
      {"grey16.png", {6, 10}, 65535},     {"bilevel.png", {1, 2}, 1},
      {"grey-alpha.png", {6, 5, 2}, 255}, {"rgb.png", {4, 5, 3}, 255},
      {"rgba.png", {3, 5, 4}, 255},       {"palette.png", {2, 2, 3}, 255}};
  for (const auto& [name, shape, white] : images) {
    INFO(name);
    CHECK(load(name, fixture(name)).type == TensorType{DType::float32, shape});
    CHECK(load(name, fixture(name), {.dtype = DType::float64}).values ==
          ramp(element_count(shape), white));
  }
}

TEST_CASE("PNG images that are damaged or lie about their size are refused") {
  std::string flipped = fixture("rgb.png");
  flipped[flipped.find("IDAT") + 9] ^= 1;
  CHECK_CONTAINS(refusal("a.png", flipped), "damaged");
  CHECK_CONTAINS(refusal("a.png", fixture("vast.png")), "claims 2000000 x 2000000 pixels");
  CHECK_CONTAINS(refusal("a.png", fixture("overflowing.png")), "Too much image data");
  CHECK_CONTAINS(refusal("a.png", "\xff\xd8\xff\xe0"), "JPEG");
}

TEST_CASE("tensors are drawn as heat maps or in colour") {
  const auto pixels = [](const Shape& shape, const Values& values, host::ImageOptions image = {}) {
    const auto tensor = tensor_of({DType::float64, shape}, values);
    Values levels = load("a.png", saved("a.png", {{"a", tensor, std::move(image)}})).values;
    for (double& level : levels) level = std::round(level * 255);
    return levels;
  };
  CHECK(pixels({1, 3}, {-1e308, 0, 1e308}) == Values{68, 1, 84, 33, 145, 140, 253, 231, 37});
  CHECK(pixels({1, 1}, {7}) == Values{68, 1, 84});
  CHECK(pixels({3, 1}, {1, 2, 6}, {"gray"}) == Values{0, 51, 255});
  CHECK(pixels({3, 1}, {-1, 2, 60}, {"gray", {{0, 10}}}) == Values{0, 51, 255});
  CHECK(pixels({1, 3}, {0, nan, 1}, {"gray"}) == Values{0, 255, 0, 0, 255, 255});
  CHECK(pixels({1, 1, 4}, {-1, 0.2, 1, 9}) == Values{0, 51, 255, 255});
}

}  // namespace kp::test
