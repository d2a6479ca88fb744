// Reads the packed elements of a binary file, whatever header came before them.
#pragma once

#include "io/elements.hpp"
#include "io/source.hpp"
#include "io/tensor_file.hpp"

namespace kp::host {

/// For elements that a file holds in another order than ours. They are put straight in place if
/// the caller wants them all at once, and otherwise in the only host copy.
class ReorderingReader : public TensorReader {
public:
  explicit ReorderingReader(TensorType type) : type_(std::move(type)) {}
  const TensorType& type() const final { return type_; }
  void read(std::span<std::byte> piece) final;

private:
  virtual void read_whole(std::byte* elements) = 0;

  TensorType type_;
  Memory whole_;
  std::size_t handed_out_ = 0;
};

struct ArrayLayout {
  StoredType element{};
  Shape shape{};
  bool column_major = false;
};

/// The size of the packed elements. Rejects a shape that no tensor can have.
std::size_t stored_bytes(const ArrayLayout& layout, const Location& file);

/// The elements are the next bytes of `source`.
std::unique_ptr<TensorReader> read_array(std::unique_ptr<Source> source, const ArrayLayout& layout,
                                         std::optional<DType> dtype);

}  // namespace kp::host
