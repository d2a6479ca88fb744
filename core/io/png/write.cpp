#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/text.hpp"
#include "io/png/codec.hpp"
#include "io/png/viridis.hpp"

namespace kp::host {
namespace png {
namespace {

// NaN gives 0.
double clipped(double value) { return value > 0 ? std::min(value, 1.0) : 0; }
png_byte to_byte(double value) { return static_cast<png_byte>(std::lround(clipped(value) * 255)); }

// Turns a tensor's rows into rows of pixels.
class Painter {
public:
  explicit Painter(const NamedTensor& named)
      : tensor_(named.tensor), gray_(named.image.colormap.value_or("viridis") != "viridis") {
    if (tensor_.rank() == 3) return;
    for (Int64 i = 0, size = tensor_.size(); i < size; ++i) {
      const double value = value_at(tensor_, i);
      has_nan_ = has_nan_ || std::isnan(value);
      if (!std::isfinite(value)) continue;
      low_ = std::min(low_, value);
      high_ = std::max(high_, value);
    }
    if (named.image.range) std::tie(low_, high_) = *named.image.range;
  }

  int colour_type() const {
    const bool has_alpha = tensor_.rank() == 3 ? tensor_.shape[2] == 4 : has_nan_;
    return (gray_ ? PNG_COLOR_TYPE_GRAY : PNG_COLOR_TYPE_RGB) |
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
    // Halved, so that the difference of two huge values cannot overflow.
    const double level = clipped((value / 2 - low_ / 2) / (high_ / 2 - low_ / 2));
    if (gray_) {
      pixels.push_back(to_byte(level));
    } else {
      const std::uint32_t colour = viridis[std::min(static_cast<int>(level * 256), 255)];
      for (const unsigned shift : {16U, 8U, 0U}) pixels.push_back((colour >> shift) & 0xffU);
    }
    if (has_nan_) pixels.push_back(std::isnan(value) ? 0 : 255);
  }

  Tensor tensor_;
  bool gray_;
  bool has_nan_ = false;
  double low_ = std::numeric_limits<double>::infinity();
  double high_ = -std::numeric_limits<double>::infinity();
};

void check(const NamedTensor& named) {
  const Shape& shape = named.tensor.shape;
  const auto& [colormap, range] = named.image;
  const bool is_colour = shape.size() == 3 && (shape[2] == 3 || shape[2] == 4);
  if ((shape.size() != 2 && !is_colour) || named.tensor.size() == 0 ||
      std::max(shape[0], shape[1]) > PNG_UINT_31_MAX) {
    reject(named.mention,
           fmt::format("{} has shape {}, which no image has", in_quotes(named.name),
                       kp::to_string(shape)),
           "a PNG holds H x W as a heat map, or H x W x 3 or 4 as colour");
  }
  if (is_colour && (colormap || range)) {
    reject(named.mention, in_quotes(named.name) + " is in colour, so it takes no colormap or range",
           "colours are clipped to [0, 1]; a map step can scale them");
  }
  if (colormap && colormap != "viridis" && colormap != "gray" && colormap != "grey") {
    reject(named.mention, "unknown colormap " + in_quotes(*colormap),
           suggestion(*colormap, {"viridis", "gray"}));
  }
  if (range && (!std::isfinite(range->first) || !std::isfinite(range->second) ||
                range->first >= range->second)) {
    reject(named.mention, "range must be two finite numbers, the lower first");
  }
}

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
                        .check = png::check,
                        .write = png::write};

}  // namespace kp::host
