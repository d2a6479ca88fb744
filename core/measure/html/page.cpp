#include "measure/html/page.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "measure/html/markup.hpp"
#include "pipeline/scalars.hpp"

namespace kp::host::html {
namespace {

constexpr const char* style = R"css(
:root { color-scheme: light dark; --page: #fff; --ink: #1c2128; --soft: #59636e; --line: #d8dee4; --box: #f6f8fa; }
@media (prefers-color-scheme: dark) {
  :root { --page: #11151b; --ink: #e6edf3; --soft: #9aa5b1; --line: #303842; --box: #1b212a; }
}
.c0 { --c: #17a673; } .c1 { --c: #3b8ee8; } .c2 { --c: #e8902a; } .c3 { --c: #a371e0; }
.c4 { --c: #d9628f; } .c5 { --c: #8b949e; } .c6 { --c: #b8a11c; }
.roof0 { --c: var(--ink); } .roof1 { --c: var(--soft); --dash: 7 5; } .roof2 { --c: var(--soft); --dash: 2 4; }
body { background: var(--page); color: var(--ink); font: 15px/1.5 system-ui, sans-serif;
       max-width: 920px; margin: 2rem auto; padding: 0 1rem; }
h1 { margin-bottom: 0; overflow-wrap: anywhere; } h2 { margin-top: 2.2rem; border-bottom: 1px solid var(--line); }
h3 { font: 600 15px ui-monospace, monospace; margin: 1.6rem 0 .3rem; } small, .soft, th { color: var(--soft); }
.scroll { overflow-x: auto; } table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .5rem; text-align: right; white-space: nowrap; border-bottom: 1px solid var(--line); }
th { font-weight: 500; } th:nth-child(-n+2), td:first-child { text-align: left; } td:first-child { width: 17%; }
td.bar { width: 24%; } td.bar div { height: 12px; min-width: 2px; border-radius: 3px; background: var(--c); }
.wrong { color: #e5484d; font-weight: 600; }
svg { display: block; max-width: 100%; margin: auto; font-size: 12px; fill: var(--soft); }
.grid { stroke: var(--line); }
.series polyline { fill: none; stroke: var(--c); stroke-width: 2; stroke-dasharray: var(--dash, none); }
.series circle { fill: var(--c); stroke: var(--page); }
.graph text { text-anchor: middle; font-size: 11px; } .graph .title { fill: var(--ink); font: 600 12px ui-monospace, monospace; }
.graph rect { fill: var(--box); stroke: var(--c, var(--line)); stroke-width: 1.5; }
.edge { fill: none; stroke: var(--soft); stroke-width: 1.2; marker-end: url(#tip); } .back { stroke-dasharray: 4 4; }
.legend { text-align: center; } .legend span { margin: 0 .6rem; display: inline-block; }
.legend i { display: inline-block; width: 10px; height: 10px; margin-right: 5px; border-radius: 5px; background: var(--c); }
.legend .rule { width: 22px; height: 4px; border-radius: 0; background: none; border-top: 2px solid var(--c); }
.legend .roof1 { border-top-style: dashed; } .legend .roof2 { border-top-style: dotted; }
)css";

std::string text_of(const Json& json, const char* key) { return escaped(json.value(key, "")); }

std::string step_table(const Json& step) {
  std::string types;
  for (const Json& input : step["inputs"]) types += " " + text_of(input, "type");
  std::string table =
      fmt::format("<h3>{} <small>{}</small></h3><div class=\"scroll\"><table><tr><th>impl<th>speed",
                  escaped(step_title(step)), types);
  for (const std::string& title : result_titles(step)) table += "<th>" + title;
  for (const Json& result : step["results"]) {
    const std::string label = result_label(result);
    table += fmt::format(
        R"(<tr class="{} {}"><td>{}{}<td class="bar"><div style="width:{:.1f}%"></div>)",
        colour_class(result["impl"]), result.contains("failure") ? "wrong" : "", escaped(label),
        label == step.value("chosen", "") ? " <small>chosen</small>" : "",
        100 * step["results"][0].value("ms", 0.0) / result.value("ms", 1.0));
    for (const std::string& cell : result_cells(result)) table += "<td>" + cell;
  }
  table += "</table></div>\n";
  if (const auto rows = kernel_rows(step); !rows.empty()) {
    table += R"(<details><summary>Kernels</summary><div class="scroll"><table>)";
    for (const auto& row : rows) {
      table += "<tr>";
      for (const std::string& cell : row)
        table += (&row == rows.data() ? "<th>" : "<td>") + escaped(cell);
    }
    table += "</table></div></details>\n";
  }
  for (const Json& result : step["results"]) {
    const std::string remark = result.value("failure", result_remark(result));
    if (remark.empty()) continue;
    table += fmt::format("<p class=\"wrong\">{}: {}</p>", escaped(result_label(result)),
                         escaped(remark));
  }
  if (step.contains("unchecked"))
    table += "<small>Not checked: " + text_of(step, "unchecked") + "</small><br>";
  for (const Json& skipped : step["skipped"]) {
    table += fmt::format("<small>Skipped {}: {}</small><br>", text_of(skipped, "impl"),
                         text_of(skipped, "reason"));
  }
  return table;
}

void add_point(std::vector<Series>& all, const std::string& name, const Json& result, bool line,
               Point point) {
  auto series = std::ranges::find(all, name, &Series::name);
  if (series == all.end())
    series = all.insert(series, {name, colour_class(result["impl"]), {}, line});
  series->points.push_back(std::move(point));
}

std::string roofline(const Json& report) {
  std::vector<Series> all;
  double least = 0.1;
  double most = 100;
  for (const Json* distinct : distinct_steps(report)) {
    const Json& step = *distinct;
    const double intensity = step.value("flops", 0.0) / step.value("bytes", 1.0);
    if (!std::isnormal(intensity)) continue;
    least = std::min(least, intensity);
    most = std::max(most, intensity);
    for (const Json& result : step["results"]) {
      if (result["share_of_limit"].is_null()) continue;  // it ran on another device
      add_point(all, result["impl"], result, false,
                {intensity, 1e3 * result.value("tflop_per_s", 0.0),
                 step.value("label", "") + ", " + result_label(result)});
    }
  }
  const double bandwidth = report["limits"]["copy_gb_per_s"];
  int roof = 0;
  for (const std::string unit : {"float32", "float64", "tensor"}) {
    const double peak = 1e3 * report["limits"].value(unit + "_tflop_per_s", 0.0);
    if (peak <= 0) continue;
    const double ridge = std::max(peak / bandwidth, least);
    all.push_back({fmt::format("{} limit, {:.3g} TFLOP/s", unit, peak / 1e3),
                   fmt::format("roof{}", roof++),
                   {{least, std::min(least * bandwidth, peak)},
                    {ridge, peak},
                    {std::max(most, 2 * ridge), peak}},
                   true,
                   false});
  }
  return log_chart(all, "flops for each byte of memory traffic", "GFLOP/s") +
         fmt::format(
             "<p class=\"soft\">The slope is the copy bandwidth measured on this device, {:.0f} "
             "GB/s.</p>",
             bandwidth);
}

// Values that are not all positive numbers are spaced evenly.
std::vector<Point> sweep_ticks(const Json& points) {
  std::vector<Point> ticks;
  for (const Json& point : points) {
    const std::string value = point["value"];
    ticks.push_back({try_number(Node(value, {})).value_or(Number{}).real, 0, value});
  }
  if (std::ranges::all_of(ticks,
                          [](const Point& tick) { return std::isnormal(tick.x) && tick.x > 0; }))
    return ticks;
  double x = 1;
  for (Point& tick : ticks) tick.x = x *= 2;
  return ticks;
}

std::string sweep_charts(const Json& sweep) {
  const Json& points = sweep["points"];
  const std::vector<Point> ticks = sweep_ticks(points);
  const auto timed = [&](std::size_t i, double milliseconds) {
    return Point{ticks[i].x, milliseconds,
                 ticks[i].tooltip + ": " + format_milliseconds(milliseconds)};
  };
  std::string charts;
  for (std::size_t s = 0; s < points[0]["steps"].size(); ++s) {
    std::vector<Series> all;
    for (std::size_t i = 0; i < points.size() && s < points[i]["steps"].size(); ++i) {
      for (const Json& result : points[i]["steps"][s]["results"]) {
        add_point(all, result_label(result), result, true, timed(i, result["ms"]));
      }
    }
    if (all.empty() || points[0]["steps"][s].contains("same_as")) continue;
    charts += "<h3>" + text_of(points[0]["steps"][s], "label") + "</h3>" +
              log_chart(all, sweep["param"], "ms", ticks);
  }
  Series total{"whole pipeline", "c1"};
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (!points[i].contains("failure")) total.points.push_back(timed(i, points[i]["total_ms"]));
  }
  if (total.points.empty()) return charts;
  return charts + "<h3>whole pipeline</h3>" + log_chart({total}, sweep["param"], "ms", ticks);
}

}  // namespace

std::string benchmark_page(const Json& report) {
  std::string page = fmt::format(
      "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\">"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">"
      "<title>{0} - kernelpipe bench</title><style>{1}</style>\n<h1>{0}</h1><p "
      "class=\"soft\">{2}</p>"
      "<p>The whole pipeline takes <b>{3}</b> on {4}",
      text_of(report, "pipeline"), style, text_of(report, "description"),
      escaped(total_text(report)), text_of(report, "device_name"));
  if (report.contains("sweep")) {
    const Json& sweep = report["sweep"];
    page += fmt::format(", at {} = {}", text_of(sweep, "param"),
                        text_of(sweep["points"].back(), "value"));
  }
  page += ".</p>\n";
  if (report.contains("caveat"))
    page += "<p class=\"wrong\">Note: " + text_of(report, "caveat") + ".</p>";
  if (!report["steps"].empty()) {
    page += "<h2>Pipeline</h2>" + pipeline_graph(report["steps"]) + "\n<h2>Implementations</h2>";
    for (const Json* step : distinct_steps(report)) page += step_table(*step);
    if (!report.contains("caveat")) page += "<h2>Roofline</h2>" + roofline(report);
  }
  if (report.contains("sweep")) page += "<h2>Sweep</h2>" + sweep_charts(report["sweep"]);
  return page + "</html>\n";
}

}  // namespace kp::host::html
