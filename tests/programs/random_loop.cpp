#include "random_loop.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <random>
#include <set>
#include <vector>

namespace kp::test {
namespace {

class LoopWriter {
public:
  LoopWriter(std::uint64_t seed, int cells) : random_(seed) {
    dtype_ = one_of({"float32", "float32", "float64", "float16", "bfloat16", "int32", "int64"});
    for (int rank = between(1, 3); rank > 0; --rank) {
      const auto side = static_cast<int>(std::pow(cells, 1.0 / rank));
      const int extent = rank > 1 && chance(6) ? between(1, 5) : between(side / 2 + 2, side + 2);
      shape_.push_back(rank == 1 && chance(2) ? (extent + 7) / 8 * 8 : extent);
      cells /= extent;
    }
    for (int i = between(1, 3); i > 0; --i) fields_.push_back(fmt::format("u{}", i));
  }

  std::string text() && {
    std::string inputs = input("medium", shape_) + input("profile", {shape_.back()});
    for (const std::string& field : fields_) inputs += input(field, shape_);
    outputs_ = {fields_.begin(), fields_.end()};

    add_step("pulse", "t", is_integer() ? "t % 5" : "(t % 5) / 8");
    add_local_step(fields_[0]);
    for (int i = between(0, 3); i > 0; --i)
      add_local_step(chance(2) ? one_of(fields_) : fmt::format("new{}", i));
    if (fields_.size() > 1 && chance(2))
      steps_ += fmt::format("      - assign: {{{0}: {1}, {1}: {0}}}\n", fields_[0], fields_[1]);
    const int passes = chance(8) ? between(480, 750) : between(1, 6) * 4 + between(-2, 1);
    if (chance(2)) add_probe();
    if (chance(4)) collect("pulse");
    if (passes < 30 && chance(6)) collect(one_of(fields_));

    std::string text = fmt::format(
        "inputs:\n{}steps:\n  - repeat: {}\n    count: t\n    collect: {{{}}}\n    "
        "steps:\n{}outputs:\n",
        inputs, passes, fmt::join(collected_, ", "), steps_);
    for (const std::string& name : outputs_) text += fmt::format("  {}: print\n", name);
    return text + "  t: print\n";
  }

private:
  int between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }
  bool chance(int one_in) { return between(1, one_in) == 1; }
  std::string one_of(const std::vector<std::string>& list) { return list[random_() % list.size()]; }
  bool is_integer() const { return dtype_.starts_with("int"); }

  std::string input(const std::string& name, const std::vector<int>& shape) {
    return fmt::format("  {}: {{shape: [{}], dtype: {}, random: uniform, high: {}}}\n", name,
                       fmt::join(shape, ", "), dtype_, is_integer() ? 50 : 1);
  }

  void add_step(const std::string& out, const std::string& in, const std::string& expression,
                const std::string& more = "") {
    steps_ += fmt::format("      - {{op: map, in: [{}], out: {}, dtype: {}, expr: \"{}\"{}}}\n", in,
                          out, dtype_, expression, more);
  }

  std::string shifted(const std::string& name) {
    const int reach = chance(8) ? 3 : 1;
    std::string text = "shift(" + name;
    for (std::size_t axis = 0; axis < shape_.size(); ++axis)
      text += fmt::format(", {}", between(-reach, reach));
    return text + ")";
  }

  std::string test_of_place() {
    const int axis = between(0, static_cast<int>(shape_.size()) - 1);
    const int at = chance(2) ? between(0, shape_[axis] - 1) : chance(2) ? 0 : shape_[axis] - 1;
    if (chance(5)) return fmt::format("(index({}) + t) % 3 == 0", axis);
    return fmt::format("index({}) {} {}", axis, one_of({"==", "==", "!=", "<", ">="}), at);
  }

  void add_local_step(const std::string& out) {
    std::set<std::string> in;
    const auto use = [&](const std::string& name) { return *in.insert(name).first; };
    const auto field = [&] { return use(chance(2) ? fields_.back() : one_of(fields_)); };
    std::vector<std::string> terms{shifted(use(fields_[0]))};
    for (int i = between(1, 3); i > 0; --i) {
      const std::string a = shifted(field());
      switch (between(0, 7)) {
        case 0: terms.push_back(a + " * " + field()); break;
        case 1: terms.push_back(a + " * " + shifted(use("medium"))); break;
        case 2: terms.push_back(fmt::format("min({}, {})", a, use("profile"))); break;
        case 3:
        case 4: {
          const std::string first = test_of_place();
          const std::string test =
              chance(2) ? first : first + one_of({" and ", " or "}) + test_of_place();
          if (test.find("+ t") != std::string::npos) use("t");
          terms.push_back(fmt::format("where({}, {}, {})", test, use("pulse"), a));
          break;
        }
        default: terms.push_back(a);
      }
    }
    // Values stay within [0, 1], or under 53, and do not settle.
    const std::string sum = fmt::format("({})", fmt::join(terms, " + "));
    const std::string expression =
        is_integer()
            ? sum + " % 53"
            : fmt::format("abs(1 - {:.3f} * {})", 1.9 / static_cast<double>(terms.size()), sum);
    add_step(
        out, fmt::format("{}", fmt::join(in, ", ")), expression,
        ", cval: 1, boundary: " + one_of({"constant", "nearest", "wrap", "reflect", "mirror"}));
    if (!out.starts_with("new")) return;
    fields_.push_back(out);
    if (chance(3)) outputs_.insert(out);
  }

  void add_probe() {
    const bool is_line = chance(2);
    const std::string name = one_of(fields_);
    std::string text = "2 * at(" + name;
    for (const int extent : shape_) text += fmt::format(", {}", between(0, extent - 1));
    add_step("heard", name, text + (is_line ? " + index(0))" : ")"),
             is_line ? ", shape: [3]" : ", shape: []");
    collect("heard");
    if (chance(3)) outputs_.insert("heard");
  }

  void collect(const std::string& name) {
    collected_.push_back(fmt::format("all_{0}: {0}", name));
    outputs_.insert("all_" + name);
  }

  std::mt19937_64 random_;
  std::string dtype_, steps_;
  std::vector<int> shape_;
  std::vector<std::string> fields_, collected_;
  std::set<std::string> outputs_;
};

}  // namespace

std::string random_loop(std::uint64_t seed, int cells) { return LoopWriter(seed, cells).text(); }

}  // namespace kp::test
