#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "measure/html/markup.hpp"

namespace kp::host::html {
namespace {

constexpr double box_width = 210;
constexpr double box_height = 46;
constexpr double column_pitch = 240;
constexpr double row_pitch = 82;
constexpr double margin = 60;  // room for arrows that go round
constexpr std::size_t longest_title = 26;

struct Box {
  std::string title;
  std::string detail;
  std::string style;
  std::size_t row = 0;
  std::vector<std::size_t> sources{};
  double x = 0;

  double y() const { return 4 + row_pitch * static_cast<double>(row); }
};

// The steps, and then the pipeline's inputs. A step sits one row below the last thing that it
// reads.
std::vector<Box> make_boxes(const Json& steps) {
  std::vector<Box> boxes;
  for (const Json& step : steps) {
    const std::string chosen = step["chosen"];
    const std::string under = step.contains("under") ? step.value("under", "") + ": " : "";
    boxes.push_back({under + step.value("label", ""),
                     step["outputs"][0].value("type", "") + ", " + chosen,
                     "step " + colour_class(split(chosen, '[')[0]), 1});
  }
  std::map<std::string, std::size_t> inputs;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    for (const Json& input : steps[i]["inputs"]) {
      bool made_earlier = false;
      for (const Json& maker : input["from_steps"]) {
        const auto source = maker.get<std::size_t>();
        boxes[i].sources.push_back(source);
        if (source >= i) continue;
        made_earlier = true;
        boxes[i].row = std::max(boxes[i].row, boxes[source].row + 1);
      }
      if (made_earlier) continue;
      const auto [entry, fresh] = inputs.try_emplace(input["tensor"], boxes.size());
      if (fresh) boxes.push_back({input["tensor"], input["type"], "input"});
      boxes[i].sources.push_back(entry->second);
    }
  }
  return boxes;
}

// Returns the width of the widest row.
double centre_rows(std::vector<Box>& boxes) {
  std::map<std::size_t, double> widths;
  double widest = 0;
  for (Box& box : boxes) {
    box.x = widths[box.row];
    widest = std::max(widest, widths[box.row] += column_pitch);
  }
  for (Box& box : boxes)
    box.x += margin + (widest - widths[box.row] + column_pitch - box_width) / 2;
  return widest + 2 * margin;
}

// Straight down to the next row; round the left to skip rows; round the right, dashed, to go back.
std::string arrow(const Box& from, const Box& to) {
  if (to.row == from.row + 1) {
    return fmt::format(R"(<path class="edge" d="M{0} {1}C{0} {2} {3} {2} {3} {4}"/>)",
                       from.x + box_width / 2, from.y() + box_height,
                       (from.y() + box_height + to.y()) / 2, to.x + box_width / 2, to.y());
  }
  const bool back = to.row <= from.row;
  const double side = back ? box_width : 0;
  const double swing =
      back ? std::max(from.x, to.x) + side + margin : std::min(from.x, to.x) - margin;
  return fmt::format(R"(<path class="edge {0}" d="M{1} {2}C{3} {2} {3} {5} {4} {5}"/>)",
                     back ? "back" : "", from.x + side, from.y() + box_height * 0.7, swing,
                     to.x + side, to.y() + box_height * 0.3);
}

std::string shortened(const std::string& text, std::size_t longest) {
  return escaped(text.size() > longest ? text.substr(0, longest - 2) + "..." : text);
}

}  // namespace

std::string pipeline_graph(const Json& steps) {
  std::vector<Box> boxes = make_boxes(steps);
  const double width = centre_rows(boxes);
  double height = 0;
  std::string arrows;
  std::string shapes;
  for (const Box& box : boxes) {
    height = std::max(height, box.y() + box_height + 4);
    for (const std::size_t source : box.sources) arrows += arrow(boxes[source], box);
    shapes += fmt::format(
        R"svg(<g class="{0}" transform="translate({1} {2})"><title>{3}</title><rect width="{4}" height="{5}" rx="8"/>)svg"
        R"(<text class="title" x="{6}" y="19">{7}</text><text x="{6}" y="36">{8}</text></g>)",
        box.style, box.x, box.y(), escaped(box.title + ": " + box.detail), box_width, box_height,
        box_width / 2, shortened(box.title, longest_title),
        shortened(box.detail, longest_title + 6));
  }
  return fmt::format(
      R"(<svg viewBox="0 0 {0} {1}" width="{0}" class="graph" role="img" aria-label="The pipeline's steps">)"
      R"(<marker id="tip" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto">)"
      R"(<path d="M0 0L8 4L0 8z"/></marker>{2}{3}</svg>)",
      width, height, arrows, shapes);
}

}  // namespace kp::host::html
