// NumPy's .npy format, which is also that of the members of a .npz archive.
#pragma once

#include "io/sink.hpp"
#include "io/source.hpp"
#include "io/tensor_file.hpp"

namespace kp::host {

std::unique_ptr<TensorReader> read_npy(std::unique_ptr<Source> source, std::optional<DType> dtype);

std::string npy_header(const TensorType& type, std::size_t least_size = 0);
std::size_t npy_data_bytes(const TensorType& type);
/// Its size is the same for any count.
std::string npy_header_of_frames(TensorType frame, Int64 count);
/// Writes the tensor over the file's elements from number `first` on.
void write_npy_elements(Sink& sink, std::size_t header_bytes, Int64 first, const Tensor& tensor);

/// The bytes of a tensor's .npy file, a piece at a time.
class NpyBytes {
public:
  explicit NpyBytes(const Tensor& tensor);
  std::size_t size() const;

  /// At most `limit` bytes, valid until the next call; none at the end.
  std::string_view next(std::size_t limit);

private:
  Tensor tensor_;
  std::string header_;
  std::size_t position_ = 0;
  std::vector<float> widened_;
};

}  // namespace kp::host
