// Weights as frameworks save them.
#include <thread>

#include "helpers.hpp"

namespace kp::test {

TEST_CASE("a sharded checkpoint is read through its index") {
  const Scratch scratch;
  const TensorType pair{DType::float32, {2}};
  scratch.write("m-1.safetensors", saved("a.safetensors", {{"first", tensor_of(pair, {1, 2})}}));
  scratch.write("m-2.safetensors", saved("a.safetensors", {{"second", tensor_of(pair, {3, 4})}}));
  const auto index = scratch.write("m.safetensors.index.json", R"({"metadata": {}, "weight_map": {
      "first": "m-1.safetensors", "second": "m-2.safetensors", "third": "m-3.safetensors"}})");
  const auto member = [&](const char* key) {
    return values_of(host::read_all(*host::open_tensor(index, {.key = key})));
  };
  CHECK(member("first") == Values{1, 2});
  CHECK(member("second") == Values{3, 4});
  CHECK_CONTAINS(error_from([&] { member("third"); }), "m-3.safetensors': No such file");
  CHECK_CONTAINS(error_from([&] { member("secnod"); }), "did you mean 'second'?");
  CHECK_CONTAINS(error_from([&] { member("model.first"); }), "did you mean 'first'?");

  const std::pair<const char*, const char*> damaged[] = {
      {"{", "not JSON"},
      {"[1]", "weight_map"},
      {R"({"weight_map": {"a": "../m.safetensors"}})", "beside the index"}};
  for (const auto& [text, report] : damaged) {
    CHECK_CONTAINS(refusal("m.safetensors.index.json", text, {.key = "a"}), report);
  }
}

TEST_CASE("two bytes of unknown meaning are bfloat16 only if the pipeline says so") {
  const auto halves = tensor_of({DType::float16, {2}}, {1.9375, -2});  // 0x3fc0, 0xc000
  const std::string bytes = replaced(saved("a.npy", {{"a", halves}}), "<f2", "|V2");
  CHECK(load("a.npy", bytes, {.dtype = DType::bfloat16}).values == Values{1.5, -2});
  CHECK_CONTAINS(refusal("a.npy", bytes), "`dtype: bfloat16`");
  CHECK_CONTAINS(refusal("a.npy", bytes, {.dtype = DType::float16}), "`dtype: bfloat16`");
}

TEST_CASE("a PNG's colour key is dropped with a note") {
  const Loaded keyed = load("a.png", fixture("colour-key.png"));
  const Loaded plain = load("a.png", fixture("grey.png"));
  CHECK(keyed.values == plain.values);
  CHECK_CONTAINS(keyed.notes, "colour key");
  CHECK(plain.notes.empty());
}

TEST_CASE("an archive costs time in proportion to its members, and a new one is seen") {
  const std::string name = GENERATE("w.npz", "w.safetensors");
  const Scratch scratch;
  const auto seconds = [&](int count) {
    const auto tensor = tensor_of({DType::int32, {1}}, {1.0 * count});
    std::vector<host::NamedTensor> members(count, {"", tensor});
    for (int i = 0; i < count; ++i) members[i].name = std::to_string(i);
    const std::clock_t start = std::clock();
    const auto path = scratch.write(name, saved(name, members));
    std::this_thread::sleep_for(std::chrono::milliseconds(20));  // past the file system's tick
    int right = 0;
    for (const host::NamedTensor& member : members) {
      const auto reader = host::open_tensor(path, {.key = member.name});
      right += values_of(host::read_all(*reader)) == Values{1.0 * count} ? 1 : 0;
    }
    CHECK(right == count);
    return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  };
  const double few = seconds(150);
  CHECK(seconds(3000) < 80 * few);
}

}  // namespace kp::test
