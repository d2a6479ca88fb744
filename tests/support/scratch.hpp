// A temporary folder, and commands run in it.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace kp::test {

struct Finished {
  int status = 0;
  std::string out;
  std::string err;
};

class Scratch {
public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path write(const std::string& name, std::string_view bytes) const;
  std::string read(const std::string& name) const;
  bool has(const std::string& name) const;

  /// Runs a shell command in the folder, with the built `kernelpipe` first on the PATH.
  Finished shell(const std::string& command) const;

private:
  std::filesystem::path path_;
};

/// The folder that holds bin/ and lib/.
std::filesystem::path build_folder();

/// The full report of the host error that `action` throws, or "no error".
std::string error_from(const std::function<void()>& action);

}  // namespace kp::test
