// Many updates to a small base are cut into chunks, each with a private copy. Otherwise each thread
// reads all the indices and owns some rows of base. Neither way do the bits depend on the threads.
#include <omp.h>

#include <algorithm>

#include "updates.hpp"

namespace scatter {
namespace {

constexpr Int64 updates_worth_a_thread = 1 << 15;
constexpr Int64 most_chunks = 64;

struct Range {
  Int64 first = 0;
  Int64 end = 0;
};

Range part_of(Int64 count, Int64 part, Int64 parts) {
  return {count * part / parts, count * (part + 1) / parts};
}

// Applies those of the `rows` that go to the `owned` rows of base.
template <Kind kind, class Total, class Value>
void apply_rows(const Updates& updates, const Value* values, Range rows, Range owned,
                Total* totals) {
  const Int64 width = updates.width;
  const Broadcast& columns = updates.value_columns;
  const bool is_dense = columns.rank == 1 && columns.strides[0] == 1;
  for (Int64 row = rows.first; row < rows.end; ++row) {
    const Int64 target = updates.target_of(row);
    if (target < owned.first || target >= owned.end) continue;
    const Value* from = values + updates.values.rows.offset_of(row);
    Total* to = totals + target * width;
    if (is_dense) {
#pragma omp simd
      for (Int64 i = 0; i < width; ++i) to[i] = combine(kind, to[i], convert<Total>(from[i]));
      continue;
    }
    for (Int64 i = 0; i < width; ++i) {
      to[i] = combine(kind, to[i], convert<Total>(from[columns.offset_of(i)]));
    }
  }
}

template <class Total>
void apply(const Updates& updates, Range rows, Range owned, Total* totals) {
  with_elements(updates.values, [&](const auto* values) {
    switch (updates.kind) {
      case Kind::add: return apply_rows<Kind::add>(updates, values, rows, owned, totals);
      case Kind::min: return apply_rows<Kind::min>(updates, values, rows, owned, totals);
      case Kind::max: return apply_rows<Kind::max>(updates, values, rows, owned, totals);
    }
  });
}

// 0 where copies would cost more than they save.
Int64 chunk_count(const Updates& updates) {
  const Int64 least_updates = std::max(updates_worth_a_thread, 8 * updates.base_cells());
  return std::min(updates.count() / least_updates, most_chunks);
}

// Copies lie whole cache lines apart, so that no two threads write to one.
Int64 copy_stride(const Updates& updates) { return kp::round_up(updates.base_cells(), 16); }

template <class T>
void through_copies(const kp::Call& call, const Updates& updates, Int64 chunks) {
  using Total = std::conditional_t<kp::is_integer<T>, T, double>;
  const Int64 cells = updates.base_cells();
  const Int64 stride = copy_stride(updates);
  auto* copies = call.workspace<Total>();
#pragma omp parallel for schedule(dynamic) if (chunks > 1)
  for (Int64 chunk = 0; chunk < chunks; ++chunk) {
    Total* copy = copies + chunk * stride;
    std::fill_n(copy, cells, identity<Total>(updates.kind));
    apply(updates, part_of(updates.rows, chunk, chunks), {0, updates.base_rows}, copy);
  }
#pragma omp parallel for if (chunks * cells > updates_worth_a_thread)
  for (Int64 cell = 0; cell < cells; ++cell) {
    auto total = kp::cast<Total>(call.in<T>(0)[cell]);
    for (Int64 chunk = 0; chunk < chunks; ++chunk) {
      total = combine(updates.kind, total, copies[chunk * stride + cell]);
    }
    call.out<T>()[cell] = kp::cast<T>(total);
  }
}

template <class To, class From>
void convert_all(const From* from, To* to, Int64 count) {
  if (static_cast<const void*>(from) == to) return;
#pragma omp parallel for if (count > 8 * updates_worth_a_thread)
  for (Int64 i = 0; i < count; ++i) to[i] = kp::cast<To>(from[i]);
}

template <class T>
void by_owners(const kp::Call& call, const Updates& updates) {
  auto* totals = kp::is_16_bit<T> ? call.workspace<TotalOf<T>>() : call.out<TotalOf<T>>();
  convert_all(call.in<T>(0), totals, updates.base_cells());
#pragma omp parallel if (updates.count() > 2 * updates_worth_a_thread)
  apply(updates, {0, updates.rows},
        part_of(updates.base_rows, omp_get_thread_num(), omp_get_num_threads()), totals);
  convert_all(totals, call.out<T>(), updates.base_cells());
}

void launch(const kp::Call& call) {
  const Updates updates = updates_of(call);
  const Int64 chunks = chunk_count(updates);
  kp::visit(call.input(0).dtype, [&]<class T>(T) {
    chunks > 0 ? through_copies<T>(call, updates, chunks) : by_owners<T>(call, updates);
  });
}

std::size_t workspace(const kp::Problem& problem) {
  const Updates updates = updates_of(problem);
  const Int64 chunks = chunk_count(updates);
  return chunks > 0 ? chunks * copy_stride(updates) * sizeof(double) : totals_bytes(problem);
}

const kp::Implementation cpu({
    .operation = "scatter",
    .name = "cpu",
    .summary = "threaded, with private copies of a small base",
    .flags = kp::repeatable | kp::in_place | kp::concurrent | kp::unaligned,
    .supports = [](const kp::Problem&) { return kp::Support{10, base_only}; },
    .workspace = workspace,
    .launch = launch,
});

}  // namespace
}  // namespace scatter
