#include "collector/proc/kernel_files.h"

#include <glob.h>

#include "base/files.h"
#include "base/text.h"

namespace ptop {

std::optional<std::string> ReadKernelText(const std::string& path) {
  const StatusOr<std::string> text = ReadFile(path);
  if (!text.ok()) return std::nullopt;
  return std::string(Trim(*text));
}

std::optional<int64_t> ReadKernelNumber(const std::string& path) {
  return ParseInteger<int64_t>(ReadKernelText(path).value_or(""));
}

std::vector<std::string> PathsMatching(const std::string& pattern) {
  glob_t found{};
  std::vector<std::string> paths;
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0)
    paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

}  // namespace ptop
