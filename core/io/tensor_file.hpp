// Reading and writing tensors, in the format that a path's extension names.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <utility>

#include "base/error.hpp"
#include "base/host_tensor.hpp"

namespace kp::host {

/// Hands out a tensor's elements in row-major order, a piece at a time, so that a file can go to
/// a GPU without ever being whole on the host.
class TensorReader {
public:
  virtual ~TensorReader() = default;
  virtual const TensorType& type() const = 0;
  /// Fills `piece`, a whole number of elements, with those that come next.
  virtual void read(std::span<std::byte> piece) = 0;
  /// Passes over elements, without reading them where the format allows.
  virtual void skip(Int64 count);
};

struct Column {
  std::string name{};               ///< as written
  std::optional<Int64> position{};  ///< if that is a whole number
  Location where{};
};

/// What the user says outright about a table of text.
struct TableOptions {
  std::vector<Column> columns{};  ///< none: all
  bool is_one_column = false;     ///< not a list, so the tensor has rank 1
  Int64 skip_rows = 0;
  std::optional<bool> header{};

  bool says_anything() const { return !columns.empty() || skip_rows > 0 || header; }
};

struct ReadOptions {
  std::optional<std::string> key{};  ///< the member of an archive
  std::string default_key{};         ///< the input's name
  std::optional<DType> dtype{};      ///< converts
  Location mention{};                ///< where the pipeline names the file
  /// Told of each choice made for the user, such as a dropped header.
  std::function<void(const std::string&)> note = [](const std::string&) {};
  TableOptions table{};
};

/// Checks all that can be checked without the data, which is not read yet where the format allows.
std::unique_ptr<TensorReader> open_tensor(const std::filesystem::path& path,
                                          const ReadOptions& options);

HostTensor read_all(TensorReader& reader);

/// The names of the tensors in a file, if it is an archive.
std::vector<std::string> archive_members(const std::filesystem::path& path);

/// Whether the two paths' extensions name formats that take the same keys.
bool take_same_keys(const std::filesystem::path& a, const std::filesystem::path& b);

struct ImageOptions {
  std::optional<std::string> colormap{};  ///< in lower case
  std::optional<std::pair<double, double>> range{};
};

struct NamedTensor {
  std::string name{};
  Tensor tensor{};  ///< in host memory
  ImageOptions image{};
  Location mention{};
};

/// Rejects what the path's format cannot hold. Needs no data, so it runs before any step does.
void check_writable(const std::filesystem::path& path, std::span<const NamedTensor> tensors);

/// Files that appear together and whole, or not at all.
class OutputFiles {
public:
  OutputFiles() = default;
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  /// Removes whatever was not committed.
  ~OutputFiles();

  /// These write beside `path` under a temporary name, making folders as needed.
  void add(const std::filesystem::path& path, std::span<const NamedTensor> tensors);
  void add_text(const std::filesystem::path& path, std::string_view text);
  /// A descriptor to write `path`'s bytes to, or -1 with errno set.
  int create(const std::filesystem::path& path);

  /// Where the bytes of the last file that was made lie until the commit.
  const std::filesystem::path& newest_temporary() const { return pending_.back().temporary; }
  /// As create(), for a temporary file that another process has made and will commit.
  int join(const std::filesystem::path& temporary);

  /// Gives every file its name.
  void commit();

private:
  struct Pending {
    std::filesystem::path temporary;
    std::filesystem::path target;  ///< empty for a folder that we made, and a file that we joined
    std::size_t ticket;            ///< its place in the list that a signal handler clears
  };

  void make_folder(const std::filesystem::path& folder);

  std::vector<Pending> pending_;
};

/// True for a device, a pipe and our own redirected output, which cannot be replaced.
bool is_written_in_place(const std::filesystem::path& path);

/// Fails now, rather than after a long run, if `path` cannot be made. Leaves nothing behind.
void require_creatable(const std::filesystem::path& path);

/// For a signal handler: removes every uncommitted file, with async-signal-safe calls only.
void remove_uncommitted_files() noexcept;

}  // namespace kp::host
