#pragma once

#include <dlfcn.h>

#include <string>

#include "base/status.h"

namespace ptop {

#ifdef PTOP_ONE_FILE

// The one-file build links the library statically, which does not slow its start. cmake/one_file.cmake lists
// the sources that include this header, to compile them again for it.
struct LoadedLibrary {
  explicit LoadedLibrary(const std::string& /*soname*/) {}
  static Status status() { return OkStatus(); }
};

// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration.
#define PTOP_LOADED_FUNCTION(library, name) decltype(::name)* name = ::name

#else

// A shared library that most runs never use, and whose loading would slow every start. It stays loaded.
class LoadedLibrary {
 public:
  explicit LoadedLibrary(const std::string& soname)
      : handle_(dlopen(soname.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
    if (!handle_) status_ = Failure("{}", dlerror());
  }

  template <typename Function>
  Function* Find(const char* name) {
    void* function = handle_ ? dlsym(handle_, name) : nullptr;
    if (!function && status_.ok()) status_ = Failure("{} is missing", name);
    return reinterpret_cast<Function*>(function);
  }
  // Whether the library and everything that was looked for are there.
  const Status& status() const { return status_; }

 private:
  void* handle_;
  Status status_;
};

// Declares a member that points to the function of that name.
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration.
#define PTOP_LOADED_FUNCTION(library, name) decltype(::name)* name = (library).Find<decltype(::name)>(#name)

#endif

}  // namespace ptop
