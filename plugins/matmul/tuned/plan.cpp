// Every kernel that suits the product is given a rough time in clock cycles, and the quickest
// wins.
#include "tuned/plan.hpp"

#include <algorithm>
#include <bit>
#include <climits>
#include <cmath>

#include "ampere/plan.hpp"
#include "hopper/plan.hpp"
#include "tuned/fitted.hpp"
#include "tuned/rescale.hpp"
#include "tuned/slicing.hpp"

namespace matmul {
namespace {

constexpr Int64 thin_side = tile_shape(Kernel::thin_tiles, sizeof(float)).columns;

class Planner {
public:
  Planner(const Step& step, const kp::Problem& problem)
      : step_(step),
        problem_(problem),
        product_(step.product),
        dtype_(step.dtype),
        element_bytes_(step.element_bytes()),
        slicer_(step, problem),
        limit_(problem.workspace_limit()),
        precision_(step.precision),
        config_(problem.config()),
        multiprocessors_(problem.device().multiprocessors),
        float32_lanes_(kp::machine_of(problem.device()).float32_lanes),
        is_hopper_(problem.device().compute_capability == 90 && config_ != "cores=mma") {
    const auto factor = [&](const Step::Input& tensor, Int64 lines, Int64 k_stride) {
      const Int64 matrices = tensor.size / std::max<Int64>(lines * product_.k, 1);
      return Factor{matrices, lines, product_.k, k_stride == 1, tensor.mapped};
    };
    blank_.factors[0] = factor(step.inputs[0], product_.m, product_.a.column);
    blank_.factors[1] = factor(step.inputs[1], product_.n, product_.b.row);
  }

  Candidate choose() const {
    if (product_.k == 0 || product_.elements() == 0) return dots();
    const bool widens = is_float64() || (is_full_float32() && !suits_the_split());
    if (config_ == "kernel=direct" && direct_applies()) return direct();
    Candidate best = on_the_ring(widens);
    if (pinned_width() != 0 && best.plan.uses_tensor_cores()) return best;
    const bool wants_staged = config_ == "kernel=staged" || config_ == "cores=mma";
    if (wants_staged || product_.terms() >= fitted::terms_worth_compiling) {
      const Candidate staged = in_stages(widens);
      // The ring has no tile for a vector, and reads it more slowly than its waste would say.
      if (narrow_side() == 1) best = staged;
      if (wants_staged && staged.plan.uses_tensor_cores()) return staged;
      best.keep_quicker(staged);
      if (!widens && is_full_float32()) best.keep_quicker(in_stages(true));
    }
    if (precision_ == Precision::tf32) best.keep_quicker(on_the_ring(true));
    if (widens && is_full_float32() && narrow_side() >= tensor_tile_rows)
      best.keep_quicker(on_the_ring(false));
    if (narrow_side() > 1) best.keep_quicker(direct());
    // Full float32 takes Hopper's tensor cores for their accuracy, even where plain sums are
    // quicker.
    const bool wants_accuracy = is_hopper_ && is_full_float32() && product_.k >= shortest_split_k &&
                                narrow_side() > thin_side;
    if (!wants_accuracy || !best.plan.uses_tensor_cores()) best.keep_quicker(plain_kernel());
    return best;
  }

  /// For some rows of a larger product: the plan that sums each element as `model` does.
  Plan like(const Plan& model, const Product& whole) const {
    const bool may_copy = model.kernel == Kernel::tensor_cores || model.kernel == Kernel::staged;
    const Plan own =
        may_copy ? with_copies(model.kernel, model.in_float64, model.planes > 0, model.parts)
                 : blank_;
    Plan plan = model;
    std::ranges::copy(own.factors, plan.factors);
    std::ranges::copy(own.copies, plan.copies);
    plan.doubts = own.doubts;
    plan.workspace_bytes = own.workspace_bytes;
    plan.slices = {};
    plan.whole_elements = whole.elements();
    // If only the model's last rows are sliced, this follows the others.
    return model.slices.first_row > 0
               ? slicer_.with_slices(plan, 1, model.slices.depth)
               : slicer_.with_slices(plan, model.slices.count, model.slices.depth);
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
    const Int64 wanted =
        std::min({multiprocessors_ * (along_k ? 2048 : 8192) / threads,
                  product_.k / (plan.team * terms_per_thread), slicer_.most_slices(plan)});
    const double issue_slots =
        (narrow_side() == 1 ? fitted::vector_term_instructions : fitted::dot_term_instructions) *
            product_.terms() +
        (narrow_side() == 1
             ? fitted::vector_thread_instructions * static_cast<double>(threads)
             : fitted::dot_element_instructions * static_cast<double>(product_.elements()));
    const double working = issue_slots / (float32_lanes_ * static_cast<double>(multiprocessors_));
    const double reading =
        slicer_.reading_cycles() * (along_k              ? 1
                                    : element_bytes_ > 2 ? fitted::across_slowing
                                                         : fitted::narrow_load_slowing);
    return {slicer_.with_slices(plan, std::max<Int64>(wanted, 1), 64),
            std::hypot(working, reading) + (wanted > 1 ? 2 : 1) * slicer_.launch_cycles()};
  }

  Candidate tiled(Kernel kernel, double share_of_lanes) const {
    const TileShape tile = tile_shape(kernel, element_bytes_);
    Plan plan = blank_;
    plan.kernel = kernel;
    const Bands bands =
        kernel == Kernel::thin_tiles
            ? tall_tiles(tile.rows, tile.columns)
            : Bands{kp::ceil_div(product_.m, tile.rows),
                    product_.batches * kp::ceil_div(product_.n, tile.columns), tile.rows};
    const double area = tile.rows * tile.columns;
    double rate = share_of_lanes * float32_lanes_;
    if (element_bytes_ == 8 || !kp::is_float(dtype_)) rate *= fitted::wide_or_integer_share;
    return slicer_.quickest(
        plan, bands,
        {tile.depth, area * tile.depth / rate, area / fitted::tile_stores_per_cycle,
         fitted::tile_step_latency_cycles, tile.resident_blocks()});
  }

  // A kernel that may transpose the job cannot slice only some rows, so its tiles are one band.
  Bands tall_tiles(int rows, int columns) const {
    return {1, product_.batches * kp::ceil_div(wide_side(), rows) *
                   kp::ceil_div(narrow_side(), columns)};
  }

  Candidate plain_kernel() const {
    Candidate best = dots();
    if (narrow_side() == 1) return best;
    best.keep_quicker(tiled(Kernel::thin_tiles, fitted::thin_tile_share));
    best.keep_quicker(tiled(Kernel::small_tiles, fitted::small_tile_share));
    if (dtype_ == kp::DType::float32) {
      best.keep_quicker(tiled(Kernel::large_tiles, fitted::large_tile_share));
    }
    return best;
  }

  // The split's error is 1e-7 or more whatever the shape. Where the result has few tiles, a plain
  // float32 sum is cut into many short slices and can do better; and a narrow result cannot repay
  // the copies. Both are widened to float64 instead, or the former's split is compensated.
  bool suits_the_split() const {
    const Int64 tiles = product_.batches * kp::ceil_div(product_.m, tensor_tile_rows) *
                        kp::ceil_div(product_.n, tensor_tile_rows);
    return pinned_width() != 0 || config_ == "cores=mma" ||
           (narrow_side() >= tensor_tile_rows && tiles >= (product_.k <= 512 ? 16 : 64));
  }

  // A library's float32 sum errs little if k is short, or sliced for a modest result.
  Runs runs() const {
    if (!suits_the_split()) return Runs::compensated;
    const bool is_modest = product_.elements() <= 1 << 21 && product_.k <= 4096;
    return product_.k < 1024 || is_modest ? Runs::half_steps : Runs::whole_steps;
  }

  bool may_use_tensor_cores() const {
    return problem_.device().compute_capability >= 80 && kp::is_float(dtype_) &&
           precision_ != Precision::strict && config_ != "cores=plain";
  }

  // It reads each operand many times, which would be slow from the host's memory.
  bool direct_applies() const {
    return is_hopper_ && may_use_tensor_cores() && element_bytes_ >= 4 &&
           !blank_.factors[0].mapped && !blank_.factors[1].mapped &&
           tall_tiles(direct_rows, 8).tiles_each <= INT_MAX / 4;
  }

  Candidate direct() const {
    Candidate best;
    if (!direct_applies()) return best;
    Plan plan = blank_;
    plan.kernel = Kernel::direct;
    plan.in_float64 = true;
    // Rows that do not start on a multiple of four are loaded one value at a time.
    const bool is_ragged = plan.factors[0].inner() % 4 != 0 && plan.factors[1].inner() % 4 != 0;
    const double slowing = !is_ragged     ? 1
                           : is_float64() ? fitted::ragged_slowing_float64
                                          : fitted::ragged_slowing_float32;
    for (const int width : {8, 16, 32}) {
      plan.width = width;
      const double step_cycles = slowing * (is_float64() ? fitted::direct_step_cycles_float64
                                                         : fitted::direct_step_cycles_float32)
                                               .at(width);
      const Pace pace{direct_depth, step_cycles, fitted::direct_tile_cycles.at(width),
                      fitted::direct_step_latency_cycles.at(width), direct_resident_blocks(width)};
      best.keep_quicker(slicer_.quickest(plan, tall_tiles(direct_rows, width), pace));
    }
    return best;
  }

  bool tensor_cores_apply() const {
    const Int64 tiles =
        product_.batches * kp::ceil_div(product_.m, 64) * kp::ceil_div(product_.n, 64);
    return may_use_tensor_cores() && std::max({wide_side(), product_.k, tiles}) < most_tensor_tiles;
  }

  bool may_rescale() const {
    return dtype_ == kp::DType::float32 && product_.k <= longest_rescaled_k &&
           product_.k >= (precision_ == Precision::tf32 ? 32 : shortest_split_k);
  }

  // Rescaled float32 goes through float16 copies. Otherwise an operand is copied only if it lies in
  // host memory, or its rows are not multiples of what the kernel's loads need.
  Plan with_copies(Kernel kernel, bool in_float64, bool rescales, int parts = 1) const {
    const Int64 load_bytes = kernel == Kernel::staged ? 4 : 16;
    Plan plan = blank_;
    plan.kernel = kernel;
    plan.in_float64 = in_float64;
    plan.parts = parts;
    if (rescales) plan.planes = is_full_float32() ? 2 : 1;
    if (plan.planes == 2) plan.runs = runs();
    const auto padded = [](Int64 length, Int64 bytes) {
      return kp::round_up(length, (length < 1024 ? 16 : 128) / bytes);
    };
    for (const int input : {0, 1}) {
      Factor& factor = plan.factors[input];
      factor.k = kp::ceil_div(factor.k, parts);
      Copy& copy = plan.copies[input];
      if (plan.planes > 0) {
        const Int64 lines = factor.matrices * factor.lines;
        copy.pitch =
            kp::round_up(padded(factor.k, 2), kernel == Kernel::staged ? interleaved_run : 1);
        copy.values = plan.reserve(plan.planes * lines * copy.pitch * 2);
        copy.scales = plan.reserve(lines * static_cast<Int64>(sizeof(LineScale)));
      } else if (parts > 1 || factor.mapped || factor.inner() * element_bytes_ % load_bytes != 0) {
        copy.pitch = padded(factor.inner(), element_bytes_);
        copy.values = plan.reserve(factor.matrices * factor.outer() * copy.pitch * element_bytes_);
      }
    }
    if (plan.planes > 0) plan.doubts = plan.reserve(Doubts::bytes(product_));
    return plan;
  }

  Candidate in_stages(bool in_float64) const {
    Candidate best;
    if (!tensor_cores_apply() || (in_float64 && !is_hopper_)) return best;
    const auto consider = [&](bool rescales) {
      const Plan plan = with_copies(Kernel::staged, in_float64, rescales);
      if (plan.workspace_bytes > limit_) return;
      Candidate candidate = staged::with_best_tile(plan, step_, problem_);
      candidate.cycles += copying_cycles(plan);
      best.keep_quicker(candidate);
    };
    if (in_float64 || !is_full_float32()) consider(false);
    // Copies are better spent on the ring, where there is one.
    if (!in_float64 && may_rescale() && (!is_hopper_ || config_ == "kernel=staged")) consider(true);
    return best;
  }

  Candidate on_the_ring(bool in_float64) const {
    const bool is_float32 = dtype_ == kp::DType::float32;
    if (!is_hopper_ || !tensor_cores_apply() || (is_float32 && !may_rescale())) return {};
    const bool rescales = is_float32 && !in_float64;
    const Plan whole = with_copies(Kernel::tensor_cores, in_float64, rescales);
    Candidate best = with_best_tiles(whole);
    const bool pads_both = !rescales && whole.copies[0].pitch > 0 && whole.copies[1].pitch > 0;
    if (pads_both && product_.batches == 1)
      best.keep_quicker(with_best_tiles(with_copies(Kernel::tensor_cores, in_float64, false, 2)));
    const bool either_along_k = blank_.factors[0].along_k || blank_.factors[1].along_k;
    if (whole.planes == 1 && either_along_k && product_.n % 2 == 0)
      best.keep_quicker(with_best_tiles(with_copies(Kernel::tensor_cores, false, false)));
    return best;
  }

  double copying_cycles(const Plan& plan) const {
    if (plan.workspace_bytes == 0) return 0;
    const auto copied = static_cast<double>(plan.workspace_bytes) * (plan.planes == 1 ? 1.5 : 1);
    const double launches = plan.planes == 2   ? fitted::split_launches
                            : plan.planes == 1 ? fitted::rounding_launches
                                               : fitted::pad_launches;
    return plan.parts * (launches * slicer_.launch_cycles() +
                         fitted::copy_slowing * slicer_.memory_cycles(2 * copied));
  }

  Candidate with_best_tiles(const Plan& plan) const {
    if (plan.workspace_bytes > limit_) return {};
    Candidate best = with_best_ring_tile(plan, step_, problem_, pinned_width());
    best.cycles += copying_cycles(plan);
    return best;
  }

  const Step& step_;
  const kp::Problem& problem_;
  Product product_;
  kp::DType dtype_;
  Int64 element_bytes_;
  Slicer slicer_;
  std::size_t limit_;
  Precision precision_;
  std::string config_;
  Int64 multiprocessors_;
  double float32_lanes_;
  bool is_hopper_;
  Plan blank_{};
};

}  // namespace

Candidate quickest_plan(const Step& step, const kp::Problem& problem) {
  const Candidate batched = quickest_batched_plan(step, problem, problem.config());
  if (problem.device().kind == KP_DEVICE_EMULATOR) {
    if (step.product.elements() > 0 && !batched.plan.is_batched())
      throw kp::Refusal("too large for the emulator");
    return batched;
  }
  const std::string_view config = problem.config();
  if (batched.plan.is_batched() && (config == "kernel=patches" || config == "kernel=warps"))
    return batched;
  Candidate best = Planner(step, problem).choose();
  if (const auto whole = problem.whole();
      whole && product_of(*whole).k == step.product.k && step.product.elements() > 0) {
    const Plan model = quickest_plan(Step(*whole), *whole).plan;
    const Candidate alike =
        model.is_batched()
            ? quickest_batched_plan(
                  step, problem,
                  model.kernel == Kernel::patches ? "kernel=patches" : "kernel=warps")
            : Candidate{Planner(step, problem).like(model, product_of(*whole)), best.cycles};
    if (alike.plan.kernel == model.kernel &&
        alike.plan.workspace_bytes <= problem.workspace_limit())
      return alike;
  }
  // Neither can beat memory, and a kernel for this one shape must repay its compilation.
  const Slicer slicer(step, problem);
  const double moving =
      slicer.reading_cycles() +
      slicer.memory_cycles(static_cast<double>(step.product.elements() * step.element_bytes()));
  best.cycles = std::max(best.cycles, slicer.launch_cycles() + moving);
  const bool is_one_large = step.product.batches == 1 && std::min(step.product.m, step.product.n) >=
                                                             fitted::side_too_large_for_batched;
  if ((config.empty() || config == "cores=plain") && !is_one_large &&
      best.cycles > fitted::launches_worth_compiling * slicer.launch_cycles())
    best.keep_quicker(batched);
  return best;
}

}  // namespace matmul
