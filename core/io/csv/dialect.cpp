#include "io/csv/dialect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "io/csv/columns.hpp"
#include "io/csv/header.hpp"

namespace kp::host::csv {
namespace {

bool is_label(std::string_view cell) { return !is_missing(cell) && !reads_as_number(cell); }

class DialectJudge {
public:
  DialectJudge(Lines& lines, const TableOptions& options)
      : lines_(lines),
        options_(options),
        sample_(take_sample(lines)),
        header_(find_header(lines, sample_, options)),
        first_(sample_.rows[header_.first_row]),
        dialect_{.delimiter = sample_.delimiter,
                 .header_line = header_.lines.empty() ? 0 : header_.lines.back()->number,
                 .first_line = first_.number,
                 .width = first_.cells.size(),
                 .notes = header_.notes} {}

  Dialect judge() && {
    note_dropped_lines();
    if (!options_.columns.empty()) {
      dialect_.picked = pick_columns(column_names(), options_, dialect_.width, dialect_.notes);
    } else if (!header_.lines.empty()) {
      read_heading(*header_.lines.back());
    } else if (!options_.header && has_quoted_row_names()) {
      refuse_first_column();
    }
    const bool reads_first = dialect_.picked.empty() ? dialect_.index_columns == 0
                                                     : std::ranges::count(dialect_.picked, 0) > 0;
    dialect_.starts_with_label = !reads_first && is_label(first_.cells[0]);
    dialect_.decimal = detect_decimal();
    return std::move(dialect_);
  }

private:
  auto body() const {
    return std::ranges::subrange(sample_.rows.begin() + header_.first_row, sample_.rows.end());
  }

  void note_dropped_lines() {
    if (header_.lines.size() > 1) {
      dialect_.notes.push_back(fmt::format("dropped the text above line {}", dialect_.header_line));
    }
    if (header_.lines.empty() || !header_.is_judged) return;
    dialect_.notes.push_back(fmt::format("dropped the header on line {}, {}", dialect_.header_line,
                                         in_quotes(decode_text(header_.lines.back()->text))));
  }

  // Empty unless they line up with the columns.
  Cells column_names() const {
    Cells names = commented_names(first_, dialect_.delimiter);
    if (!header_.lines.empty() && !names_all(names, options_, dialect_.width)) {
      names = header_.lines.back()->cells;
    }
    const bool lines_up = names.size() == dialect_.width || names.size() + 1 == dialect_.width ||
                          (names.size() > dialect_.width && dialect_.delimiter != ' ');
    if (!lines_up) names.clear();
    if (names.size() + 1 != dialect_.width || has_row_names()) return names;
    // Which column lacks a name? A delimiter that closes each row leaves the last.
    if (first_.cells.back().empty()) names.emplace_back();
    return names.size() == dialect_.width || counts_rows() ? names : Cells{};
  }

  // R quotes its row names, which are numbers by default, and no other number.
  bool has_quoted_row_names() const {
    return dialect_.width > 1 && std::ranges::all_of(body(), [](const Row& row) {
             return trimmed(row.text).starts_with('"') && std::ranges::count(row.text, '"') == 2 &&
                    row.cells[0].find_first_not_of("0123456789") == std::string_view::npos;
           });
  }

  // For a header that is one name short.
  bool has_row_names() const {
    const bool quotes_first_number =
        trimmed(first_.text).starts_with('"') && !options_.columns.empty();
    return options_.header == true || has_quoted_row_names() || quotes_first_number ||
           std::ranges::all_of(
               body(), [](const Row& row) { return !row.cells.empty() && is_label(row.cells[0]); });
  }

  bool counts_rows() const {
    return rows_count_from(0, sample_, header_.first_row) ||
           rows_count_from(1, sample_, header_.first_row);
  }

  [[noreturn]] void refuse_first_column() const {
    reject(lines_.locate(first_.line(), first_.cells[0]),
           "cannot tell whether the first column holds row names or data",
           "list the columns of data with `columns:`, by position from 0");
  }

  void drop_index(std::size_t columns) {
    dialect_.index_columns = columns;
    if (columns > 0 && !first_.cells[0].empty()) {
      dialect_.notes.emplace_back("dropped the unnamed index column");
    }
  }

  void read_heading(const Row& heading) {
    const Cells& names = heading.cells;
    const Cells& first = first_.cells;
    const std::size_t width = dialect_.width;
    const bool by_blanks = dialect_.delimiter == ' ';
    if (names.size() + 1 == width && !first.back().empty()) {
      if (has_row_names()) {
        dialect_.named_columns = width;
        return drop_index(1);
      }
      if (by_blanks && names.size() > 1 && counts_rows()) refuse_first_column();
      if (names.size() == 1 && counts_rows()) {  // which is more often a title
        dialect_.notes.emplace_back(
            "read the first column as data; if it is row numbers, add `columns: 1`");
      }
    }
    if (by_blanks && names.size() != width) return;  // names may hold spaces

    const auto is_unnamed = [](std::string_view name) {
      return name.empty() || name.starts_with("Unnamed: ");
    };
    const std::size_t named =
        names.rend() - std::find_if_not(names.rbegin(), names.rend(), is_unnamed);
    const std::size_t filled = first.rend() - std::find_if(first.rbegin(), first.rend(),
                                                           [](auto c) { return !c.empty(); });
    const auto could_be_one_number = [](const Row& row) { return reads_as_number(row.text); };
    const bool is_title = names.size() == 1 && !std::ranges::all_of(body(), could_be_one_number);
    if (is_title) return;
    if (named > width || names.size() < filled) {
      reject(lines_.locate(first_.line(), first_.text),
             fmt::format("this row has {} cells, but the header on line {} has {}", width,
                         heading.number, names.size()),
             "pass over a title with `skip_rows:`; `header: true` takes one extra cell for a row "
             "name; with decimal commas, separate cells with ; or quote them");
    }
    dialect_.named_columns = named;
    drop_index(std::ranges::find_if_not(names, is_unnamed) - names.begin());
  }

  Decimal detect_decimal() const {
    const std::vector<std::size_t>& picked = dialect_.picked;
    bool has_comma = false;
    for (const Row& row : body()) {
      const std::size_t count = picked.empty() ? row.cells.size() : picked.size();
      for (std::size_t i = dialect_.index_columns; i < count; ++i) {
        const std::size_t column = picked.empty() ? i : picked[i];
        if (column >= row.cells.size()) continue;
        const Decimal shown = decimal_shown_by(row.cells[column]);
        if (shown != Decimal::unproven) return shown;
        has_comma = has_comma || row.cells[column].find(',') != std::string_view::npos;
      }
    }
    // Spreadsheets separate with semicolons just where the comma is taken.
    return has_comma && dialect_.delimiter == ';' ? Decimal::comma : Decimal::unproven;
  }

  const Lines& lines_;
  const TableOptions& options_;
  Sample sample_;
  Header header_;
  const Row& first_;
  Dialect dialect_;
};

}  // namespace

Dialect detect_dialect(Lines& lines, const TableOptions& options) {
  lines.skip_through(options.skip_rows);
  return DialectJudge(lines, options).judge();
}

}  // namespace kp::host::csv
