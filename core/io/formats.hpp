// The file formats, each in a source file of its name.
#pragma once

#include "io/sink.hpp"
#include "io/source.hpp"
#include "io/tensor_file.hpp"

namespace kp::host {

/// No deflate stream inflates by more than this, so a larger claim is false.
inline constexpr std::size_t best_deflate_ratio = 1032;

struct Format {
  std::string_view description;  ///< such as "a PNG image"
  std::string_view signature{};  ///< how its files start, where that is fixed
  bool is_archive = false;       ///< holds any number of named tensors

  std::unique_ptr<TensorReader> (*open)(std::unique_ptr<InputFile>, const ReadOptions&);
  /// Rejects a tensor that the format cannot hold. Null if it holds any.
  void (*check)(const NamedTensor&) = nullptr;
  void (*write)(Sink&, std::span<const NamedTensor>);
};

extern const Format csv_format;
extern const Format npy_format;
extern const Format npz_format;
extern const Format png_format;
extern const Format safetensors_format;

/// The format that the extension names.
Format format_of(const std::filesystem::path& path, const Location& mention);

/// The position in `members` of the one that `options` ask for.
std::size_t choose_member(const Source& archive, const std::vector<std::string>& members,
                          const ReadOptions& options);

}  // namespace kp::host
