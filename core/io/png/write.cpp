#include <cmath>

#include "io/picture.hpp"
#include "io/png/codec.hpp"

namespace kp::host {
namespace png {
namespace {

// Turns a tensor's rows into rows of pixels.
class Painter {
public:
  explicit Painter(const NamedTensor& named) : tensor_(named.tensor), heat_(named) {}

  int colour_type() const {
    const bool has_alpha = tensor_.rank() == 3 ? tensor_.shape[2] == 4 : heat_.has_nan();
    return (heat_.is_gray() ? PNG_COLOR_TYPE_GRAY : PNG_COLOR_TYPE_RGB) |
           (has_alpha ? PNG_COLOR_MASK_ALPHA : 0);
  }

  void paint(Int64 row, std::vector<png_byte>& pixels) const {
    const Int64 length = tensor_.size() / tensor_.shape[0];
    pixels.clear();
    for (Int64 i = row * length; i < (row + 1) * length; ++i) {
      if (tensor_.rank() == 3) {
        pixels.push_back(to_byte(value_at(tensor_, i)));
      } else {
        append_heat(value_at(tensor_, i), pixels);
      }
    }
  }

private:
  void append_heat(double value, std::vector<png_byte>& pixels) const {
    const std::uint8_t level = heat_.level(value);
    if (heat_.is_gray()) {
      pixels.push_back(level);
    } else {
      for (const unsigned shift : {16U, 8U, 0U})
        pixels.push_back(heat_.colour(level) >> shift & 0xffU);
    }
    if (heat_.has_nan()) pixels.push_back(std::isnan(value) ? 0 : 255);
  }

  Tensor tensor_;
  HeatMap heat_;
};

struct Encoder {
  png_structp png = nullptr;
  png_infop info = nullptr;

  ~Encoder() { png_destroy_write_struct(&png, &info); }
};

void on_write(png_structp png, png_bytep bytes, std::size_t count) {
  ErrorBridge::call_back(png, [&](ErrorBridge&) {
    static_cast<Sink*>(png_get_io_ptr(png))->write({reinterpret_cast<const char*>(bytes), count});
  });
}

void write(Sink& sink, std::span<const NamedTensor> tensors) {
  const Shape& shape = tensors[0].tensor.shape;
  const Painter painter(tensors[0]);
  ErrorBridge errors([&](const char* message) { cannot_write(sink.path(), message); });
  Encoder encoder;
  encoder.png =
      png_create_write_struct(PNG_LIBPNG_VER_STRING, &errors, ErrorBridge::on_error, nullptr);
  encoder.info = png_create_info_struct(encoder.png);
  if (encoder.info == nullptr) throw std::bad_alloc();

  std::vector<png_byte> pixels;
  errors.run(encoder.png, [&] {
    png_set_write_fn(encoder.png, &sink, on_write, [](png_structp) {});
    png_set_user_limits(encoder.png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_IHDR(encoder.png, encoder.info, shape[1], shape[0], 8, painter.colour_type(),
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(encoder.png, encoder.info);
    for (Int64 row = 0; row < shape[0]; ++row) {
      painter.paint(row, pixels);
      png_write_row(encoder.png, pixels.data());
    }
    png_write_end(encoder.png, nullptr);
  });
}

}  // namespace
}  // namespace png

const Format png_format{.description = "a PNG image",
                        .signature = "\x89PNG\r\n\x1a\n",
                        .open = png::open,
                        .check = check_picture,
                        .write = png::write};

}  // namespace kp::host
