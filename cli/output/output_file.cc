#include <fcntl.h>
#include <sys/random.h>
#include <sys/sendfile.h>

#include <cerrno>
#include <cstdio>

#include "base/log.h"
#include "base/text.h"
#include "cli/environment.h"
#include "cli/output/output.h"
#include "cli/output/output_place.h"

namespace ptop {
namespace {

Status CannotWrite(const std::string& path) { return Failure("cannot write {}: {}", path, ErrnoText(errno)); }

class InPlaceOutput : public Output {
 public:
  InPlaceOutput(UniqueFd fd, std::string path) : fd_(std::move(fd)), path_(std::move(path)) {}

  Status Write(std::string_view bytes) override { return WriteResults(fd_.get(), bytes, path_); }

 private:
  UniqueFd fd_;
  std::string path_;
};

// Collects the bytes in a file that has no name, so that nothing is left behind however ptop ends.
class WholeFileOutput : public Output {
 public:
  WholeFileOutput(OutputPlace place, std::string path) : place_(std::move(place)), path_(std::move(path)) {
    uint64_t random = getpid();
    std::ignore = getrandom(&random, sizeof random, GRND_NONBLOCK);
    draft_name_ = fmt::format(".ptop-{:016x}", random);
  }

  Status Open() {
    if (place_.existing && faccessat(directory(), place_.name.c_str(), W_OK, AT_EACCESS) != 0) {
      return CannotWrite(path_);
    }
    content_.Reset(openat(directory(), ".", O_TMPFILE | O_RDWR | O_CLOEXEC, kMode));
    if (content_.valid()) return OkStatus();
    content_ = CreateDraft();  // Not every file system has O_TMPFILE.
    if (!content_.valid()) return CannotWrite(path_);
    unlinkat(directory(), draft_name_.c_str(), 0);
    return OkStatus();
  }

  Status Write(std::string_view bytes) override { return WriteResults(content_.get(), bytes, path_); }

  Status Finish() override {
    if (Status status = NameDraft(); !status.ok()) {
      unlinkat(directory(), draft_name_.c_str(), 0);
      return status;
    }
    if (renameat(directory(), draft_name_.c_str(), directory(), place_.name.c_str()) == 0) return OkStatus();
    return Failure("cannot replace {}: {}; the results are beside it, in {}", path_, ErrnoText(errno),
                   draft_name_);
  }

 private:
  static constexpr mode_t kMode = 0600;

  int directory() const { return place_.directory.get(); }

  UniqueFd CreateDraft() const {
    return UniqueFd(openat(directory(), draft_name_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, kMode));
  }

  Status NameDraft() {
    const std::string link = fmt::format("/proc/self/fd/{}", content_.get());
    if (linkat(AT_FDCWD, link.c_str(), directory(), draft_name_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      RETURN_IF_ERROR(CopyToDraft());
    }
    fchmod(content_.get(), kMode);  // Whatever the umask.
    const std::optional<Account> caller = SudoCaller();
    if (caller && fchown(content_.get(), caller->user, caller->group) != 0) {
      Log(LogLevel::kWarning, "{} stays root's: {}", path_, ErrnoText(errno));
    }
    return fsync(content_.get()) == 0 || errno == EINVAL ? OkStatus() : CannotWrite(path_);
  }

  Status CopyToDraft() {
    constexpr size_t kStep = size_t{1} << 30;
    UniqueFd draft = CreateDraft();
    if (!draft.valid()) return CannotWrite(path_);
    off_t offset = 0;
    while (const ssize_t count = TEMP_FAILURE_RETRY(sendfile(draft.get(), content_.get(), &offset, kStep))) {
      if (count < 0) return CannotWrite(path_);
    }
    content_ = std::move(draft);
    return OkStatus();
  }

  OutputPlace place_;
  std::string path_;
  std::string draft_name_;
  UniqueFd content_;
};

bool IsOpenOn(int fd, const struct stat& file) {
  struct stat opened {};
  return fstat(fd, &opened) == 0 && opened.st_dev == file.st_dev && opened.st_ino == file.st_ino;
}

StatusOr<std::unique_ptr<Output>> OpenInPlace(const OutputPlace& place, const std::string& path) {
  // Opening one of our own descriptors afresh would lose its position, and fails for a socket.
  const std::optional<int> own = place.is_descriptor ? ParseInteger<int>(place.name) : std::nullopt;
  const int flags = O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC | (place.is_descriptor ? 0 : O_NOFOLLOW);
  UniqueFd fd(own && IsOpenOn(*own, *place.existing)
                  ? fcntl(*own, F_DUPFD_CLOEXEC, 0)
                  : openat(place.directory.get(), place.name.c_str(), flags));
  if (!fd.valid()) return CannotWrite(path);
  if (!IsOpenOn(fd.get(), *place.existing))
    return Failure("cannot write {}: it has just been replaced", path);
  return std::make_unique<InPlaceOutput>(std::move(fd), path);
}

}  // namespace

StatusOr<std::unique_ptr<Output>> OpenOutputFile(const std::string& path) {
  StatusOr<OutputPlace> place = FindOutputPlace(path);
  if (!place.ok()) return Failure("cannot write {}: {}", path, MessageOf(place.status()));
  if (place->existing && (place->is_descriptor || !S_ISREG(place->existing->st_mode))) {
    return OpenInPlace(*place, path);
  }
  auto output = std::make_unique<WholeFileOutput>(*std::move(place), path);
  RETURN_IF_ERROR(output->Open());
  return output;
}

}  // namespace ptop
