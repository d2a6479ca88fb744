// Tables of numbers: .csv, .tsv and .txt.
#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "io/csv/dialect.hpp"
#include "io/formats.hpp"

namespace kp::host {
namespace csv {
namespace {

// Reads the file twice, to find its shape and mistakes and then its values, and so holds no copy.
class TableReader final : public TensorReader {
public:
  TableReader(std::unique_ptr<InputFile> file, const ReadOptions& options)
      : lines_(std::move(file)), dialect_(detect_dialect(lines_)) {
    type_.dtype = options.dtype.value_or(DType::float64);
    survey();
    for (const std::string& note : dialect_.notes) {
      options.note(printable(to_string(lines_.file()) + ": " + note));
    }
    lines_.rewind();
    column_ = end_column_;
  }

  const TensorType& type() const override { return type_; }

  void read(std::span<std::byte> piece) override {
    for (std::size_t at = 0; at < piece.size(); at += size_of(type_.dtype)) {
      if (column_ == end_column_) {
        if (!next_row() || cells_.size() < end_column_) {
          reject(lines_.file(), "the file changed while it was being read");
        }
        column_ = first_column_;
      }
      parse(cells_[column_++], &piece[at]);
    }
  }

private:
  bool next_row() {
    while (lines_.next(line_)) {
      if (line_.number < dialect_.first_line) continue;
      split_cells(line_.text, dialect_.delimiter, cells_);
      if (!is_empty_row(cells_)) return true;
      ++empty_rows_;
    }
    return false;
  }

  Parsed parse(std::string_view cell, std::byte* element) const {
    const Parsed parsed = parse_cell(cell, dialect_.decimal, type_.dtype, element);
    if (parsed == Parsed::number || parsed == Parsed::missing) return parsed;
    const Location location = lines_.locate(line_, cell);
    const std::string shown =
        cell.empty() ? "an empty cell" : in_quotes(decode_text(std::string(cell)));
    if (parsed == Parsed::inexact) {
      reject(location, fmt::format("{} cannot hold {}", to_string(type_.dtype), shown),
             "read it with dtype: float64; a map step can round it");
    }
    if (is_number(cell, Decimal::point) || is_number(cell, Decimal::comma)) {
      reject(location, fmt::format("cannot tell whether {} has decimals or thousands", shown),
             "save the file with one decimal mark throughout, and no thousands separators");
    }
    reject(location, shown + " is not a number",
           line_.number == dialect_.first_line && dialect_.named_columns == 0
               ? "a table holds only numbers; if this line is a header, start it with #"
               : "below its header, a table holds only numbers");
  }

  // Columns at either edge that are empty from top to bottom are margins, not data.
  void survey() {
    lines_.rewind();
    Int64 rows = 0;
    Int64 numbers = 0;
    std::size_t width = 0;
    first_column_ = dialect_.named_columns > 0 ? dialect_.index_columns : SIZE_MAX;
    end_column_ = dialect_.named_columns;
    for (; next_row(); ++rows) {
      if (rows == 0) width = cells_.size();
      if (cells_.size() != width) {
        const std::string_view end = line_.text.substr(line_.text.size());
        reject(lines_.locate(line_, cells_.size() > width ? cells_[width] : end),
               fmt::format("this row has {} cell{}, but the row on line {} has {}", cells_.size(),
                           cells_.size() == 1 ? "" : "s", dialect_.first_line, width),
               "every row needs the same number of cells");
      }
      for (std::size_t column = dialect_.index_columns; column < width; ++column) {
        if (cells_[column].empty()) continue;
        alignas(double) std::byte element[sizeof(double)];
        if (parse(cells_[column], element) == Parsed::number) ++numbers;
        first_column_ = std::min(first_column_, column);
        end_column_ = std::max(end_column_, column + 1);
      }
    }
    if (first_column_ >= end_column_) reject(lines_.file(), "the file holds no numbers");

    const auto columns = static_cast<Int64>(end_column_ - first_column_);
    type_.shape = columns == 1 ? Shape{rows} : Shape{rows, columns};
    if (const std::size_t empty = width - dialect_.index_columns - columns; empty > 0) {
      dialect_.notes.push_back(fmt::format("empty columns dropped: {}", empty));
    }
    if (empty_rows_ > 0)
      dialect_.notes.push_back(fmt::format("empty rows dropped: {}", empty_rows_));
    if (numbers < type_.size() && is_float(type_.dtype)) {
      dialect_.notes.push_back(
          fmt::format("missing values read as NaN: {}", type_.size() - numbers));
    }
  }

  Lines lines_;
  Dialect dialect_;
  TensorType type_;
  std::size_t first_column_ = 0;
  std::size_t end_column_ = 0;
  Int64 empty_rows_ = 0;

  Line line_;
  Cells cells_;
  std::size_t column_ = 0;
};

std::unique_ptr<TensorReader> open(std::unique_ptr<InputFile> file, const ReadOptions& options) {
  return std::make_unique<TableReader>(std::move(file), options);
}

void check(const NamedTensor& named) {
  if (named.tensor.rank() <= 2) return;
  reject(named.mention,
         fmt::format("{} has shape {}, and a table has at most two axes", in_quotes(named.name),
                     kp::to_string(named.tensor.shape)),
         "write it to a .npy file, or reshape it first");
}

// The shortest text that reads back as the same value, in this dtype or as float64.
void append_element(fmt::memory_buffer& text, const Tensor& tensor, Int64 index) {
  if (!is_float(tensor.dtype)) {
    text.append(format_element(tensor, index));
    return;
  }
  const std::size_t start = text.size();
  fmt::format_to(fmt::appender(text), FMT_COMPILE("{}"), value_at(tensor, index));
  // 3.0, as Python writes it, keeps the column a float for whoever reads it next.
  const auto is_integral = [](char c) { return c == '-' || (c >= '0' && c <= '9'); };
  if (std::all_of(text.begin() + start, text.end(), is_integral))
    text.append(std::string_view(".0"));
}

void write(Sink& sink, std::span<const NamedTensor> tensors) {
  constexpr std::size_t piece_bytes = std::size_t{1} << 18U;
  const Tensor& tensor = tensors[0].tensor;
  const std::string name = lowercase(sink.path().string());
  const char delimiter = name.ends_with(".tsv") ? '\t' : name.ends_with(".txt") ? ' ' : ',';
  const Int64 columns = tensor.rank() == 2 ? tensor.shape[1] : 1;
  fmt::memory_buffer text;
  for (Int64 i = 0, size = tensor.size(); i < size; ++i) {
    append_element(text, tensor, i);
    text.push_back((i + 1) % columns == 0 ? '\n' : delimiter);
    if (text.size() < piece_bytes && i + 1 < size) continue;
    sink.write({text.data(), text.size()});
    text.clear();
  }
}

}  // namespace
}  // namespace csv

const Format csv_format{
    .description = "a table of text", .open = csv::open, .check = csv::check, .write = csv::write};

}  // namespace kp::host
