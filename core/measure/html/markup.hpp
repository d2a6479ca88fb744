// The parts of the HTML report. Every piece of text goes through escaped().
#pragma once

#include "measure/benchmark.hpp"

namespace kp::host::html {

std::string escaped(std::string_view text);

/// The CSS class that gives an implementation its colour.
std::string colour_class(const std::string& impl);

struct Point {
  double x = 0;
  double y = 0;
  std::string tooltip{};
};

struct Series {
  std::string name{};
  std::string colour{};  ///< a class
  std::vector<Point> points{};
  bool line = true;
  bool dots = true;
};

/// An SVG chart with logarithmic axes, and its legend. Points must be positive.
std::string log_chart(const std::vector<Series>& series, const std::string& x_title,
                      const std::string& y_title, const std::vector<Point>& x_ticks = {});

/// An SVG of the inputs and steps, with an arrow for each tensor that one reads from another.
std::string pipeline_graph(const Json& steps);

}  // namespace kp::host::html
