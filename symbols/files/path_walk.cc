#include "symbols/files/path_walk.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <cerrno>
#include <vector>

#include "base/text.h"
#include "symbols/files/mount_guard.h"

namespace ptop {
namespace {

constexpr int kMostLinksInPath = 40;
constexpr size_t kMostPathDepth = 128;

// `right` is S_IROTH or S_IXOTH. The reader's other groups are unknown, so it must pass either way.
bool ModeAllows(const FileFacts& facts, const FileReader* reader, mode_t right) {
  if (!reader) return true;
  if (facts.owner == reader->user) return facts.mode & (right << 6);
  return (facts.mode & (right << 3)) && (facts.group == reader->group || (facts.mode & right));
}

class PathWalk {
 public:
  explicit PathWalk(const FileReader* reader) : reader_(reader) {}

  StatusOr<UniqueFd> Run(int root, const std::string& path) {
    RETURN_IF_ERROR(Enter(UniqueFd(fcntl(root, F_DUPFD_CLOEXEC, 0))));
    Queue(path);
    while (!names_.empty()) {
      const std::string name = std::move(names_.back());
      names_.pop_back();
      RETURN_IF_ERROR(Step(name));
    }
    if (!ModeAllows(trail_.back().facts, reader_, S_IROTH)) return Forbidden();
    return std::move(trail_.back().fd);
  }

 private:
  struct Place {
    UniqueFd fd;
    FileFacts facts;
  };

  Status Forbidden() const { return Failure("user {} may not read it", reader_->user); }

  void Queue(std::string_view path) {
    if (path.starts_with('/')) trail_.resize(1);
    const std::vector<std::string_view> names = Split(path, '/');
    names_.insert(names_.end(), names.rbegin(), names.rend());
  }

  Status Enter(UniqueFd fd) {
    const std::optional<FileFacts> facts = fd.valid() ? RememberedFacts(fd.get()) : std::nullopt;
    if (!facts) return StatusOfFileError(errno);
    trail_.push_back({std::move(fd), *facts});
    return OkStatus();
  }

  Status Step(const std::string& name) {
    const Place& here = trail_.back();
    if (!S_ISDIR(here.facts.mode)) return StatusOfFileError(ENOTDIR);
    if (!ModeAllows(here.facts, reader_, S_IXOTH)) return Forbidden();
    if (name == "." || name == "..") {
      // Going back along the trail cannot leave the root, even if directories are moved meanwhile.
      if (name == ".." && trail_.size() > 1) trail_.pop_back();
      return OkStatus();
    }
    if (name.size() > NAME_MAX || trail_.size() > kMostPathDepth) return StatusOfFileError(ENAMETOOLONG);
    FileRequest request{.kind = FileRequest::Kind::kLookUp};
    name.copy(request.name.data(), NAME_MAX);
    UniqueFd found;
    RETURN_IF_ERROR(AskMount(here.fd.get(), here.facts.device, request, nullptr, &found).status());
    RETURN_IF_ERROR(Enter(std::move(found)));
    return S_ISLNK(trail_.back().facts.mode) ? FollowLink() : OkStatus();
  }

  // Links are read as text, so that those in /proc lead nowhere else either.
  Status FollowLink() {
    if (++links_ > kMostLinksInPath) return StatusOfFileError(ELOOP);
    const Place link = std::move(trail_.back());
    trail_.pop_back();
    std::array<std::byte, PATH_MAX> text;
    ASSIGN_OR_RETURN(const FileReply reply,
                     AskMount(link.fd.get(), link.facts.device,
                              {.kind = FileRequest::Kind::kReadLink, .size = text.size()}, text.data()));
    Queue(AsText(std::span(text).first(reply.size)));
    return OkStatus();
  }

  const FileReader* reader_;
  std::vector<Place> trail_;
  std::vector<std::string> names_;  // Still to walk, the next one last.
  int links_ = 0;
};

}  // namespace

StatusOr<UniqueFd> WalkInRoot(int root, const std::string& path, const FileReader* reader) {
  return PathWalk(reader).Run(root, path);
}

StatusOr<UniqueFd> ResolveInRoot(int root, const std::string& path, const FileReader* reader) {
  if (path.size() >= PATH_MAX) return StatusOfFileError(ENAMETOOLONG);
  if (path.find('\0') != std::string::npos) return StatusOfFileError(ENOENT);
  if (!reader) {
    open_how how{.flags = O_PATH | O_CLOEXEC,
                 .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS | RESOLVE_CACHED};
    UniqueFd fd(static_cast<int>(syscall(SYS_openat2, root, path.c_str(), &how, sizeof how)));
    if (fd.valid()) return fd;
    if (errno == ENOENT) return StatusOfFileError(errno);
  }
  return WalkInRoot(root, path, reader);
}

}  // namespace ptop
