#include "io/csv/read.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "io/csv/comments.hpp"
#include "io/csv/rows.hpp"

namespace kp::host::csv {
namespace {

// Reads the file twice, to find its shape and mistakes and then its values, and so holds no copy.
class TableReader final : public TensorReader {
public:
  TableReader(std::unique_ptr<InputFile> file, const ReadOptions& options)
      : rows_(std::move(file), options.table), dialect_(rows_.dialect()) {
    type_.dtype = options.dtype.value_or(DType::float64);
    for (const std::string& note : survey(options.table)) {
      options.note(printable(to_string(rows_.file()) + ": " + note));
    }
    rows_.rewind();
    next_ = end_;
  }

  const TensorType& type() const override { return type_; }

  void read(std::span<std::byte> piece) override {
    for (std::size_t at = 0; at < piece.size(); at += size_of(type_.dtype)) {
      if (next_ == end_) {
        if (!rows_.next()) reject(rows_.file(), "the file changed while it was being read");
        next_ = begin_;
      }
      parse(cell_at(next_++), &piece[at]);
    }
  }

private:
  // `place` counts among the picked columns, if there are any.
  std::string_view cell_at(std::size_t place) const {
    return rows_.cells()[dialect_.picked.empty() ? place : dialect_.picked[place]];
  }

  std::string advice_on(std::string_view cell) const {
    if (is_error_value(cell) || is_overflow(cell)) {
      return "a spreadsheet shows this in place of a number; mend the cell, or leave its column "
             "out with `columns:`";
    }
    std::string advice = "pick the columns that hold numbers with `columns:`";
    if (cell.starts_with('#')) advice += "; in a comment, put a space after the #";
    if (rows_.line_number() > dialect_.first_line) return advice;
    return advice + (dialect_.header_line == 0
                         ? "; if this line is a header, add `header: true`, or pass over it with "
                           "`skip_rows:`"
                         : "; if the numbers start further down, add `skip_rows:`");
  }

  Parsed parse(std::string_view cell, std::byte* element) const {
    const Parsed parsed = parse_cell(cell, dialect_.decimal, type_.dtype, element);
    if (parsed == Parsed::number || parsed == Parsed::missing) return parsed;
    const Location location = rows_.locate(cell);
    const std::string shown =
        cell.empty() ? "an empty cell" : in_quotes(decode_text(std::string(cell)));
    if (parsed == Parsed::inexact) {
      reject(location, fmt::format("{} cannot hold {}", to_string(type_.dtype), shown),
             "read it with dtype: float64; a map step can round it");
    }
    if (reads_as_number(cell)) {
      reject(location, fmt::format("cannot tell whether {} has decimals or thousands", shown),
             "save the file with one decimal mark throughout, and no thousands separators");
    }
    reject(location, shown + " is not a number", advice_on(cell));
  }

  // Columns at either edge that are empty from top to bottom are margins, not data, unless they
  // have a name or were picked.
  std::vector<std::string> survey(const TableOptions& options) {
    const bool picks = !dialect_.picked.empty();
    const std::size_t places = picks ? dialect_.picked.size() : dialect_.width;
    end_ = picks ? places : dialect_.named_columns;
    begin_ = end_ > 0 ? dialect_.index_columns : SIZE_MAX;
    Int64 rows = 0;
    Int64 numbers = 0;
    for (; rows_.next(); ++rows) {
      for (std::size_t place = dialect_.index_columns; place < places; ++place) {
        if (cell_at(place).empty() && (is_float(type_.dtype) || !picks)) continue;
        alignas(double) std::byte element[sizeof(double)];
        if (parse(cell_at(place), element) == Parsed::number) ++numbers;
        begin_ = std::min(begin_, place);
        end_ = std::max(end_, place + 1);
      }
    }
    std::vector<std::string> notes = rows_.conclude();
    if (begin_ >= end_ || rows == 0) reject(rows_.file(), "the file holds no numbers");

    const auto columns = static_cast<Int64>(end_ - begin_);
    const bool is_vector = picks ? options.is_one_column : columns == 1;
    type_.shape = is_vector ? Shape{rows} : Shape{rows, columns};
    if (const std::size_t empty = places - dialect_.index_columns - columns; empty > 0) {
      notes.push_back(fmt::format("empty columns dropped: {}", empty));
    }
    if (numbers < type_.size() && is_float(type_.dtype)) {
      notes.push_back(fmt::format("missing values read as NaN: {}", type_.size() - numbers));
    }
    return notes;
  }

  Rows rows_;
  const Dialect& dialect_;
  TensorType type_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::size_t next_ = 0;
};

}  // namespace

std::unique_ptr<TensorReader> open(std::unique_ptr<InputFile> file, const ReadOptions& options) {
  return std::make_unique<TableReader>(std::move(file), options);
}

}  // namespace kp::host::csv
