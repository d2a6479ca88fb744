// Large libraries such as cuBLAS, loaded on first use so that start-up stays quick.
#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace kp {

/// Stays loaded for the life of the process.
class Library {
public:
  explicit Library(const std::string& name) : handle_(dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) throw std::runtime_error("cannot load " + name + ": " + dlerror());
  }

  template <class Function>
  Function* function(const char* name) const {
    void* symbol = dlsym(handle_, name);
    if (symbol == nullptr) throw std::runtime_error(std::string("the library lacks ") + name);
    return reinterpret_cast<Function*>(symbol);
  }

private:
  void* handle_;
};

}  // namespace kp

/// Looks up a function that a header declares, with that declaration's type.
#define KP_FUNCTION(library, name) (library).function<decltype(name)>(#name)
