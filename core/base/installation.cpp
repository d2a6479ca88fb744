#include "base/installation.hpp"

#include <dlfcn.h>
#include <link.h>

namespace kp::host {

const std::filesystem::path& installation_folder() {
  static const std::filesystem::path folder = [] {
    Dl_info unused{};
    link_map* object = nullptr;
    dladdr1(&folder, &unused, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
    // The loader has no name for the main program.
    const char* const file = object->l_name[0] != '\0' ? object->l_name : "/proc/self/exe";
    return std::filesystem::canonical(file).parent_path().parent_path();
  }();
  return folder;
}

}  // namespace kp::host
