#include "io/npy.hpp"

#include <fmt/format.h>

#include <charconv>
#include <limits>
#include <utility>

#include "base/text.hpp"
#include "io/array_reader.hpp"
#include "io/formats.hpp"

namespace kp::host {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t longest_header = std::size_t{16} << 20U;

// The header is a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }
class HeaderParser {
public:
  HeaderParser(std::string_view text, Location file, std::optional<DType> wanted)
      : rest_(text), file_(std::move(file)), wanted_(wanted) {}

  ArrayLayout parse() {
    std::optional<StoredType> element;
    std::optional<Shape> shape;
    std::optional<bool> column_major;
    expect("{");
    list_until("}", [&] {
      const std::string_view key = string();
      expect(":");
      if (key == "descr" && !element) {
        element = descr();
      } else if (key == "shape" && !shape) {
        shape = tuple();
      } else if (key == "fortran_order" && !column_major) {
        column_major = accept("True");
        if (!*column_major) expect("False");
      } else {
        reject(file_, "the .npy header has an unknown or repeated key " + in_quotes(key));
      }
    });
    if (!trimmed(rest_).empty()) damaged("its end");
    if (!element || !shape || !column_major) {
      reject(file_, "the .npy header lacks one of descr, fortran_order and shape");
    }
    return {*element, *shape, *column_major};
  }

private:
  [[noreturn]] void damaged(std::string_view expected) const {
    reject(file_, fmt::format("the .npy header is damaged: expected {} at {}", expected,
                              in_quotes(trimmed(rest_))));
  }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) damaged(in_quotes(token));
  }

  void list_until(std::string_view closer, const std::function<void()>& item) {
    while (!accept(closer)) {
      item();
      if (!accept(",")) return expect(closer);
    }
  }

  std::string_view string() {
    accept("u");  // Python 2
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const std::size_t end = rest_.find(quote);
    if (quote == '\0' || end == std::string_view::npos) damaged("a string");
    return std::exchange(rest_, rest_.substr(end + 1)).substr(0, end);
  }

  Shape tuple() {
    Shape shape;
    expect("(");
    list_until(")", [&] {
      const auto [end, error] =
          std::from_chars(rest_.data(), rest_.data() + rest_.size(), shape.emplace_back());
      if (error != std::errc{}) damaged("a size");
      rest_.remove_prefix(end - rest_.data());
      accept("L");  // Python 2
    });
    return shape;
  }

  StoredType descr() {
    if (accept("[")) {
      reject(file_, "the array has named fields",
             "save one field, or numpy.lib.recfunctions.structured_to_unstructured(array)");
    }
    const std::string_view text = string();
    const std::string_view code = text.substr(text.find_first_of("<>|=") == 0 ? 1 : 0);
    if (code.size() == 2 && code[0] != 'B') {
      const StoredType type{static_cast<StoredType::Kind>(code[0]),
                            static_cast<std::size_t>(code[1] - '0'), text[0] == '>'};
      if (is_supported(type)) return type;
    }
    // NumPy has no bfloat16, and saves that of JAX and ml_dtypes as two bytes of unknown meaning.
    if (code == "V2") {
      if (wanted_ == DType::bfloat16) return {StoredType::Kind::bfloat, 2, text[0] == '>'};
      reject(file_,
             "the array's dtype " + in_quotes(text) + " says only that an element has two bytes",
             "if it was saved from bfloat16, add `dtype: bfloat16`");
    }
    if (code.starts_with('O')) {
      reject(file_, "the array holds pickled Python objects, which are never loaded",
             "save a numeric array: numpy.save(path, array.astype('float64'))");
    }
    reject(file_,
           fmt::format("the array's dtype {} is {}not supported", in_quotes(text),
                       code.starts_with('c') ? "complex, which is " : ""),
           "save bool, integers, or floats of 16, 32 or 64 bits");
  }

  std::string_view rest_;
  Location file_;
  std::optional<DType> wanted_;
};

constexpr std::size_t npy_piece_bytes = std::size_t{4} << 20U;

DType written_dtype(DType dtype) { return dtype == DType::bfloat16 ? DType::float32 : dtype; }

std::unique_ptr<TensorReader> open_npy(std::unique_ptr<InputFile> file,
                                       const ReadOptions& options) {
  return read_npy(std::move(file), options.dtype);
}

void write_npy(Sink& sink, std::span<const NamedTensor> tensors) {
  NpyBytes bytes(tensors[0].tensor);
  for (std::string_view piece; !(piece = bytes.next(npy_piece_bytes)).empty();) sink.write(piece);
}

// The header counts each frame only once its data is there.
Appender grow_npy(Sink& sink) {
  return [&sink, frames = Int64{0}](const NamedTensor& frame) mutable {
    const std::string header = npy_header_of_frames(frame.tensor, frames + 1);
    if (frames == 0) sink.write(header);
    NpyBytes bytes(frame.tensor);
    bytes.next(npy_piece_bytes);  // its own header
    for (std::string_view piece; !(piece = bytes.next(npy_piece_bytes)).empty();) sink.write(piece);
    sink.overwrite(0, header);
    ++frames;
  };
}

}  // namespace

std::unique_ptr<TensorReader> read_npy(std::unique_ptr<Source> source, std::optional<DType> dtype) {
  const Location file = source->location();
  if (!magic.starts_with(source->read_text(std::min(magic.size(), source->remaining())))) {
    reject(file, "this is not a NumPy array: it does not start with \\x93NUMPY",
           "write it with numpy.save; tofile and pickle write other formats");
  }
  const std::size_t major = source->read_little_endian(1);
  const std::size_t minor = source->read_little_endian(1);
  if (major < 1 || major > 3) {
    reject(file, fmt::format(".npy version {}.{} is not supported; 1 to 3 are", major, minor));
  }
  const std::size_t length = source->read_little_endian(major == 1 ? 2 : 4);
  if (length > longest_header) {
    reject(file, fmt::format("the .npy header claims {} bytes, and the limit is {}", length,
                             format_bytes(longest_header)));
  }
  const ArrayLayout layout = HeaderParser(source->read_text(length), file, dtype).parse();
  const std::size_t needed = stored_bytes(layout, file);
  if (needed != source->remaining()) {
    const bool cut_short = needed > source->remaining();
    reject(file,
           fmt::format("the file is {}: shape {} takes {} bytes, and {} follow the header",
                       cut_short ? "cut short" : "too long", kp::to_string(layout.shape), needed,
                       source->remaining()),
           cut_short ? "copy or save it again" : "a .npy file holds one array; .npz holds several");
  }
  return read_array(std::move(source), layout, dtype);
}

std::string npy_header(const TensorType& type, std::size_t least_size) {
  const StoredType element = stored_as(written_dtype(type.dtype));
  std::string extents = kp::to_string(type.shape).substr(1);
  extents.pop_back();
  std::string text = fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 static_cast<char>(element.kind), element.bytes, extents,
                                 type.rank() == 1 ? "," : "");
  constexpr Int64 preamble = magic.size() + 4;
  const Int64 length =
      std::max<Int64>(round_up(preamble + std::ssize(text) + 1, 64), least_size) - preamble;
  text.resize(length - 1, ' ');
  const std::string version_and_length{1, 0, static_cast<char>(length % 256),
                                       static_cast<char>(length / 256)};
  return std::string(magic) + version_and_length + text + '\n';
}

std::size_t npy_data_bytes(const TensorType& type) {
  return type.size() * size_of(written_dtype(type.dtype));
}

std::string npy_header_of_frames(TensorType frame, Int64 count) {
  frame.shape.insert(frame.shape.begin(), std::numeric_limits<Int64>::max());
  const std::size_t room = npy_header(frame).size();
  frame.shape[0] = count;
  return npy_header(frame, room);
}

void write_npy_elements(Sink& sink, std::size_t header_bytes, Int64 first, const Tensor& tensor) {
  std::size_t offset = header_bytes + first * size_of(written_dtype(tensor.dtype));
  NpyBytes bytes(tensor);
  bytes.next(npy_piece_bytes);  // its own header
  for (std::string_view piece; !(piece = bytes.next(npy_piece_bytes)).empty();
       offset += piece.size())
    sink.overwrite(offset, piece);
}

NpyBytes::NpyBytes(const Tensor& tensor) : tensor_(tensor), header_(npy_header(tensor)) {}

std::size_t NpyBytes::size() const { return header_.size() + npy_data_bytes(tensor_); }

std::string_view NpyBytes::next(std::size_t limit) {
  const std::size_t end = position_ < header_.size() ? header_.size() : size();
  const std::size_t count = std::min(limit, end - position_);
  const std::size_t start = std::exchange(position_, position_ + count);
  if (start < header_.size()) return {header_.data() + start, count};

  const std::size_t offset = start - header_.size();
  if (tensor_.dtype != DType::bfloat16) return {tensor_.as<char>() + offset, count};
  const std::size_t skipped = offset % sizeof(float);
  const BFloat16* element = tensor_.as<BFloat16>() + offset / size_of(DType::float32);
  widened_.resize(ceil_div(skipped + count, sizeof(float)));
  for (float& value : widened_) value = cast<float>(*element++);
  return {reinterpret_cast<const char*>(widened_.data()) + skipped, count};
}

const Format npy_format{.description = "a NumPy array",
                        .signature = magic,
                        .open = open_npy,
                        .write = write_npy,
                        .grow = grow_npy};

}  // namespace kp::host
