#include "ui/view/save.h"

#include <fcntl.h>

#include <cerrno>

#include "base/files.h"
#include "base/unique_fd.h"

namespace ptop {

StatusOr<std::string> SaveToNewFile(const SavePlace& place, std::string_view text) {
  for (uint64_t number = 0;; ++number) {
    std::string path = fmt::format("{}/ptop.hist.{}", place.directory, number);
    const UniqueFd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file.valid() && errno == EEXIST) continue;
    if (!file.valid()) {
      return Failure("Cannot create {}: {}. Start ptop where it may write.", path, ErrnoText(errno));
    }
    if (const Status written = WriteAll(file.get(), text); !written.ok()) {
      unlink(path.c_str());
      return Failure("Cannot write {}: {}.", path, MessageOf(written));
    }
    // Some file systems have no owners, and the file is good without.
    [[maybe_unused]] const int given = fchown(file.get(), place.user, place.group);
    return path;
  }
}

}  // namespace ptop
