#include "io/csv/header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "io/csv/columns.hpp"

namespace kp::host::csv {
namespace {

constexpr std::size_t most_heading_lines = 16;

bool is_whole(std::string_view cell) { return cell.find_first_not_of("0123456789") >= cell.size(); }

bool has_decimals(std::string_view cell) {
  return cell.find_first_of(".,") < cell.size() && reads_as_number(cell);
}

// What people and programs write where a value is unknown.
bool is_placeholder(std::string_view cell) {
  constexpr std::string_view words[] = {"-",     "--",      "na",      "n.a.",  "nd",
                                        "n.d.",  "nil",     "err",     "null",  "none",
                                        "error", "missing", "unknown", "failed"};
  return cell.find_first_not_of("?.*") >= cell.size() ||
         std::ranges::count(words, lowercase(cell)) > 0;
}

// pandas' default column names.
bool counts_from_zero(std::span<const std::string_view> cells) {
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i] != std::to_string(i)) return false;
  }
  return !cells.empty();
}

bool are_years(std::span<const std::string_view> cells) {
  const auto is_year = [](std::string_view cell) {
    return cell.size() == 4 && is_whole(cell) && cell >= "1800" && cell <= "2200";
  };
  return cells.size() > 1 && std::ranges::all_of(cells, is_year) &&
         std::ranges::adjacent_find(cells, std::greater_equal{}) == cells.end();
}

Cells numbers_in(const Cells& cells) {
  Cells numbers;
  std::ranges::copy_if(cells, std::back_inserter(numbers), reads_as_number);
  return numbers;
}

class HeaderFinder {
public:
  HeaderFinder(const Lines& lines, const Sample& sample, const TableOptions& options)
      : lines_(lines), sample_(sample), rows_(sample.rows), options_(options) {
    std::map<std::size_t, std::size_t> rows_of_width;
    for (const Row& row : rows_) {
      if (++rows_of_width[row.cells.size()] >= rows_of_width[width_]) width_ = row.cells.size();
    }
  }

  Header find() && {
    skip_empty_rows();
    if (options_.header == false || take_line_of_names()) {
      header_.is_judged = false;
    } else if (options_.header == true) {
      header_.is_judged = false;
      if (!at_end() && !is_under_commented_header()) take();
    } else {
      while (!at_end() && header_.lines.size() <= most_heading_lines && is_next_a_heading()) take();
      require_rows();
      for (const Row* heading : header_.lines) doubt_heading(*heading);
      if (header_.lines.empty()) doubt_first_row();
    }
    if (at_end()) reject(lines_.file(), "the file holds no numbers");
    return std::move(header_);
  }

private:
  bool at_end() const { return header_.first_row == rows_.size(); }
  const Row& next() const { return rows_[header_.first_row]; }
  const Cells* below_next() const {
    const std::size_t below = header_.first_row + 1;
    return below < rows_.size() && !rows_[below].cells.empty() ? &rows_[below].cells : nullptr;
  }

  void skip_empty_rows() {
    while (!at_end() && is_empty_row(next().cells)) ++header_.first_row;
  }

  void take() {
    header_.lines.push_back(&next());
    ++header_.first_row;
    skip_empty_rows();
  }

  // Columns asked for by name show which line is the header.
  bool take_line_of_names() {
    for (std::size_t i = header_.first_row; i < rows_.size(); ++i) {
      const bool above = names_all(commented_names(rows_[i], sample_.delimiter), options_, width_);
      if (!above && !names_all(rows_[i].cells, options_, width_)) {
        // No row of numbers is passed over as a title.
        if (rows_[i].cells.size() == width_ && has_rows_from(i)) return false;
        continue;
      }
      while (header_.first_row < i + (above ? 0 : 1)) take();
      return true;
    }
    return false;
  }

  bool has_rows_from(std::size_t i) const {
    const auto is_numeric = [](const Row& row) {
      return std::ranges::any_of(row.cells, reads_as_number) && !is_heading(row.cells);
    };
    return i + 1 < rows_.size() && is_numeric(rows_[i]) && is_numeric(rows_[i + 1]);
  }

  bool is_under_commented_header() const {
    return std::ranges::none_of(next().cells, is_word) &&
           commented_names(next(), sample_.delimiter).size() == next().cells.size();
  }

  // pandas leaves the corner empty, and its column names may be numbers: ",0,1,2".
  bool has_empty_corner() const {
    const Cells& cells = next().cells;
    const Cells* below = below_next();
    if (below == nullptr || cells.size() < 2 || !cells[0].empty() || below->front().empty()) {
      return false;
    }
    const auto names = std::span(cells).subspan(1);
    return counts_from_zero(names) || are_years(names) ||
           (!reads_as_number(below->front()) && !is_missing(below->front())) ||
           rows_count_from(0, sample_, header_.first_row + 1);
  }

  bool is_next_a_heading() const {
    const Cells& cells = next().cells;
    const Cells* above = header_.lines.empty() ? nullptr : &header_.lines.back()->cells;
    const bool under_names =
        above != nullptr && above->size() == cells.size() && !above->back().empty();
    // Under a header of its width, a row with any number is data, and its words are labels or
    // mistakes. With `columns`, the other cells may hold anything, so any row is.
    if (under_names && (std::ranges::any_of(cells, reads_as_number) ||
                        (!options_.columns.empty() && cells.size() == width_))) {
      return false;
    }
    if (has_empty_corner()) return true;
    if (options_.columns.empty() || cells.size() != width_) return is_heading(cells);
    const Cells picked = cells_at_positions(cells, options_);
    if (picked.empty()) return is_heading(cells);
    return std::ranges::any_of(picked, is_word) && std::ranges::none_of(picked, reads_as_number);
  }

  void require_rows() const {
    if (!at_end() && header_.lines.size() <= most_heading_lines) return;
    if (header_.lines.size() < 2) reject(lines_.file(), "the file holds no numbers");
    const Row& row = *header_.lines[1];
    const auto word = std::ranges::find_if(row.cells, is_word);
    const std::string_view cell = word == row.cells.end() ? row.cells[0] : *word;
    reject(lines_.locate(row.line(), cell),
           in_quotes(decode_text(std::string(cell))) + " is not a number",
           "pick the columns of numbers with `columns:`, or pass over a long preamble with "
           "`skip_rows:`");
  }

  [[noreturn]] void refuse(const Row& row) const {
    reject(lines_.locate(row.line(), row.text), "cannot tell whether this line is a header or data",
           header_.lines.size() < 2
               ? "say which with `header: true` or `header: false`"
               : fmt::format("if the data starts below it, add `skip_rows: {}`", row.number));
  }

  // Names do not have decimals, and are not all question marks, dashes or dates.
  void doubt_heading(const Row& row) const {
    const Cells& cells = row.cells;
    const Cells& first = next().cells;
    if (cells.size() != first.size()) return;
    Cells words;
    std::ranges::copy_if(cells, std::back_inserter(words), is_word);
    const bool is_rule = cells.size() == 1 && cells[0].size() > 3 && cells[0].starts_with('*');
    // A first line of different words is names, even if they are "error" and "missing".
    const bool words_repeat = std::set(words.begin(), words.end()).size() < words.size();
    const auto is_name = [](std::string_view cell) { return std::isalpha(cell[0] & 0x7f) != 0; };
    const bool are_names = &row == header_.lines.front() && words.size() == cells.size() &&
                           !words_repeat && std::ranges::all_of(words, is_name);
    if (!words.empty() && !is_rule && !are_names && std::ranges::all_of(words, is_placeholder)) {
      refuse(row);
    }
    if (sample_.delimiter == ' ' || words.empty()) return;  // a title splits into any cells

    const Cells numbers = numbers_in(cells);
    if (std::ranges::any_of(numbers, has_decimals) || (words_repeat && !numbers.empty()))
      refuse(row);
    const auto is_date = [](std::string_view cell) {
      return !is_missing(cell) && !is_word(cell) && !reads_as_number(cell);
    };
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (is_date(cells[i]) && is_date(first[i])) refuse(row);
    }
  }

  bool all_numbers_below_have_decimals() const {
    for (std::size_t i = header_.first_row + 1; i < rows_.size(); ++i) {
      if (!std::ranges::all_of(numbers_in(rows_[i].cells), has_decimals)) return false;
    }
    return true;
  }

  // Names may be numbers: years, wavelengths, or pandas' 0, 1, 2.
  void doubt_first_row() {
    const Cells& cells = next().cells;
    const Cells* below = below_next();
    if (below == nullptr || below->size() != cells.size()) return;
    const bool counts = counts_from_zero(cells) && std::ranges::any_of(*below, has_decimals);
    if (counts && cells.size() > 2 && all_numbers_below_have_decimals()) refuse(next());

    if (!options_.columns.empty() && std::ranges::any_of(cells, is_word)) {
      for (std::size_t i = 0; i < cells.size(); ++i) {
        if (is_word(cells[i]) && !is_placeholder(cells[i]) && reads_as_number((*below)[i]))
          refuse(next());
      }
      const Cells numbers = numbers_in(cells);
      const bool stands_out = numbers.size() > 1 && std::ranges::all_of(numbers, is_whole) &&
                              rows_.size() > header_.first_row + 2 &&
                              all_numbers_below_have_decimals();
      if (stands_out || are_years(numbers)) refuse(next());
    }
    if (counts || are_years(cells) || (cells[0].empty() && !below->front().empty())) {
      header_.notes.push_back(fmt::format(
          "read line {} as numbers; if it is a header, add `header: true`", next().number));
    }
  }

  const Lines& lines_;
  const Sample& sample_;
  const std::deque<Row>& rows_;
  const TableOptions& options_;
  std::size_t width_ = 0;  // of most rows
  Header header_;
};

}  // namespace

Header find_header(const Lines& lines, const Sample& sample, const TableOptions& options) {
  return HeaderFinder(lines, sample, options).find();
}

bool rows_count_from(int start, const Sample& sample, std::size_t first_row) {
  for (std::size_t i = first_row; i < sample.rows.size(); ++i) {
    const Cells& cells = sample.rows[i].cells;
    if (cells.empty() || cells[0] != std::to_string(start++)) return false;
  }
  return sample.rows.size() > first_row + 1;
}

}  // namespace kp::host::csv
