// Declaring operations and implementations. A `const kp::Operation` or `const kp::Implementation`
// at namespace scope, in any of a plugin's files, joins that plugin.
#pragma once

#include <functional>
#include <kernelpipe/detail/host.hpp>
#include <kernelpipe/problem.hpp>
#include <utility>

namespace kp {

enum class Type : std::uint8_t {
  boolean = KP_PARAMETER_BOOLEAN,
  integer = KP_PARAMETER_INTEGER,
  number = KP_PARAMETER_NUMBER,
  choice = KP_PARAMETER_CHOICE,
  text = KP_PARAMETER_TEXT,
  integers = KP_PARAMETER_INTEGERS,
  array = KP_PARAMETER_ARRAY,
  dtype = KP_PARAMETER_DTYPE,
  expression = KP_PARAMETER_EXPRESSION,
};

struct Parameter {
  const char* name = nullptr;
  Type type = Type::number;
  const char* default_value = nullptr;  ///< YAML text
  bool required = false;
  std::vector<const char*> choices{};
  const char* help = "";
};

/// A family of problems for the conformance suite, which draws the $sizes: odd, tiny and zero.
struct Sample {
  const char* shapes = "";      ///< one list an input: "[$m, $k], [$k, $n]"
  const char* parameters = "";  ///< "alpha: 2, transpose_a: true"
  const char* dtypes = "float32";
};

struct Cost {
  double bytes = 0;  ///< the least traffic to and from memory
  double flops = 0;
};

/// Where an operation writes the few reference values that a spot check asks for.
class Spots {
public:
  explicit Spots(kp_spot_check_args& args) : args_(&args) {}

  std::uint64_t seed() const { return args_->seed; }
  std::size_t capacity() const { return args_->capacity; }

  /// T is the output's type. Elements past the capacity are dropped.
  template <class T>
  void add(Int64 index, T value) {
    if (args_->count == args_->capacity) return;
    args_->indices[args_->count] = index;
    static_cast<T*>(args_->values)[args_->count++] = value;
  }

private:
  kp_spot_check_args* args_;
};

inline constexpr std::size_t any_number = 64;

struct OperationSpec {
  const char* name = nullptr;
  const char* summary = "";
  std::vector<const char*> inputs{};
  std::optional<std::size_t> min_inputs{};  ///< by default, as many as are named
  std::optional<std::size_t> max_inputs{};  ///< likewise; or kp::any_number
  std::size_t outputs = 1;
  std::vector<Parameter> parameters{};
  /// The outputs' types, or a thrown Refusal.
  std::vector<TensorType> (*infer)(const Problem&) = nullptr;
  Cost (*cost)(const Problem&) = nullptr;
  /// The absolute error that rounding explains on these inputs, before the final store.
  double (*tolerance)(const Problem&) = nullptr;
  /// Some elements of the reference's result, within about a second however large the problem.
  void (*spot_check)(const Problem&, Spots&) = nullptr;
  std::vector<Sample> samples{};
};

enum class DeviceKind : std::uint8_t {
  cpu = KP_DEVICE_CPU,
  cuda = KP_DEVICE_CUDA,
  emulator = KP_DEVICE_EMULATOR,
};

inline constexpr unsigned capturable = KP_FLAG_CAPTURABLE;
inline constexpr unsigned loop_safe = KP_FLAG_CAPTURABLE | KP_FLAG_LOOP_SAFE;
inline constexpr unsigned repeatable = KP_FLAG_REPEATABLE;
inline constexpr unsigned in_place = KP_FLAG_IN_PLACE;
inline constexpr unsigned concurrent = KP_FLAG_CONCURRENT;
inline constexpr unsigned unaligned = KP_FLAG_UNALIGNED;
inline constexpr unsigned on_request = KP_FLAG_ON_REQUEST;

struct Support {
  int priority = 0;
  std::uint64_t in_place_inputs = ~std::uint64_t{0};  ///< narrows the in_place flag, a bit an input
  double tensor_core_cost = 0;  ///< 16-bit tensor-core flops for each flop; sets bench's limit
};

using Launcher = std::function<void(const Call&)>;

struct ImplementationSpec {
  const char* operation = nullptr;
  const char* name = nullptr;
  const char* summary = "";
  DeviceKind device = DeviceKind::cpu;
  int priority = 0;  ///< `auto` takes the highest; `supports` overrides it
  unsigned flags = 0;
  /// Those it understands. For an operation of the same plugin, leaving this out means all.
  std::vector<const char*> parameters{};
  std::vector<const char*> configs{};
  /// Throws a Refusal to say no.
  Support (*supports)(const Problem&) = nullptr;
  std::size_t (*workspace)(const Problem&) = nullptr;
  /// Give one of these two. `prepare` runs once, on shapes alone, and may compile.
  Launcher (*prepare)(const Problem&) = nullptr;
  void (*launch)(const Call&) = nullptr;
};

struct ExtensionSpec {
  const char* id = nullptr;
  const void* table = nullptr;
};

namespace detail {
template <class Spec>
KP_LOCAL std::vector<Spec>& declared() {
  static std::vector<Spec> specs;
  return specs;
}

template <class Spec>
struct Declaration {
  explicit Declaration(Spec spec) noexcept { declared<Spec>().push_back(std::move(spec)); }
};
}  // namespace detail

using Operation = detail::Declaration<OperationSpec>;
using Implementation = detail::Declaration<ImplementationSpec>;
using Extension = detail::Declaration<ExtensionSpec>;

/// One of the host's extension tables.
template <class Table>
const Table& host_extension(const char* id) {
  const void* table = detail::host()->get_extension(id);
  if (table == nullptr) throw std::runtime_error(std::string("this host does not offer ") + id);
  return *static_cast<const Table*>(table);
}

}  // namespace kp
