#include "ranks/combiner.hpp"

#include <cmath>
#include <cstring>
#include <kernelpipe/arithmetic.hpp>
#include <kernelpipe/rounding.hpp>

namespace kp::host {
namespace {

constexpr Int64 piece_elements = Int64{1} << 17U;
constexpr std::size_t piece_bytes = piece_elements * sizeof(Int64);

template <class Total>
Total joined_by(Join join, Total a, Total b) {
  if (join == Join::sum) return arithmetic::add(a, b);
  return join == Join::min ? arithmetic::minimum(a, b) : arithmetic::maximum(a, b);
}

// As the operations convert: a float goes toward zero, and saturates.
template <class T, class Total>
T narrowed(Total total) {
  if constexpr (is_integer<T> && !is_integer<Total>) {
    using Limits = std::numeric_limits<T>;
    return std::isnan(total)
               ? 0
               : static_cast<T>(std::clamp<long double>(total, Limits::min(), Limits::max()));
  } else {
    return round_to<T>(total);
  }
}

void join_bits(std::span<std::byte> into, std::span<const std::byte> part) {
  std::ranges::transform(into, part, into.begin(), std::bit_or{});
}

}  // namespace

Combiner::Combiner(const Plan& plan, Device& device, const Storage& storage, Team& team)
    : plan_(plan),
      device_(device),
      storage_(storage),
      team_(team),
      part_(device.allocate_mapped(piece_bytes)),
      totals_(allocate_host(piece_bytes)),
      result_(device.allocate_mapped(piece_bytes)) {}

Tensor Combiner::fetch(ValueId part, Int64 first, Int64 count) {
  Tensor piece{{plan_.values[part].type.dtype, {count}}, part_.get()};
  device_.copy(piece.data,
               static_cast<std::byte*>(storage_.data(part)) + first * size_of(piece.dtype),
               piece.bytes());
  device_.synchronize();
  return piece;
}

// In 64 bits: first this rank's parts, and then the ranks'.
template <class Total>
void Combiner::total(const Combine& combine, Int64 first, const Tensor& result) {
  const std::span totals(reinterpret_cast<Total*>(totals_.get()), result.size());
  const auto join = [&](const auto* terms, bool are_first) {
    for (std::size_t i = 0; i < totals.size(); ++i)
      totals[i] = are_first ? cast<Total>(terms[i])
                            : joined_by(combine.join, totals[i], cast<Total>(terms[i]));
  };
  std::ranges::fill(totals, 0);
  for (std::size_t i = 0; i < combine.parts.size(); ++i) {
    const Tensor part = fetch(combine.parts[i], first, result.size());
    visit(part.dtype, [&]<class T>(T) { join(part.as<T>(), i == 0); });
  }
  team_.reduce(std::as_writable_bytes(totals), !combine.parts.empty(), [&](auto, auto later) {
    join(reinterpret_cast<const Total*>(later.data()), false);
  });
  visit(result.dtype, [&]<class T>(T) {
    for (std::size_t i = 0; i < totals.size(); ++i) {
      if constexpr (!is_integer<Total>) totals[i] /= combine.divisor;
      result.as<T>()[i] = narrowed<T>(totals[i]);
    }
  });
}

void Combiner::overlay(const Combine& combine, Int64 first, const Tensor& result) {
  const std::span bytes(result.as<std::byte>(), result.bytes());
  std::memset(bytes.data(), 0, bytes.size());
  for (const ValueId part : combine.parts)
    join_bits(bytes, {fetch(part, first, result.size()).as<std::byte>(), bytes.size()});
  team_.reduce(bytes, !combine.parts.empty(), join_bits);
}

void Combiner::perform(const Combine& combine) {
  const Operand& type = plan_.values[combine.to].type;
  auto* const to = static_cast<std::byte*>(storage_.data(combine.to));
  const bool is_wanted = team_.is_first() || !combine.is_for_first;
  if (!is_wanted) device_.fill(to, 0xff, type.bytes());  // NaN, which counts for nothing
  // As when all receivers lie in the first rank's rows.
  if (combine.is_for_first && combine.join == Join::one &&
      team_.holds_on_all(combine.parts.size() == (team_.is_first() ? 1 : 0))) {
    if (is_wanted) device_.copy(to, storage_.data(combine.parts[0]), type.bytes());
    return;
  }
  for (Int64 first = 0; first < type.size(); first += piece_elements) {
    const Tensor piece{{type.dtype, {std::min(piece_elements, type.size() - first)}},
                       result_.get()};
    if (combine.join == Join::one) {
      overlay(combine, first, piece);
    } else if (is_float(combine.part_dtype)) {
      total<double>(combine, first, piece);
    } else {
      total<Int64>(combine, first, piece);
    }
    if (!combine.is_for_first) team_.broadcast({piece.as<std::byte>(), piece.bytes()});
    if (!is_wanted) continue;
    device_.copy(to + first * size_of(type.dtype), piece.data, piece.bytes());
    device_.synchronize();
  }
}

}  // namespace kp::host
