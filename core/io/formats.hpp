// The file formats, each in a source file of its name.
#pragma once

#include "io/sink.hpp"
#include "io/source.hpp"
#include "io/tensor_file.hpp"

namespace kp::host {

/// No deflate stream inflates by more than this, so a larger claim is false.
inline constexpr std::size_t best_deflate_ratio = 1032;

/// Adds a frame to the end of a file that grows. Frames all have one type.
using Appender = std::function<void(const NamedTensor&)>;

struct Format {
  std::string_view description;  ///< such as "a PNG image"
  std::string_view signature{};  ///< how its files start, where that is fixed

  std::unique_ptr<TensorReader> (*open)(std::unique_ptr<InputFile>, const ReadOptions&);
  /// The members of an archive, which holds any number of named tensors. Null for other formats.
  std::vector<std::string> (*list)(InputFile&) = nullptr;
  /// Rejects a tensor that the format cannot hold. Null if it holds any.
  void (*check)(const NamedTensor&) = nullptr;
  void (*write)(Sink&, std::span<const NamedTensor>);
  /// Starts a file that grows by frames, in an empty sink. Null if the format cannot.
  Appender (*grow)(Sink&) = nullptr;
  std::string_view trailer{};  ///< ends such a file, and is overwritten by the next frame

  bool is_picture() const;
  bool is_archive() const { return list != nullptr; }
};

extern const Format csv_format;
extern const Format gif_format;
extern const Format npy_format;
extern const Format npz_format;
extern const Format png_format;
extern const Format safetensors_format;
extern const Format sharded_format;

inline bool Format::is_picture() const { return this == &png_format || this == &gif_format; }

/// The format that the extension names.
const Format& format_of(const std::filesystem::path& path, const Location& mention);

/// Rejects an empty file, or one that is plainly of another format.
std::unique_ptr<TensorReader> open_as(const Format& format, std::unique_ptr<InputFile> file,
                                      const ReadOptions& options);

}  // namespace kp::host
