#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "measure/html/markup.hpp"

namespace kp::host::html {
namespace {

constexpr double width = 760;
constexpr double height = 340;
constexpr double left = 70;
constexpr double right = width - 24;
constexpr double top = 14;
constexpr double bottom = height - 48;

/// Maps values to pixels, logarithmically.
class Axis {
public:
  Axis(const std::vector<Series>& all, double Point::* field, double from, double to,
       bool whole_decades)
      : from_(from), to_(to) {
    for (const Series& series : all) {
      for (const Point& point : series.points) {
        low_ = std::min(low_, std::log10(point.*field));
        high_ = std::max(high_, std::log10(point.*field));
      }
    }
    if (whole_decades) {
      low_ = std::floor(low_);
      high_ = std::max(std::ceil(high_), low_ + 1);
    } else {
      low_ -= 0.05;
      high_ += 0.05;
    }
  }

  double pixel(double value) const {
    return from_ + (std::log10(value) - low_) / (high_ - low_) * (to_ - from_);
  }

  std::vector<Point> decades() const {
    std::vector<Point> ticks;
    for (auto power = static_cast<int>(std::ceil(low_)); power <= high_; ++power) {
      const double value = std::pow(10, power);
      ticks.push_back({value, value, fmt::format("{:g}", value)});
    }
    return ticks;
  }

private:
  double from_;
  double to_;
  double low_ = 300;
  double high_ = -300;
};

std::string draw(const Series& series, const Axis& x, const Axis& y) {
  std::string corners;
  std::string dots;
  for (const Point& point : series.points) {
    corners += fmt::format("{:.1f},{:.1f} ", x.pixel(point.x), y.pixel(point.y));
    dots += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="5"><title>{}</title></circle>)",
                        x.pixel(point.x), y.pixel(point.y), escaped(point.tooltip));
  }
  return fmt::format(R"(<g class="series {}"><polyline points="{}"/>{}</g>)", series.colour,
                     series.line ? corners : "", series.dots ? dots : "");
}

}  // namespace

std::string log_chart(const std::vector<Series>& series, const std::string& x_title,
                      const std::string& y_title, const std::vector<Point>& x_ticks) {
  const Axis x(series, &Point::x, left, right, x_ticks.empty());
  const Axis y(series, &Point::y, bottom, top, true);
  std::string svg = fmt::format(
      R"(<svg viewBox="0 0 {} {}" class="chart" role="img" aria-label="{} against {}">)", width,
      height, escaped(y_title), escaped(x_title));
  for (const Point& tick : x_ticks.empty() ? x.decades() : x_ticks) {
    svg += fmt::format(
        R"(<path class="grid" d="M{0:.1f} {1}V{2}"/><text x="{0:.1f}" y="{3}" text-anchor="middle">{4}</text>)",
        x.pixel(tick.x), top, bottom, bottom + 18, escaped(tick.tooltip));
  }
  for (const Point& tick : y.decades()) {
    svg += fmt::format(
        R"(<path class="grid" d="M{1} {0:.1f}H{2}"/><text x="{3}" y="{0:.1f}" dy="4" text-anchor="end">{4}</text>)",
        y.pixel(tick.y), left, right, left - 8, tick.tooltip);
  }
  svg += fmt::format(R"(<text x="{}" y="{}" text-anchor="middle">{}</text>)", (left + right) / 2,
                     height - 8, escaped(x_title));
  svg += fmt::format(
      R"svg(<text transform="translate(14 {}) rotate(-90)" text-anchor="middle">{}</text>)svg",
      (top + bottom) / 2, escaped(y_title));
  std::string legend;
  for (const Series& one : series) {
    svg += draw(one, x, y);
    legend += fmt::format(R"(<span><i class="{} {}"></i>{}</span>)", one.colour,
                          one.dots ? "" : "rule", escaped(one.name));
  }
  return svg + "</svg><p class=\"legend\">" + legend + "</p>\n";
}

}  // namespace kp::host::html
