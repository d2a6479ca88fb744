// Files in and out of a scratch folder, as plain values.
#pragma once

#include <fstream>
#include <sstream>

#include "io/tensor_file.hpp"
#include "support/catch.hpp"
#include "support/scratch.hpp"

namespace kp::test {

using Values = std::vector<double>;

struct Loaded {
  TensorType type;
  Values values;
  std::string notes;
};

/// A file that make_files.py wrote.
inline std::string fixture(const std::string& name) {
  std::ostringstream bytes;
  bytes << std::ifstream(KERNELPIPE_FIXTURES "/" + name, std::ios::binary).rdbuf();
  return bytes.str();
}

inline Values values_of(const Tensor& tensor) {
  Values values(tensor.size());
  for (Int64 i = 0; i < tensor.size(); ++i) values[i] = host::value_at(tensor, i);
  return values;
}

/// Reads `bytes` as a file called `name`: whole as on the CPU, and in pieces as for a GPU.
inline Loaded load(const std::string& name, std::string_view bytes,
                   host::ReadOptions options = {}) {
  const Scratch scratch;
  const auto path = scratch.write(name, bytes);
  const host::HostTensor whole = host::read_all(*host::open_tensor(path, options));

  std::string notes;
  options.note = [&](const std::string& note) { notes += note + '\n'; };
  const auto reader = host::open_tensor(path, options);
  std::string pieces(whole.bytes(), '\0');
  const std::size_t step = (whole.size() / 7 + 1) * size_of(whole.dtype);
  for (std::size_t at = 0; at < pieces.size(); at += step) {
    reader->read(
        std::as_writable_bytes(std::span(&pieces[at], std::min(step, pieces.size() - at))));
  }
  const bool pieces_agree = pieces == std::string_view(whole.as<char>(), whole.bytes());
  CHECK(pieces_agree);
  return {whole, values_of(whole), notes};
}

/// The report on a file that must be refused as bad input.
inline std::string refusal(const std::string& name, std::string_view bytes,
                           const host::ReadOptions& options = {}) {
  try {
    load(name, bytes, options);
  } catch (const host::Error& error) {
    CHECK(error.exit() == host::Exit::bad_input);
    return error.report();
  }
  return "no error";
}

inline Values ramp(Int64 count, double divisor = 1) {
  Values values(count);
  for (Int64 i = 0; i < count; ++i) values[i] = static_cast<double>(i) / divisor;
  return values;
}

inline host::HostTensor tensor_of(const TensorType& type, const Values& values) {
  host::HostTensor tensor(type);
  visit(type.dtype, [&]<class T>(T) {
    for (Int64 i = 0; i < type.size(); ++i) tensor.as<T>()[i] = cast<T>(values[i]);
  });
  return tensor;
}

/// The bytes of the file that these tensors make.
inline std::string saved(const std::string& name, const std::vector<host::NamedTensor>& tensors) {
  const Scratch scratch;
  host::OutputFiles files;
  files.add(scratch.path() / name, tensors);
  files.commit();
  return scratch.read(name);
}

inline std::string replaced(std::string text, std::string_view old, std::string_view with) {
  return text.replace(text.find(old), old.size(), with);
}

}  // namespace kp::test
