// Tables of numbers: .csv, .tsv and .txt.
#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "io/csv/read.hpp"

namespace kp::host {
namespace csv {
namespace {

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

Appender grow(Sink& sink) {
  return [&sink](NamedTensor row) {
    row.tensor.shape = {1, row.tensor.size()};
    write(sink, {&row, 1});
  };
}

}  // namespace
}  // namespace csv

const Format csv_format{.description = "a table of text",
                        .open = csv::open,
                        .check = csv::check,
                        .write = csv::write,
                        .grow = csv::grow};

}  // namespace kp::host
