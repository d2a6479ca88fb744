#include "support/scratch.hpp"

#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "base/error.hpp"

namespace kp::test {
namespace fs = std::filesystem;

Scratch::Scratch() {
  std::string pattern = fs::temp_directory_path() / "kernelpipe-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
  path_ = pattern;
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path Scratch::write(const std::string& name, std::string_view bytes) const {
  fs::path file = path_ / name;
  fs::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << bytes;
  return file;
}

std::string Scratch::read(const std::string& name) const {
  std::ostringstream bytes;
  bytes << std::ifstream(path_ / name, std::ios::binary).rdbuf();
  return bytes.str();
}

bool Scratch::has(const std::string& name) const { return fs::exists(path_ / name); }

Finished Scratch::shell(const std::string& command) const {
  const Scratch logs;
  const std::string line = "cd '" + path_.string() + "' && export PATH='" +
                           (build_folder() / "bin").string() + "':\"$PATH\" && { " + command +
                           "\n} >'" + (logs.path() / "out").string() + "' 2>'" +
                           (logs.path() / "err").string() + "'";
  const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor)
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), logs.read("out"),
          logs.read("err")};
}

fs::path build_folder() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path(); }

std::string error_from(const std::function<void()>& action) {
  try {
    action();
  } catch (const host::Error& error) {
    return error.report();
  }
  return "no error";
}

}  // namespace kp::test
