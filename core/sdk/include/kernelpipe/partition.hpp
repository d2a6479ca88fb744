// Lets ranks share a step under --distribute. A `const kp::Partitioner` at namespace scope, in the
// plugin that declares the operation, says how:
//
//   const kp::Partitioner partitioner("blur", [](const kp::Problem& problem, const kp::Large&) {
//     return kp::by_rows(problem, /*reach=*/1);
//   });
#pragma once

#include <kernelpipe/partition_abi.h>

#include <algorithm>
#include <functional>
#include <kernelpipe/detail/callbacks.hpp>
#include <map>
#include <optional>

namespace kp {

/// These are as in partition_abi.h, which says what they mean.
enum class Share : std::uint8_t { whole, rows, row_numbers, once };
enum class Join : std::uint8_t { rows, sum, min, max, one };
using Slab = kp_slab;

/// For each input, whether it is costly to have whole.
using Large = std::vector<bool>;
/// Parameters, as text.
using Settings = std::map<std::string, std::string>;

struct Partition {
  struct Input {
    Share share = Share::whole;
    Int64 reach = 0;
  };

  Int64 rows = 0;
  std::vector<Input> inputs{};
  bool wraps = false;
  Join join = Join::rows;
  bool counts_own_rows = false;
  double divisor = 1;
  const char* repeats = nullptr;
  Int64 repeats_together = 1;
  /// The parameters that differ for a slab; or none, if that slab is idle.
  std::function<std::optional<Settings>(const Slab&)> settings{};
};

/// The result's rows, from those of each input that has as many axes and rows.
inline Partition by_rows(const Problem& problem, Int64 reach = 0) {
  const Shape result = problem.output().shape;
  if (result.empty()) throw Refusal("its result is a scalar");
  Partition partition{.rows = result[0]};
  for (std::size_t i = 0; i < problem.input_count(); ++i) {
    const Shape shape = problem.input(i).shape;
    const bool is_aligned = shape.size() == result.size() && shape[0] == result[0];
    partition.inputs.push_back({is_aligned ? Share::rows : Share::whole, is_aligned ? reach : 0});
  }
  return partition;
}

namespace detail {

struct PartitionerSpec {
  std::string_view operation;
  Partition (*partition)(const Problem&, const Large&);
};

KP_LOCAL inline void hand_over(const std::optional<Settings>& settings, kp_partition_args& args) {
  static Settings kept;
  static std::vector<const char*> words;
  kept = settings.value_or(Settings{});
  words.clear();
  for (const auto& [name, value] : kept) words.insert(words.end(), {name.c_str(), value.c_str()});
  args.is_idle = settings ? 0 : 1;
  args.setting_count = kept.size();
  args.settings = words.data();
}

KP_LOCAL inline kp_status partition(kp_partition_args* args) noexcept {
  return guarded(*args->message, [&] {
    const auto& specs = declared<PartitionerSpec>();
    const auto spec = std::ranges::find(specs, args->operation, &PartitionerSpec::operation);
    if (spec == specs.end()) throw Refusal("its plugin does not say how to divide it");
    const Problem problem(*args->problem);
    const std::size_t count = problem.input_count();
    const Partition made = spec->partition(problem, Large(args->is_large, args->is_large + count));
    for (std::size_t i = 0; i < std::min(count, made.inputs.size()); ++i) {
      args->shares[i] = static_cast<std::int32_t>(made.inputs[i].share);
      args->reaches[i] = made.inputs[i].reach;
    }
    args->rows = made.rows;
    args->wraps = made.wraps ? 1 : 0;
    args->join = static_cast<std::int32_t>(made.join);
    args->counts_own_rows = made.counts_own_rows ? 1 : 0;
    args->divisor = made.divisor;
    args->repeats = made.repeats;
    if (KP_HAS_FIELD(args, kp_partition_args, repeats_together))
      args->repeats_together = made.repeats_together;
    if (args->slab != nullptr && made.settings) hand_over(made.settings(*args->slab), *args);
  });
}

}  // namespace detail

struct KP_LOCAL Partitioner {
  /// `partition` throws a Refusal for a step that needs its inputs whole.
  Partitioner(const char* operation,
              Partition (*partition)(const Problem&, const Large&)) noexcept {
    static const kp_partition_extension table{sizeof(kp_partition_extension), detail::partition};
    static const Extension extension({KP_EXTENSION_PARTITION, &table});
    detail::declared<detail::PartitionerSpec>().push_back({operation, partition});
  }
};

}  // namespace kp
