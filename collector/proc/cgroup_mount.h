#pragma once

#include <optional>
#include <string>

namespace ptop {

struct CgroupMount {
  std::string directory;
  bool unified = false;
};

// The hierarchy that perf events use: version 1's, where that has the controller, else the unified one.
std::optional<CgroupMount> FindPerfCgroupMount();
// The same for any controller.
std::optional<CgroupMount> FindCgroupMount(const char* controller);

}  // namespace ptop
