#include <fmt/format.h>

#include <cstring>

#include "io/array_reader.hpp"
#include "io/png/codec.hpp"

namespace kp::host::png {
namespace {

// Walks the chunks, so that a file cut short is refused before anything runs.
std::size_t compressed_bytes(InputFile& file) {
  constexpr std::size_t checksum_bytes = 4;
  if (file.read_text(std::min(file.size(), png_format.signature.size())) != png_format.signature) {
    reject(file.location(), "this is not a PNG image");
  }
  std::size_t total = 0;
  for (std::string type; type != "IEND";) {
    const std::string head = file.read_text(8);
    const std::size_t length = png_get_uint_32(reinterpret_cast<png_const_bytep>(head.data()));
    type = head.substr(4);
    file.skip(length + checksum_bytes);
    if (type == "IDAT") total += length;
  }
  file.seek(0);
  return total;
}

struct Decoder {
  png_structp png = nullptr;
  png_infop info = nullptr;

  ~Decoder() { png_destroy_read_struct(&png, &info, nullptr); }
};

// An image's samples as float64 in [0, 1], decoded a row at a time.
class Samples final : public Source {
public:
  explicit Samples(std::unique_ptr<InputFile> file)
      : Source(to_string(file->location())), file_(std::move(file)), errors_([this](auto message) {
          reject(location(), std::string("the image is damaged: ") + message);
        }) {
    const std::size_t compressed = compressed_bytes(*file_);
    decoder_.png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, &errors_, ErrorBridge::on_error, on_warning);
    decoder_.info = png_create_info_struct(decoder_.png);
    if (decoder_.info == nullptr) throw std::bad_alloc();
    png_structp png = decoder_.png;
    png_infop info = decoder_.info;

    errors_.run(png, [&] {
      png_set_read_fn(png, static_cast<Source*>(file_.get()), on_read);
      png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
      png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);  // text, profiles
      png_read_info(png, info);
    });
    shape_ = {png_get_image_height(png, info), png_get_image_width(png, info)};
    if (png_get_rowbytes(png, info) > compressed * best_deflate_ratio / shape_[0]) {
      reject(location(), fmt::format("the image claims {} x {} pixels, more than {} bytes can hold",
                                     shape_[0], shape_[1], compressed));
    }
    // A palette's transparency becomes alpha. Other images can only mark one colour as transparent.
    has_colour_key_ = png_get_color_type(png, info) != PNG_COLOR_TYPE_PALETTE &&
                      png_get_valid(png, info, PNG_INFO_tRNS) != 0;
    errors_.run(png, [&] {
      if (png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE) png_set_palette_to_rgb(png);
      if (png_get_bit_depth(png, info) < 8) png_set_expand_gray_1_2_4_to_8(png);
      passes_ = png_set_interlace_handling(png);
      png_read_update_info(png, info);
    });
    if (png_get_channels(png, info) > 1) shape_.push_back(png_get_channels(png, info));
    sample_bytes_ = png_get_bit_depth(png, info) / 8;
    samples_left_ = element_count(shape_);
  }

  const Shape& shape() const { return shape_; }
  bool has_colour_key() const { return has_colour_key_; }
  std::size_t remaining() const override { return samples_left_ * sizeof(double); }

private:
  static void on_read(png_structp png, png_bytep bytes, std::size_t count) {
    ErrorBridge::call_back(png, [&](ErrorBridge&) {
      static_cast<Source*>(png_get_io_ptr(png))->read({reinterpret_cast<std::byte*>(bytes), count});
    });
  }

  static void on_warning(png_structp png, const char* message) {
    if (std::strstr(message, "Too much image data") != nullptr) png_error(png, message);
  }

  // No row of an interlaced image is whole until the last pass, so that is decoded all at once.
  void decode_more() {
    const std::size_t row_bytes = png_get_rowbytes(decoder_.png, decoder_.info);
    const std::size_t rows = passes_ > 1 ? shape_[0] : 1;
    decoded_.resize(rows * row_bytes);
    used_ = 0;
    errors_.run(decoder_.png, [&] {
      for (std::size_t i = 0; i < passes_ * rows; ++i) {
        png_read_row(decoder_.png, &decoded_[i % rows * row_bytes], nullptr);
      }
    });
  }

  void fetch(std::span<std::byte> bytes) override {
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(double), --samples_left_) {
      if (used_ == decoded_.size()) decode_more();
      const png_byte* sample = &decoded_[used_];
      const double value = sample_bytes_ == 1 ? *sample / 255.0 : png_get_uint_16(sample) / 65535.0;
      std::memcpy(&bytes[at], &value, sizeof value);
      used_ += sample_bytes_;
    }
    if (samples_left_ == 0) errors_.run(decoder_.png, [&] { png_read_end(decoder_.png, nullptr); });
  }

  std::unique_ptr<InputFile> file_;
  ErrorBridge errors_;
  Decoder decoder_;
  Shape shape_;
  bool has_colour_key_ = false;
  std::size_t passes_ = 1;
  std::size_t sample_bytes_ = 1;
  std::size_t samples_left_ = 0;
  std::vector<png_byte> decoded_;
  std::size_t used_ = 0;
};

}  // namespace

std::unique_ptr<TensorReader> open(std::unique_ptr<InputFile> file, const ReadOptions& options) {
  auto samples = std::make_unique<Samples>(std::move(file));
  if (samples->has_colour_key()) {
    options.note(to_string(samples->location()) +
                 ": dropped the colour key, so its transparent pixels are read as that colour; "
                 "save the image with an alpha channel to keep them apart");
  }
  const ArrayLayout layout{stored_as(DType::float64), samples->shape()};
  return read_array(std::move(samples), layout, options.dtype.value_or(DType::float32));
}

}  // namespace kp::host::png
