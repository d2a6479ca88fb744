// GIF, by giflib: one picture, or a movie that loops. It is only written.
#include <fmt/format.h>
#include <gif_lib.h>

#include <array>
#include <cmath>
#include <utility>

#include "base/text.hpp"
#include "io/formats.hpp"
#include "io/picture.hpp"

namespace kp::host {
namespace gif {
namespace {

constexpr int centiseconds_a_frame = 5;
constexpr std::string_view trailer = ";";
constexpr std::array<int, 3> shades{6, 7, 6};  // of red, green and blue: 252 colours

struct Frame {
  std::vector<GifPixelType> pixels{};
  std::array<GifColorType, 256> palette{};
  int transparent = NO_TRANSPARENT_COLOR;
};

// Where there is a NaN, the lowest level gives up its place in the palette to it.
Frame heat_frame(const NamedTensor& named) {
  const HeatMap heat(named);
  Frame frame{.pixels = std::vector<GifPixelType>(named.tensor.size())};
  for (std::size_t level = 0; level < frame.palette.size(); ++level) {
    const std::uint32_t colour = heat.colour(level);
    frame.palette[level] = {static_cast<GifByteType>(colour >> 16U),
                            static_cast<GifByteType>(colour >> 8U),
                            static_cast<GifByteType>(colour)};
  }
  if (heat.has_nan()) frame.transparent = 0;
  for (Int64 i = 0; i < std::ssize(frame.pixels); ++i) {
    const double value = value_at(named.tensor, i);
    frame.pixels[i] =
        std::isnan(value) ? 0 : std::max<int>(heat.level(value), frame.transparent + 1);
  }
  return frame;
}

// One palette for all frames, with ordered dithering, so that a movie does not flicker.
Frame colour_frame(const Tensor& tensor) {
  constexpr std::array bayer{0, 8, 2, 10, 12, 4, 14, 6, 3, 11, 1, 9, 15, 7, 13, 5};
  const Int64 width = tensor.shape[1];
  const Int64 channels = tensor.shape[2];
  Frame frame{.pixels = std::vector<GifPixelType>(tensor.size() / channels), .transparent = 255};
  const auto shade = [](int index, int count) { return to_byte(index % count / (count - 1.0)); };
  for (int i = 0; i < shades[0] * shades[1] * shades[2]; ++i) {
    frame.palette[i] = {shade(i / shades[2] / shades[1], shades[0]),
                        shade(i / shades[2], shades[1]), shade(i, shades[2])};
  }
  for (Int64 i = 0; i < std::ssize(frame.pixels); ++i) {
    const int threshold = 16 * bayer[i / width % 4 * 4 + i % width % 4] + 7;
    int index = 0;
    for (int c = 0; c < 3; ++c) {
      const int byte = to_byte(value_at(tensor, i * channels + c));
      index = index * shades[c] + (byte * (shades[c] - 1) + threshold) / 255;
    }
    const bool is_clear = channels == 4 && to_byte(value_at(tensor, i * channels + 3)) < 128;
    frame.pixels[i] = is_clear ? frame.transparent : index;
  }
  return frame;
}

/// giflib writes to a buffer, since no exception may cross it.
class Movie {
public:
  explicit Movie(Sink& sink) : sink_(sink), file_(EGifOpen(&bytes_, collect, nullptr), close) {
    if (!file_) throw std::bad_alloc();
    EGifSetGifVersion(file_.get(), true);
  }

  void add(const NamedTensor& named) {
    const int height = static_cast<int>(named.tensor.shape[0]);
    const int width = static_cast<int>(named.tensor.shape[1]);
    Frame frame = named.tensor.rank() == 2 ? heat_frame(named) : colour_frame(named.tensor);
    const ColorMapObject palette{256, 8, false, frame.palette.data()};
    if (file_->SWidth == 0) {
      require(EGifPutScreenDesc(file_.get(), width, height, 8, 0, &palette));
      put_endless_loop();
    }
    const GraphicsControlBlock timing{DISPOSE_BACKGROUND, false, centiseconds_a_frame,
                                      frame.transparent};
    std::array<GifByteType, 4> block{};
    EGifGCBToExtension(&timing, block.data());
    require(EGifPutExtension(file_.get(), GRAPHICS_EXT_FUNC_CODE, block.size(), block.data()));
    require(EGifPutImageDesc(file_.get(), 0, 0, width, height, false, nullptr));
    for (Int64 row = 0; row < height; ++row)
      require(EGifPutLine(file_.get(), &frame.pixels[row * width], width));
    sink_.write(std::exchange(bytes_, {}));
  }

private:
  static int collect(GifFileType* file, const GifByteType* bytes, int count) {
    try {
      static_cast<std::string*>(file->UserData)->append(bytes, bytes + count);
      return count;
    } catch (const std::bad_alloc&) {
      return 0;
    }
  }

  static void close(GifFileType* file) { EGifCloseFile(file, nullptr); }

  void require(int status) const {
    if (status != GIF_OK) cannot_write(sink_.path(), GifErrorString(file_->Error));
  }

  void put_endless_loop() {
    require(EGifPutExtensionLeader(file_.get(), APPLICATION_EXT_FUNC_CODE));
    require(EGifPutExtensionBlock(file_.get(), 11, "NETSCAPE2.0"));
    require(EGifPutExtensionBlock(file_.get(), 3, "\1\0"));
    require(EGifPutExtensionTrailer(file_.get()));
  }

  Sink& sink_;
  std::string bytes_;
  std::unique_ptr<GifFileType, void (*)(GifFileType*)> file_;
};

std::unique_ptr<TensorReader> open(std::unique_ptr<InputFile> file, const ReadOptions&) {
  reject(file->location(), "a GIF can be written, but not read", "convert it to PNG");
}

void check(const NamedTensor& named) {
  check_picture(named);
  if (std::max(named.tensor.shape[0], named.tensor.shape[1]) <= 0xffff) return;
  reject(named.mention, fmt::format("{} has shape {}, and a GIF has at most 65,535 pixels a side",
                                    in_quotes(named.name), kp::to_string(named.tensor.shape)));
}

void write(Sink& sink, std::span<const NamedTensor> tensors) {
  Movie(sink).add(tensors[0]);
  sink.write(trailer);
}

Appender grow(Sink& sink) {
  return [movie = std::make_shared<Movie>(sink)](const NamedTensor& frame) { movie->add(frame); };
}

}  // namespace
}  // namespace gif

const Format gif_format{.description = "a GIF image",
                        .signature = "GIF8",
                        .open = gif::open,
                        .check = gif::check,
                        .write = gif::write,
                        .grow = gif::grow,
                        .trailer = gif::trailer};

}  // namespace kp::host
