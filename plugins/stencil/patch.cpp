#include "patch.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "weigh_row.hpp"

namespace stencil {
namespace {

// Converts `count` runs of `length` cells each.
template <class From, class To>
void copy_runs(const From* from, Int64 from_step, To* to, Int64 to_step, Int64 count,
               Int64 length) {
  if (from_step == length && to_step == length) length *= std::exchange(count, 1);
  for (Int64 run = 0; run < count; ++run, from += from_step, to += to_step) {
    if constexpr (sizeof(From) == sizeof(To)) {
      std::memcpy(to, from, length * sizeof(To));
    } else {
      for (Int64 i = 0; i < length; ++i) to[i] = kp::cast<To>(from[i]);
    }
  }
}

// Calls `visitor` with the dtype's C++ type, which is one that `Number` can stand for.
template <class Number, class Visitor>
void visit_stored(kp::DType dtype, Visitor visitor) {
  kp::visit(dtype, [&]<class T>(T value) {
    if constexpr (std::is_same_v<Number, kp::Compute<T>> || std::is_same_v<Number, kp::Wide<T>>) {
      visitor(value);
    }
  });
}

}  // namespace

Range with_halo(const Grid& grid, int axis, Range range, Int64 depth) {
  const auto [extent, stride, radius] = grid.axes[axis];
  const Int64 halo = std::min(depth, extent) * radius;
  const Range wide{range.first - halo, range.end + halo};
  if (grid.boundary == Boundary::wrap) return wide.size() < extent ? wide : Range{0, extent};
  return {std::max<Int64>(wide.first, 0), std::min(wide.end, extent)};
}

template <class Number>
Patch<Number>::Patch(const Window& window, const Box& largest, Int64 depth) : window_(&window) {
  for (const Tap<double>& tap : window.taps)
    weights_.push_back(Window::convert<Number>(tap.weight));
  if (window.has_source) weights_.push_back(1);
  distances_.resize(weights_.size());
  Int64 room = largest.sheets;
  for (int k = 0; k < 3; ++k) {
    const auto [extent, stride, radius] = window.grid.axes[k];
    room *= std::min(largest.ranges[k].size() + 2 * std::min(depth, extent) * radius, extent) +
            2 * radius;
  }
  memory_.reset(new Number[room * (window.has_source ? 3 : 2)]);
  now_ = memory_.get();
  next_ = now_ + room;
  source_ = window.has_source ? next_ + room : nullptr;
}

template <class Number>
Int64 Patch<Number>::cell_of(Int64 z, Int64 y, Int64 x) const {
  const auto along = [&](int k, Int64 i) {
    const Axis& axis = window_->grid.axes[k];
    return resolve(Boundary::wrap, i, axis.extent) * axis.stride;
  };
  return box_.first_cell + along(0, z) + along(1, y) + along(2, x);
}

template <class Number>
void Patch<Number>::load(const Box& box, Int64 depth, const void* grid, const void* source) {
  box_ = box;
  depth_ = depth;
  origin_ = 0;
  size_ = box.sheets;
  for (int k = 2; k >= 0; --k) {
    const Int64 radius = window_->grid.axes[k].radius;
    held_[k] = with_halo(window_->grid, k, box.ranges[k], depth);
    strides_[k] = size_;
    origin_ += (radius - held_[k].first) * size_;
    size_ *= held_[k].size() + 2 * radius;
  }
  std::ranges::transform(window_->taps, distances_.begin(), [&](const Tap<double>& tap) {
    return index_of(tap.offset[0], tap.offset[1], tap.offset[2]) - origin_;
  });
  copy_in(grid, now_);
  if (window_->grid.boundary == Boundary::fixed) copy_in(grid, next_);  // for its rim
  if (source_ != nullptr) copy_in(source, source_);
}

template <class Number>
void Patch<Number>::copy_in(const void* grid, Number* to) const {
  const Axis& row = window_->grid.axes[2];
  visit_stored<Number>(window_->dtype, [&]<class T>(T) {
    for (Int64 z = held_[0].first; z < held_[0].end; ++z) {
      for (Int64 y = held_[1].first; y < held_[1].end; ++y) {
        // A row that wraps round comes in two parts.
        for (Int64 x = held_[2].first, count = 0; x < held_[2].end; x += count) {
          count = std::min(held_[2].end - x, row.extent - modulo(x, row.extent));
          copy_runs(static_cast<const T*>(grid) + cell_of(z, y, x), row.stride,
                    to + index_of(z, y, x), box_.sheets, count, box_.sheets);
        }
      }
    }
  });
}

template <class Number>
void Patch<Number>::store(void* grid) const {
  const auto& [planes, rows, columns] = box_.ranges;
  visit_stored<Number>(window_->dtype, [&]<class T>(T) {
    for (Int64 z = planes.first; z < planes.end; ++z) {
      for (Int64 y = rows.first; y < rows.end; ++y) {
        copy_runs(now_ + index_of(z, y, columns.first), box_.sheets,
                  static_cast<T*>(grid) + cell_of(z, y, columns.first),
                  window_->grid.axes[2].stride, columns.size(), box_.sheets);
      }
    }
  });
}

// Whole slabs are copied, ghosts of faster axes included, which gets the corners right.
template <class Number>
void Patch<Number>::fill_ghosts(int axis, Range updated) {
  const Range held = held_[axis];
  const Int64 radius = window_->grid.axes[axis].radius;
  const Int64 slab = strides_[axis];
  const Int64 step = axis == 0 ? size_ : strides_[axis - 1];
  const auto cval = window_->cval_as<Number>();
  for (const Range ghosts :
       {Range{updated.first - radius, held.first}, Range{held.end, updated.end + radius}}) {
    for (Int64 ghost = ghosts.first - held.first; ghost < ghosts.end - held.first; ++ghost) {
      const Int64 image = resolve(window_->grid.boundary, ghost, held.size());
      for (Int64 start = radius * slab; start < size_; start += step) {
        Number* cells = now_ + start;
        if (image == outside) {
          std::fill_n(cells + ghost * slab, slab, cval);
        } else {
          std::copy_n(cells + image * slab, slab, cells + ghost * slab);
        }
      }
    }
  }
}

template <class Number>
void Patch<Number>::update(const std::array<Range, 3>& ranges, bool in_parallel) {
  if (std::ranges::any_of(ranges, [](Range range) { return range.size() <= 0; })) return;
  if (source_ != nullptr) distances_.back() = source_ - now_;
  const auto update_row = [&](Int64 z, Int64 y) {
    const Int64 first = index_of(z, y, ranges[2].first);
    weigh_row<Number>(
        {weights_.data(), distances_.data(), std::ssize(weights_), &now_[first], &next_[first]},
        ranges[2].size() * box_.sheets);
  };
  if (in_parallel) {
#pragma omp parallel for collapse(2)
    for (Int64 z = ranges[0].first; z < ranges[0].end; ++z) {
      for (Int64 y = ranges[1].first; y < ranges[1].end; ++y) update_row(z, y);
    }
    return;
  }
  for (Int64 z = ranges[0].first; z < ranges[0].end; ++z) {
    for (Int64 y = ranges[1].first; y < ranges[1].end; ++y) update_row(z, y);
  }
}

template <class Number>
void Patch<Number>::advance(bool in_parallel) {
  const Grid& grid = window_->grid;
  for (Int64 to_come = depth_ - 1; to_come >= 0; --to_come) {
    std::array<Range, 3> needed{};
    for (int k = 2; k >= 0; --k) {
      const auto [extent, stride, radius] = grid.axes[k];
      const bool is_ring = grid.boundary == Boundary::wrap && held_[k].size() == extent;
      needed[k] = is_ring ? held_[k] : with_halo(grid, k, box_.ranges[k], to_come);
      if (grid.boundary == Boundary::fixed) {
        needed[k] = {std::max<Int64>(needed[k].first, radius),
                     std::min(needed[k].end, extent - radius)};
      } else {
        fill_ghosts(k, needed[k]);
      }
    }
    update(needed, in_parallel);
    std::swap(now_, next_);
  }
}

template class Patch<float>;
template class Patch<double>;
template class Patch<kp::Compute<kp::Int32>>;
template class Patch<kp::Compute<Int64>>;

}  // namespace stencil
