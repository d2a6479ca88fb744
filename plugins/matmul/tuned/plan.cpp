// Every kernel that suits the product is given a rough time in clock cycles, and the quickest
// wins. The constants were fitted on an H200; they need only rank the candidates.
#include "plan.hpp"

#include <algorithm>
#include <bit>
#include <climits>
#include <cmath>
#include <limits>

#include "rescale.hpp"

namespace matmul {
namespace {

constexpr double launch_cycles = 3500;
constexpr double memory_bytes_per_cycle = 2000;
constexpr Int64 thin_side = tile_shape(Kernel::thin_tiles, sizeof(float)).columns;

struct Candidate {
  Plan plan{};
  double cycles = std::numeric_limits<double>::infinity();
};

void keep_quicker(Candidate& best, const Candidate& other) {
  if (other.cycles < best.cycles) best = other;
}

// How a kernel works through one tile.
struct Pace {
  Int64 depth;          // of k, in a step
  double step_cycles;   // with a multiprocessor to itself
  double tile_cycles;   // starting and storing
  double step_latency;  // the least that a step takes, however few tiles there are
};

class Planner {
public:
  explicit Planner(const kp::Problem& problem)
      : product_(product_of(problem)),
        dtype_(problem.input(0).dtype),
        element_bytes_(static_cast<Int64>(kp::size_of(dtype_))),
        operand_bytes_(problem.input(0).bytes() + problem.input(1).bytes()),
        limit_(problem.workspace_limit()),
        precision_(precision_of(problem)),
        config_(problem.config()),
        multiprocessors_(problem.device().multiprocessors),
        is_hopper_(problem.device().compute_capability == 90) {
    const auto factor = [&](const kp::Tensor& tensor, Int64 lines, Int64 k_stride) {
      const Int64 matrices = tensor.size() / std::max<Int64>(lines * product_.k, 1);
      return Factor{matrices, lines, product_.k, k_stride == 1, tensor.mapped};
    };
    blank_.factors[0] = factor(problem.input(0), product_.m, product_.a.column);
    blank_.factors[1] = factor(problem.input(1), product_.n, product_.b.row);
  }

  Plan choose() const {
    if (product_.k == 0 || product_.elements() == 0) return dots().plan;
    Candidate best = tensor_cores(is_float64() || (is_full_float32() && !suits_the_split()));
    // Full float32 takes the tensor cores for their accuracy, even where plain sums are quicker.
    const bool is_wanted = pinned_width() != 0 || (is_full_float32() && narrow_side() > thin_side);
    if (is_wanted && best.plan.kernel == Kernel::tensor_cores) return best.plan;
    if (precision_ == Precision::tf32) keep_quicker(best, tensor_cores(true));
    keep_quicker(best, plain_kernel());
    return best.plan;
  }

private:
  bool is_float64() const { return dtype_ == kp::DType::float64; }
  bool is_full_float32() const {
    return dtype_ == kp::DType::float32 && precision_ == Precision::full;
  }
  int pinned_width() const {
    return config_.starts_with("width=") ? std::stoi(config_.substr(6)) : 0;
  }
  Int64 narrow_side() const { return std::min(product_.m, product_.n); }
  Int64 wide_side() const { return std::max(product_.m, product_.n); }
  double reading_cycles() const {
    return static_cast<double>(operand_bytes_) / memory_bytes_per_cycle;
  }

  static std::size_t reserve(Plan& plan, Int64 bytes) {
    const std::size_t offset = kp::round_up(static_cast<Int64>(plan.workspace_bytes), 256);
    plan.workspace_bytes = offset + bytes;
    return offset;
  }

  Int64 bytes_per_slice() const { return product_.elements() * std::max<Int64>(element_bytes_, 4); }

  // Partial sums may bring the workspace up to the operands' size, or a sixteenth past copies
  // that already take that much.
  Int64 most_slices(const Plan& plan) const {
    const std::size_t used = plan.workspace_bytes + 256;
    const std::size_t allowed =
        std::min(limit_, std::max(operand_bytes_, used + operand_bytes_ / 16));
    const auto room = static_cast<Int64>(allowed > used ? allowed - used : 0);
    return std::clamp<Int64>(room / std::max<Int64>(bytes_per_slice(), 1), 1, 1024);
  }

  // No slice is empty, and all but the last are whole steps.
  Plan with_slices(Plan plan, Int64 wanted, Int64 step_depth) const {
    const Int64 k = std::max<Int64>(product_.k, 1);
    plan.slices.depth = kp::round_up(kp::ceil_div(k, wanted), step_depth);
    plan.slices.count = static_cast<int>(kp::ceil_div(k, plan.slices.depth));
    if (plan.slices.count > 1) plan.partials = reserve(plan, plan.slices.count * bytes_per_slice());
    return plan;
  }

  Candidate best_slicing(const Plan& plan, Int64 tiles, const Pace& pace) const {
    Candidate best;
    const Int64 most = std::min(most_slices(plan), kp::ceil_div(4 * multiprocessors_, tiles));
    for (Int64 wanted = 1; wanted <= most; wanted += 1 + wanted / 32) {
      const Plan sliced = with_slices(plan, wanted, pace.depth);
      const auto [count, depth] = sliced.slices;
      const auto waves = static_cast<double>(kp::ceil_div(tiles * count, multiprocessors_));
      const auto steps = static_cast<double>(kp::ceil_div(depth, pace.depth));
      const double working = std::max(waves * (steps * pace.step_cycles + pace.tile_cycles),
                                      steps * pace.step_latency);
      // Working and reading overlap, though never fully.
      double cycles = launch_cycles + std::hypot(working, reading_cycles());
      if (count > 1) {
        cycles += launch_cycles +
                  2 * static_cast<double>(count * bytes_per_slice()) / memory_bytes_per_cycle;
      }
      keep_quicker(best, {sliced, cycles});
    }
    return best;
  }

  Candidate dots() const {
    constexpr Int64 terms_per_thread = 32;
    Plan plan = blank_;
    plan.kernel = Kernel::dots;
    // Neighbouring threads should read neighbouring addresses of the larger operand.
    const bool along_k = plan.factors[product_.m >= product_.n ? 0 : 1].along_k;
    if (along_k || wide_side() < 16) {
      const auto wanted = static_cast<std::size_t>(product_.k * element_bytes_ / 64);
      plan.team = std::clamp<Int64>(std::bit_floor(wanted), 1, dots_block_threads);
    }
    const Int64 threads = std::max<Int64>(product_.elements(), 1) * plan.team;
    const Int64 wanted = std::min({multiprocessors_ * (along_k ? 2048 : 8192) / threads,
                                   product_.k / (plan.team * terms_per_thread), most_slices(plan)});
    const double issue_slots =
        static_cast<double>(product_.elements()) * (40 * static_cast<double>(product_.k) + 200);
    const double working =
        narrow_side() == 1 ? 0 : issue_slots / static_cast<double>(128 * multiprocessors_);
    const double reading = reading_cycles() * (along_k || element_bytes_ > 2 ? 1 : 1.6);
    return {with_slices(plan, std::max<Int64>(wanted, 1), 64),
            std::hypot(working, reading) + launch_cycles};
  }

  // `rate` is multiply-adds a cycle on each multiprocessor, in float32.
  Candidate tiled(Kernel kernel, double rate) const {
    const TileShape tile = tile_shape(kernel, element_bytes_);
    Plan plan = blank_;
    plan.kernel = kernel;
    const bool thin = kernel == Kernel::thin_tiles;
    const Int64 tiles = product_.batches *
                        kp::ceil_div(thin ? wide_side() : product_.m, tile.rows) *
                        kp::ceil_div(thin ? narrow_side() : product_.n, tile.columns);
    const double area = tile.rows * tile.columns;
    if (element_bytes_ == 8 || !kp::is_float(dtype_)) rate *= 0.6;
    return best_slicing(plan, tiles, {tile.depth, area * tile.depth / rate, area / 2, 1700});
  }

  Candidate plain_kernel() const {
    Candidate best = dots();
    if (narrow_side() == 1) return best;
    keep_quicker(best, tiled(Kernel::thin_tiles, 53));
    keep_quicker(best, tiled(Kernel::small_tiles, 75));
    if (dtype_ == kp::DType::float32) {
      keep_quicker(best, tiled(Kernel::large_tiles, 100));
    }
    return best;
  }

  // The split's error is 1e-7 or more whatever the shape. Where the result has few tiles, a plain
  // float32 sum is cut into many short slices and can do better; and a narrow result cannot repay
  // the copies. Both are widened to float64 instead.
  bool suits_the_split() const {
    const Int64 tiles = product_.batches * kp::ceil_div(product_.m, tensor_tile_rows) *
                        kp::ceil_div(product_.n, tensor_tile_rows);
    return pinned_width() != 0 ||
           (narrow_side() >= tensor_tile_rows && tiles >= (product_.k <= 512 ? 16 : 64));
  }

  bool tensor_cores_apply() const {
    if (!is_hopper_ || !kp::is_float(dtype_) || config_ == "cores=plain") return false;
    // The copy engine's coordinates and the kernel's tile numbers have 32 bits.
    const Int64 tiles =
        product_.batches * kp::ceil_div(product_.m, 64) * kp::ceil_div(product_.n, 64);
    if (std::max({wide_side(), product_.k, tiles}) > INT_MAX / 4) return false;
    if (dtype_ != kp::DType::float32) return true;
    return precision_ != Precision::strict && product_.k <= longest_rescaled_k &&
           product_.k >= (precision_ == Precision::tf32 ? 32 : shortest_split_k);
  }

  // float32 goes through float16 copies unless it is widened. Otherwise an operand is copied only
  // if it lies in host memory or its rows are not multiples of 16 bytes, as the copy engine needs.
  Plan with_copies(bool in_float64) const {
    Plan plan = blank_;
    plan.kernel = Kernel::tensor_cores;
    plan.in_float64 = in_float64;
    if (dtype_ == kp::DType::float32 && !in_float64) plan.planes = is_full_float32() ? 2 : 1;
    const auto padded = [](Int64 length, Int64 bytes) {
      return kp::round_up(length, (length < 1024 ? 16 : 128) / bytes);
    };
    for (const int input : {0, 1}) {
      const Factor& factor = plan.factors[input];
      Copy& copy = plan.copies[input];
      if (plan.planes > 0) {
        const Int64 lines = factor.matrices * factor.lines;
        copy.pitch = padded(factor.k, 2);
        copy.values = reserve(plan, plan.planes * lines * copy.pitch * 2);
        copy.scales = reserve(plan, lines * static_cast<Int64>(sizeof(LineScale)));
      } else if (factor.mapped || factor.inner() * element_bytes_ % 16 != 0) {
        copy.pitch = padded(factor.inner(), element_bytes_);
        copy.values = reserve(plan, factor.matrices * factor.outer() * copy.pitch * element_bytes_);
      }
    }
    if (plan.planes > 0) plan.doubts = reserve(plan, Doubts::bytes(product_));
    return plan;
  }

  Pace tensor_pace(const Plan& plan) const {
    const double tile_cycles = 500 + 4.0 * plan.width * element_bytes_;
    if (plan.in_float64) {
      // Warps that lie wholly outside the result do nothing.
      const double busy = narrow_side() <= 32 ? 0.55 : product_.m <= 64 ? 0.6 : 1;
      const Int64 depth = step_bytes / element_bytes_;
      return {depth, busy * depth * (plan.width == 128 ? 136 : 82), 3 * tile_cycles, 0};
    }
    // Narrow tiles wait for shared memory, and lone blocks for the L2 cache.
    const double one_product = plan.width == 256 ? 1024 : plan.width == 128 ? 640 : 520;
    const double three_products = plan.width == 128 ? 1600 : 1080;
    const double sharing = plan.cluster_rows == 2 ? 1 : plan.cluster_columns == 2 ? 1.01 : 1.04;
    return {64, sharing * (plan.planes == 2 ? three_products : one_product), tile_cycles, 0};
  }

  Candidate tensor_cores(bool in_float64) const {
    Candidate best;
    if (!tensor_cores_apply()) return best;
    Plan plan = with_copies(in_float64);
    if (plan.workspace_bytes > limit_) return best;

    // Split float32 and float64 hold two registers for each element of a tile.
    const int widest = in_float64 && !is_float64()      ? 64
                       : in_float64 || plan.planes == 2 ? 128
                                                        : 256;
    const int pinned = pinned_width();
    for (plan.width = widest; plan.width >= 64; plan.width /= 2) {
      if (pinned != 0 && plan.width != std::min(pinned, widest)) continue;
      for (const auto& [rows, columns] : {std::pair{1, 1}, {2, 1}, {1, 2}}) {
        plan.cluster_rows = rows;
        plan.cluster_columns = columns;
        const Int64 tiles = product_.batches * rows * columns *
                            kp::ceil_div(product_.m, rows * tensor_tile_rows) *
                            kp::ceil_div(product_.n, columns * plan.width);
        keep_quicker(best, best_slicing(plan, tiles, tensor_pace(plan)));
      }
    }
    if (plan.workspace_bytes > 0) best.cycles += 3 * launch_cycles + 2 * reading_cycles();
    // A float32 sum errs little if k is short, or sliced as it is for a modest result.
    best.plan.short_runs =
        product_.k < 1024 || (product_.elements() <= 1 << 21 && best.plan.slices.depth <= 4096);
    return best;
  }

  Product product_;
  kp::DType dtype_;
  Int64 element_bytes_;
  std::size_t operand_bytes_;
  std::size_t limit_;
  Precision precision_;
  std::string config_;
  Int64 multiprocessors_;
  bool is_hopper_;
  Plan blank_{};
};

}  // namespace

Plan plan_for(const kp::Problem& problem) { return Planner(problem).choose(); }

}  // namespace matmul
