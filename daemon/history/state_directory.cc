#include "daemon/history/state_directory.h"

#include <absl/time/clock.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

namespace ptop {

Status MakeDirectories(const std::string& path, unsigned mode) {
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    const std::string part = path.substr(0, end);
    if (access(part.c_str(), F_OK) == 0) continue;
    if (mkdir(part.c_str(), mode) == 0) {
      chmod(part.c_str(), mode);
    } else if (errno != EEXIST) {
      return Failure("cannot create {}: {}", part, ErrnoText(errno));
    }
  }
  return OkStatus();
}

StatusOr<StateDirectory> StateDirectory::Lock(const std::string& path) {
  if (const Status made = MakeDirectories(path, 0700); !made.ok()) {
    return Failure("{}; give another --state-dir", MessageOf(made));
  }
  StateDirectory directory;
  directory.path_ = path;
  directory.lock_.Reset(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory.lock_.valid()) {
    return Failure("cannot open {}: {}; give another --state-dir", path, ErrnoText(errno));
  }
  if (flock(directory.lock_.get(), LOCK_EX | LOCK_NB) == 0) return directory;
  if (errno != EWOULDBLOCK) return Failure("cannot lock {}: {}", path, ErrnoText(errno));
  return Failure("another ptop daemon is using {}; stop it, or give another --state-dir", path);
}

Status StateDirectory::Renew() {
  struct stat held {
  }, named{};
  if (fstat(lock_.get(), &held) == 0 && stat(path_.c_str(), &named) == 0 && held.st_dev == named.st_dev &&
      held.st_ino == named.st_ino) {
    return OkStatus();
  }
  ASSIGN_OR_RETURN(*this, Lock(path_));
  return OkStatus();
}

StatusOr<std::string> StateDirectory::SetDatabaseAside() const {
  // A disk that damages one store after another must not be filled with them.
  size_t kept = 0;
  std::error_code error;
  for (std::filesystem::directory_iterator file(path_, error), end; file != end; file.increment(error))
    kept += file->path().extension() == ".db" && file->path().filename().string().starts_with("damaged-");
  if (kept >= kMostDamagedStores)
    return Failure("it is damaged, as {} were before it; check the disk, and remove {}/damaged-*", kept,
                   path_);
  const std::string stem = fmt::format("{}/damaged-{}", path_,
                                       absl::FormatTime("%Y%m%dT%H%M%SZ", absl::Now(), absl::UTCTimeZone()));
  std::string aside = stem + ".db";
  for (int copy = 2; access(aside.c_str(), F_OK) == 0; ++copy) aside = fmt::format("{}-{}.db", stem, copy);
  // The log goes first: left behind, it would be deleted as belonging to no database.
  for (const char* suffix : {"-wal", "-shm", ""}) {
    if (rename((DatabasePath() + suffix).c_str(), (aside + suffix).c_str()) != 0 && errno != ENOENT) {
      return Failure("cannot rename {}{}: {}", DatabasePath(), suffix, ErrnoText(errno));
    }
  }
  return aside;
}

}  // namespace ptop
