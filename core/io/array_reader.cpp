#include "io/array_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/threads.hpp"

namespace kp::host {
namespace {

constexpr Int64 block_elements = Int64{1} << 20U;

// The index of the element that a file holds at `position`.
Shape index_at(Int64 position, const ArrayLayout& layout) {
  const std::size_t rank = layout.shape.size();
  Shape index(rank);
  for (std::size_t step = 0; step < rank; ++step) {
    const std::size_t axis = layout.column_major ? step : rank - 1 - step;
    index[axis] = position % layout.shape[axis];
    position /= layout.shape[axis];
  }
  return index;
}

// Hands out the elements in the file's order.
class PackedReader final : public TensorReader {
public:
  PackedReader(std::unique_ptr<Source> source, const ArrayLayout& layout, DType dtype)
      : source_(std::move(source)), layout_(layout), type_{dtype, layout.shape} {}

  const TensorType& type() const override { return type_; }

  void read(std::span<std::byte> piece) override {
    if (layout_.element == stored_as(type_.dtype)) return source_->read(piece);
    const std::size_t size = size_of(type_.dtype);
    while (piece.size() >= size) {
      const std::size_t count = std::min<std::size_t>(piece.size() / size, block_elements);
      block_.resize(count * layout_.element.bytes);
      source_->read(block_);
      if (const auto inexact = convert(block_, layout_.element, piece.data(), type_.dtype)) {
        reject(source_->location(),
               fmt::format("element {} is {}, which {} cannot hold",
                           kp::to_string(index_at(position_ + inexact->index, layout_)),
                           inexact->value, to_string(type_.dtype)),
               "read it with dtype: float64; a map step can round it");
      }
      position_ += count;
      piece = piece.subspan(count * size);
    }
  }

  void skip(Int64 count) override {
    auto* const file = dynamic_cast<InputFile*>(source_.get());
    if (file == nullptr) return TensorReader::skip(count);
    file->skip(count * layout_.element.bytes);
    position_ += count;
  }

private:
  std::unique_ptr<Source> source_;
  ArrayLayout layout_;
  TensorType type_;
  std::vector<std::byte> block_;
  Int64 position_ = 0;
};

// A column-major file is a sequence of columns along the first axis. Taking many at a time makes
// the writes to each row neighbours.
class ColumnMajorReader final : public ReorderingReader {
public:
  explicit ColumnMajorReader(std::unique_ptr<TensorReader> packed)
      : ReorderingReader(packed->type()), packed_(std::move(packed)) {}

private:
  // Where a column's element lies within a row.
  Int64 place_in_row(Int64 column) const {
    Int64 place = 0;
    for (const Int64 extent : std::span(type().shape).subspan(1)) {
      place = place * extent + column % extent;
      column /= extent;
    }
    return place;
  }

  template <class Word>
  void transpose(Word* elements) {
    const Int64 rows = type().shape[0];
    const Int64 columns = type().size() / rows;
    const Int64 block_columns = std::max<Int64>(block_elements / rows, 1);
    std::vector<Word> block;
    std::vector<Int64> places;
    for (Int64 column = 0; column < columns;) {
      places.resize(std::min(block_columns, columns - column));
      for (Int64& place : places) place = place_in_row(column++);
      for (Int64 top = 0; top < rows; top += block_elements) {
        const Int64 height = std::min(block_elements, rows - top);
        block.resize(height * places.size());
        packed_->read(std::as_writable_bytes(std::span(block)));
        const std::size_t grain = block_elements / 4 / places.size() + 1;
        parallel_for(height, grain, [&](Int64 begin, Int64 end) {
          for (Int64 row = begin; row < end; ++row) {
            for (std::size_t i = 0; i < places.size(); ++i) {
              elements[(top + row) * columns + places[i]] = block[i * height + row];
            }
          }
        });
      }
    }
  }

  void read_whole(std::byte* elements) override {
    switch (size_of(type().dtype)) {
      case 2: return transpose(reinterpret_cast<std::uint16_t*>(elements));
      case 4: return transpose(reinterpret_cast<std::uint32_t*>(elements));
      default: return transpose(reinterpret_cast<std::uint64_t*>(elements));
    }
  }

  std::unique_ptr<TensorReader> packed_;
};

}  // namespace

void ReorderingReader::read(std::span<std::byte> piece) {
  if (piece.empty()) return;
  if (piece.size() == type_.bytes()) return read_whole(piece.data());
  if (!whole_) {
    whole_ = allocate_host(type_.bytes());
    read_whole(whole_.get());
  }
  std::memcpy(piece.data(), whole_.get() + handed_out_, piece.size());
  handed_out_ += piece.size();
  if (handed_out_ == type_.bytes()) whole_.reset();
}

std::size_t stored_bytes(const ArrayLayout& layout, const Location& file) {
  constexpr std::size_t highest_rank = 8;
  if (layout.shape.size() > highest_rank) {
    reject(file, fmt::format("the array has {} axes, and the limit is {}", layout.shape.size(),
                             highest_rank));
  }
  if (!is_addressable(layout.shape)) {
    reject(file,
           fmt::format("the header gives the impossible shape {}", kp::to_string(layout.shape)));
  }
  return element_count(layout.shape) * layout.element.bytes;
}

std::unique_ptr<TensorReader> read_array(std::unique_ptr<Source> source, const ArrayLayout& layout,
                                         std::optional<DType> dtype) {
  auto packed = std::make_unique<PackedReader>(std::move(source), layout,
                                               dtype.value_or(widened(layout.element)));
  if (!layout.column_major || layout.shape.size() < 2) return packed;
  return std::make_unique<ColumnMajorReader>(std::move(packed));
}

}  // namespace kp::host
