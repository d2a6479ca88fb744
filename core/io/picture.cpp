#include "io/picture.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/text.hpp"
#include "io/viridis.hpp"

namespace kp::host {
namespace {

// NaN gives 0.
double clipped(double value) { return value > 0 ? std::min(value, 1.0) : 0; }

}  // namespace

void check_picture(const NamedTensor& named) {
  const Shape& shape = named.tensor.shape;
  const auto& [colormap, range] = named.image;
  const bool is_colour = shape.size() == 3 && (shape[2] == 3 || shape[2] == 4);
  if ((shape.size() != 2 && !is_colour) || named.tensor.size() == 0 ||
      std::max(shape[0], shape[1]) > std::numeric_limits<Int32>::max()) {
    reject(named.mention,
           fmt::format("{} has shape {}, which no image has", in_quotes(named.name),
                       kp::to_string(shape)),
           "a picture is H x W as a heat map, or H x W x 3 or 4 as colour");
  }
  if (is_colour && (colormap || range)) {
    reject(named.mention, in_quotes(named.name) + " is in colour, so it takes no colormap or range",
           "colours are clipped to [0, 1]; a map step can scale them");
  }
  if (colormap && colormap != "viridis" && colormap != "gray" && colormap != "grey") {
    reject(named.mention, "unknown colormap " + in_quotes(*colormap),
           suggestion(*colormap, {"viridis", "gray"}));
  }
  if (range && (!std::isfinite(range->first) || !std::isfinite(range->second) ||
                range->first >= range->second)) {
    reject(named.mention, "range must be two finite numbers, the lower first");
  }
}

std::uint8_t to_byte(double value) {
  return static_cast<std::uint8_t>(std::lround(clipped(value) * 255));
}

HeatMap::HeatMap(const NamedTensor& named)
    : gray_(named.image.colormap.value_or("viridis") != "viridis"),
      low_(std::numeric_limits<double>::infinity()),
      high_(-low_) {
  const Tensor& tensor = named.tensor;
  if (tensor.rank() != 2) return;
  for (Int64 i = 0, size = tensor.size(); i < size; ++i) {
    const double value = value_at(tensor, i);
    has_nan_ = has_nan_ || std::isnan(value);
    if (!std::isfinite(value)) continue;
    low_ = std::min(low_, value);
    high_ = std::max(high_, value);
  }
  if (named.image.range) std::tie(low_, high_) = *named.image.range;
}

std::uint8_t HeatMap::level(double value) const {
  // Halved, so that the difference of two huge values cannot overflow.
  const double share = clipped((value / 2 - low_ / 2) / (high_ / 2 - low_ / 2));
  return gray_ ? to_byte(share) : std::min(static_cast<int>(share * 256), 255);
}

std::uint32_t HeatMap::colour(std::uint8_t level) const {
  return gray_ ? level * 0x010101U : viridis[level];
}

}  // namespace kp::host
