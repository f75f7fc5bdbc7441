#pragma once

#include <memory>
#include <string>

#include "collector/runtimes/runtime.h"
#include "hists/names/code_inspector.h"
#include "hists/profile_store.h"

namespace ptop {

// Gives languages' functions their frames. A function is its language, file, name and first line, whichever
// process runs it, and its module is its source file. Resolver thread only.
class LanguageNames {
 public:
  // Where a process's functions come from.
  struct Origin {
    std::string_view language;
    std::weak_ptr<CodeInspector> sources;
  };

  explicit LanguageNames(ProfileStore& store) : store_(store) {}

  FrameId FrameOf(const Origin& origin, const LanguageFunction& function, uint32_t line);
  FrameId UnknownFrame(const Origin& origin);
  // For when Names was replaced.
  void Forget() { ++generation_; }

 private:
  ProfileStore& store_;
  uint64_t generation_ = 1;
};

}  // namespace ptop
