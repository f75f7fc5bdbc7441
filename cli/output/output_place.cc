#include "cli/output/output_place.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <array>
#include <cerrno>
#include <climits>
#include <vector>

#include "base/text.h"
#include "cli/environment.h"

namespace ptop {
namespace {

constexpr int kMostLinksFollowed = 40;

Status LastSystemError() { return Failure("{}", ErrnoText(errno)); }

class OutputPathWalk {
 public:
  StatusOr<OutputPlace> Follow(const std::string& path) {
    directory_.Reset(open(".", O_PATH | O_CLOEXEC));
    Prepend(path);
    while (!parts_.empty()) {
      std::string name = std::move(parts_.back());
      parts_.pop_back();
      UniqueFd entry(openat(directory_.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
      if (!entry.valid() && errno == ENOENT && parts_.empty())
        return OutputPlace{std::move(directory_), name};
      struct stat found {};
      if (!entry.valid() || fstat(entry.get(), &found) != 0) return LastSystemError();
      const bool is_link = S_ISLNK(found.st_mode);
      if (is_link && !InProc()) {
        RETURN_IF_ERROR(CheckOwner(name, found));
        RETURN_IF_ERROR(PrependTarget(entry));
        continue;
      }
      if (is_link) {  // Only the kernel can follow these.
        entry.Reset(openat(directory_.get(), name.c_str(), O_PATH | O_CLOEXEC));
        if (!entry.valid() || fstat(entry.get(), &found) != 0) return LastSystemError();
      } else if (S_ISFIFO(found.st_mode)) {
        RETURN_IF_ERROR(CheckOwner(name, found));
      }
      if (parts_.empty() && !S_ISDIR(found.st_mode)) {
        return OutputPlace{std::move(directory_), name, found, is_link};
      }
      directory_ = std::move(entry);
    }
    return Failure("it is a directory");
  }

 private:
  void Prepend(std::string_view path) {
    if (path.starts_with('/')) directory_.Reset(open("/", O_PATH | O_CLOEXEC));
    if (path.ends_with('/')) parts_.emplace_back(".");
    const std::vector<std::string_view> parts = Split(path, '/');
    parts_.insert(parts_.end(), parts.rbegin(), parts.rend());
  }

  Status PrependTarget(const UniqueFd& link) {
    if (++links_ > kMostLinksFollowed) return Failure("{}", ErrnoText(ELOOP));
    std::array<char, PATH_MAX> target{};
    const ssize_t length = readlinkat(link.get(), "", target.data(), target.size());
    if (length < 0) return LastSystemError();
    Prepend({target.data(), static_cast<size_t>(length)});
    return OkStatus();
  }

  bool InProc() const {
    struct statfs system {};
    return fstatfs(directory_.get(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
  }

  // Root follows no other user's link or pipe anywhere. Other users refuse them only in directories that
  // anyone can write to.
  Status CheckOwner(const std::string& name, const struct stat& entry) const {
    struct stat directory {};
    const bool open_to_all = fstat(directory_.get(), &directory) != 0 || (directory.st_mode & S_IWOTH) != 0;
    if (IsTrustedOwner(entry.st_uid) || (geteuid() != 0 && !open_to_all)) return OkStatus();
    return Failure("{} is a {} that belongs to user {}; choose another path", name,
                   S_ISLNK(entry.st_mode) ? "link" : "pipe", entry.st_uid);
  }

  UniqueFd directory_;
  std::vector<std::string> parts_;  // Still to go, the next one last.
  int links_ = 0;
};

}  // namespace

StatusOr<OutputPlace> FindOutputPlace(const std::string& path) { return OutputPathWalk().Follow(path); }

}  // namespace ptop
