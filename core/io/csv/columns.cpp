#include "io/csv/columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "io/csv/comments.hpp"

namespace kp::host::csv {
namespace {

using Places = std::multimap<std::string, std::size_t>;

// As it would be typed in a pipeline.
std::string name_in(std::string_view cell) {
  std::string name = decode_text(std::string(cell));
  for (std::size_t at = 0; (at = name.find("\"\"", at)) != std::string::npos; ++at)
    name.erase(at, 1);
  return name;
}

Places places_of(const Cells& names, std::size_t first) {
  Places places;
  for (const std::string_view name : names) places.emplace(name_in(name), first++);
  return places;
}

// A header such as "% fat,weight" was taken for a comment, and has lost its mark.
auto find_name(const Places& places, const Column& column) {
  const auto found = places.find(column.name);
  return found != places.end() ? found : places.find(std::string(without_mark(column.name)));
}

std::optional<std::size_t> position_in(const Column& column, std::size_t width) {
  const auto count = static_cast<Int64>(width);
  if (!column.position || *column.position < -count || *column.position >= count) return {};
  return (*column.position + count) % count;
}

[[noreturn]] void reject_unknown(const Column& column, const Cells& names, std::size_t width) {
  if (column.position) {
    reject(column.where, fmt::format("the table has no column {}", column.name),
           fmt::format("its positions run from 0 to {}", width - 1));
  }
  std::vector<std::string> known(names.size());
  std::ranges::transform(names, known.begin(), name_in);
  reject(column.where, "the table has no column called " + in_quotes(column.name),
         names.empty() ? "no header names each column; give positions from 0, or find the header "
                         "with `skip_rows:` and `header: true`"
                       : suggestion(column.name, known));
}

}  // namespace

Cells commented_names(const Row& row, char delimiter) {
  Cells names;
  if (!row.comment_above.empty()) split_cells(without_mark(row.comment_above), delimiter, names);
  return names;
}

bool names_all(const Cells& cells, const TableOptions& options, std::size_t width) {
  const auto by_position = [&](const Column& column) {
    return position_in(column, width).has_value();
  };
  if (std::ranges::all_of(options.columns, by_position)) return false;
  const Places places = places_of(cells, 0);
  return std::ranges::all_of(options.columns, [&](const Column& column) {
    return by_position(column) || find_name(places, column) != places.end();
  });
}

Cells cells_at_positions(const Cells& cells, const TableOptions& options) {
  Cells picked;
  for (const Column& column : options.columns) {
    if (const auto position = position_in(column, cells.size())) picked.push_back(cells[*position]);
  }
  return picked;
}

std::vector<std::size_t> pick_columns(const Cells& names, const TableOptions& options,
                                      std::size_t width, std::vector<std::string>& notes) {
  if (options.columns.empty()) return {};
  const Places places = places_of(names, names.size() + 1 == width ? 1 : 0);
  std::vector<std::size_t> picked;
  for (const Column& column : options.columns) {
    const auto named = find_name(places, column);
    if (const auto position = position_in(column, width)) {
      picked.push_back(*position);
      if (named == places.end() || named->second == *position) continue;
      notes.push_back(fmt::format("took {} as a position; the column of that name is at {}",
                                  column.name, named->second));
    } else if (named == places.end() || named->second >= width) {
      reject_unknown(column, names, width);
    } else if (places.count(named->first) > 1) {
      reject(column.where, "the table has several columns called " + in_quotes(column.name),
             "give the position, from 0, of the one that you mean");
    } else {
      picked.push_back(named->second);
    }
  }
  return picked;
}

}  // namespace kp::host::csv
