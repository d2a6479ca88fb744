// NumPy's .npz: a zip archive of .npy files.
#include <fmt/format.h>
#include <unistd.h>
#include <zip.h>

#include <cstring>
#include <deque>

#include "base/text.hpp"
#include "io/archive.hpp"
#include "io/formats.hpp"
#include "io/npy.hpp"

namespace kp::host {
namespace {

constexpr std::string_view member_suffix = ".npy";

using Archive = std::unique_ptr<zip_t, void (*)(zip_t*)>;

std::string describe(int code) {
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  std::string text = lowercase(zip_error_strerror(&error));
  zip_error_fini(&error);
  return text;
}

// An archive's central directory, which outlives any one opening of the file. libzip reads through
// whichever opening was lent last, so no descriptor or file position is kept.
class Directory {
public:
  explicit Directory(InputFile& file) : file_(&file) {
    zip_error_init(&error_);
    zip_source_t* source = zip_source_function_create(serve, this, nullptr);
    zip_error_t error;
    zip_error_init(&error);
    archive_.reset(zip_open_from_source(source, ZIP_RDONLY, &error));
    const int code = zip_error_code_zip(&error);
    zip_error_fini(&error);
    if (!archive_) {
      zip_source_free(source);
      reject(file.location(), "the archive is cut short or damaged: " + describe(code),
             "copy it again, or save it with numpy.savez");
    }
    for (zip_int64_t i = 0; i < zip_get_num_entries(archive_.get(), 0); ++i) {
      const char* stored = zip_get_name(archive_.get(), i, 0);
      std::string_view name = stored == nullptr ? "" : stored;
      if (name.ends_with(member_suffix)) name.remove_suffix(member_suffix.size());
      members_.emplace(name, i);
    }
  }
  Directory(const Directory&) = delete;
  Directory& operator=(const Directory&) = delete;

  const Members<std::size_t>& members() const { return members_; }

  zip_t* through(const InputFile& file) {
    file_ = &file;
    return archive_.get();
  }

private:
  static zip_int64_t serve(void* state, void* data, zip_uint64_t length, zip_source_cmd_t command) {
    auto& self = *static_cast<Directory*>(state);
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_ERROR: return zip_error_to_data(&self.error_, data, length);
      case ZIP_SOURCE_TELL: return self.position_;
      case ZIP_SOURCE_STAT: {
        auto* status = static_cast<zip_stat_t*>(data);
        zip_stat_init(status);
        status->valid = ZIP_STAT_SIZE;
        status->size = self.file_->size();
        return sizeof *status;
      }
      case ZIP_SOURCE_SEEK: {
        const zip_int64_t to = zip_source_seek_compute_offset(self.position_, self.file_->size(),
                                                              data, length, &self.error_);
        if (to < 0) return -1;
        self.position_ = to;
        return 0;
      }
      case ZIP_SOURCE_READ: {
        const ssize_t count = pread(self.file_->descriptor(), data, length, self.position_);
        if (count < 0) zip_error_set(&self.error_, ZIP_ER_READ, errno);
        self.position_ += std::max<ssize_t>(count, 0);
        return count;
      }
      default: return 0;
    }
  }

  const InputFile* file_;
  zip_int64_t position_ = 0;
  zip_error_t error_{};
  Archive archive_{nullptr, zip_discard};
  Members<std::size_t> members_;
};

class Member final : public Source {
public:
  Member(std::unique_ptr<InputFile> file, std::shared_ptr<Directory> directory, std::size_t index,
         const std::string& name)
      : Source(fmt::format("{}[{}]", to_string(file->location()), printable(name))),
        file_(std::move(file)),
        directory_(std::move(directory)),
        member_(zip_fopen_index(directory_->through(*file_), index, 0), zip_fclose) {
    zip_t* archive = directory_->through(*file_);
    zip_stat_t status;
    if (!member_ || zip_stat_index(archive, index, 0, &status) != 0) {
      reject(location(), "cannot open the member: " + lowercase(zip_strerror(archive)));
    }
    // Other methods pack without limit, so a size that they claim could not be judged.
    if (status.comp_method != ZIP_CM_STORE && status.comp_method != ZIP_CM_DEFLATE) {
      reject(location(), "the member is compressed by a method other than deflate",
             "save it with numpy.savez or numpy.savez_compressed");
    }
    const std::size_t packed = std::min<std::size_t>(status.comp_size, file_->size());
    if (status.size > packed * (status.comp_method == ZIP_CM_STORE ? 1 : best_deflate_ratio)) {
      reject(location(), fmt::format("the member claims {} bytes, more than its {} can hold",
                                     status.size, packed));
    }
    remaining_ = status.size;
  }

  std::size_t remaining() const override { return remaining_; }

private:
  std::size_t inflate(std::span<std::byte> bytes) {
    directory_->through(*file_);
    const zip_int64_t count = zip_fread(member_.get(), bytes.data(), bytes.size());
    if (count < 0) {
      reject(location(), "the member is damaged: " + lowercase(zip_file_strerror(member_.get())));
    }
    return count;
  }

  void fetch(std::span<std::byte> bytes) override {
    constexpr std::size_t cached_bytes = std::size_t{1} << 18U;  // the checksum reads them again
    remaining_ -= bytes.size();
    while (!bytes.empty()) {
      const std::size_t count = inflate(bytes.first(std::min(bytes.size(), cached_bytes)));
      if (count == 0) reject(location(), "the member is shorter than the archive declares");
      bytes = bytes.subspan(count);
    }
    // libzip compares the checksum only when a read reaches the end.
    std::byte extra{};
    if (remaining_ == 0 && inflate({&extra, 1}) > 0) {
      reject(location(), "the member inflates past the size that the archive declares");
    }
  }

  std::unique_ptr<InputFile> file_;
  std::shared_ptr<Directory> directory_;
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member_;
  std::size_t remaining_ = 0;
};

std::unique_ptr<TensorReader> open_npz(std::unique_ptr<InputFile> file,
                                       const ReadOptions& options) {
  const auto directory = contents_of<Directory>(*file);
  const auto& [name, index] = choose_member(*file, directory->members(), options);
  return read_npy(std::make_unique<Member>(std::move(file), directory, index, name), options.dtype);
}

std::vector<std::string> list_npz(InputFile& file) {
  return names_of(contents_of<Directory>(file)->members());
}

// libzip pulls each member's bytes through this.
zip_int64_t serve_member(void* state, void* data, zip_uint64_t length, zip_source_cmd_t command) {
  auto& bytes = *static_cast<NpyBytes*>(state);
  switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
    case ZIP_SOURCE_READ: return bytes.next(length).copy(static_cast<char*>(data), length);
    case ZIP_SOURCE_STAT: {
      auto* status = static_cast<zip_stat_t*>(data);
      zip_stat_init(status);
      status->valid = ZIP_STAT_SIZE | ZIP_STAT_MTIME;
      status->size = bytes.size();
      // The earliest date that zip has, as NumPy writes: equal tensors give equal files.
      std::tm start_of_1980{};
      start_of_1980.tm_year = 80;
      start_of_1980.tm_mday = 1;
      start_of_1980.tm_isdst = -1;
      status->mtime = std::mktime(&start_of_1980);
      return sizeof *status;
    }
    default: return 0;
  }
}

// To libzip this is an archive that does not exist yet. Left to itself, it would write a temporary
// file of its own, which Ctrl-C would leave behind.
class NewArchive {
public:
  explicit NewArchive(Sink& sink) : sink_(sink) { zip_error_init(&error_); }

  static zip_int64_t serve(void* state, void* data, zip_uint64_t length, zip_source_cmd_t command) {
    auto& self = *static_cast<NewArchive*>(state);
    try {
      return self.answer(data, length, command);
    } catch (...) {  // nothing may be thrown through C
      if (!self.failure_) self.failure_ = std::current_exception();
      zip_error_set(&self.error_, ZIP_ER_WRITE, EIO);
      return -1;
    }
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

private:
  zip_int64_t answer(void* data, zip_uint64_t length, zip_source_cmd_t command) {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
      case ZIP_SOURCE_STAT: zip_error_set(&error_, ZIP_ER_READ, ENOENT); return -1;
      case ZIP_SOURCE_ERROR: return zip_error_to_data(&error_, data, length);
      case ZIP_SOURCE_TELL_WRITE: return seek(0, SEEK_CUR);
      case ZIP_SOURCE_SEEK_WRITE: {
        const auto* to = static_cast<const zip_source_args_seek_t*>(data);
        seek(to->offset, to->whence);
        return 0;
      }
      case ZIP_SOURCE_WRITE: sink_.write({static_cast<const char*>(data), length}); return length;
      default: return 0;
    }
  }

  zip_int64_t seek(off_t offset, int whence) {
    const off_t position = lseek(sink_.descriptor(), offset, whence);
    if (position < 0) cannot_write(sink_.path(), "an archive needs a file, not a pipe");
    return position;
  }

  Sink& sink_;
  zip_error_t error_{};
  std::exception_ptr failure_;
};

void write_npz(Sink& sink, std::span<const NamedTensor> tensors) {
  NewArchive output(sink);
  std::deque<NpyBytes> members;
  zip_source_t* target = zip_source_function_create(NewArchive::serve, &output, nullptr);
  Archive archive(zip_open_from_source(target, ZIP_CREATE, nullptr), zip_discard);
  if (!archive) {
    zip_source_free(target);
    cannot_write(sink.path(), "libzip cannot start an archive");
  }
  for (const NamedTensor& named : tensors) {
    zip_source_t* source =
        zip_source_function(archive.get(), serve_member, &members.emplace_back(named.tensor));
    const std::string name = named.name + std::string(member_suffix);
    const zip_int64_t index = zip_file_add(archive.get(), name.c_str(), source, 0);
    if (index < 0) zip_source_free(source);
    if (index < 0 || zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) != 0) {
      cannot_write(sink.path(), zip_strerror(archive.get()));
    }
  }
  if (zip_close(archive.get()) != 0) {
    output.rethrow_failure();
    cannot_write(sink.path(), zip_strerror(archive.get()));
  }
  std::ignore = archive.release();  // zip_close has freed it
}

}  // namespace

const Format npz_format{.description = "a zip archive",
                        .signature = "PK\x03\x04",
                        .open = open_npz,
                        .list = list_npz,
                        .write = write_npz};

}  // namespace kp::host
