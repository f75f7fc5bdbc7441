#include "symbols/files/file_operations.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <initializer_list>

#include "base/clock.h"

namespace ptop {
namespace {

std::optional<FileFacts> FactsOfDescriptor(int fd, int freshness) {
  constexpr unsigned kWanted = STATX_BASIC_STATS | STATX_BTIME | STATX_MNT_ID;
  const auto nanos = [](const statx_timestamp& time) {
    return static_cast<int64_t>(time.tv_sec * kNanosPerSecond + time.tv_nsec);
  };
  struct statx status {};
  int result = statx(fd, "", AT_EMPTY_PATH | freshness, kWanted, &status);
  // The C library's stand-in for kernels without statx takes no such flag.
  if (result != 0 && errno == EINVAL) result = statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS, &status);
  if (result != 0) return std::nullopt;
  return FileFacts{.device = makedev(status.stx_dev_major, status.stx_dev_minor),
                   .inode = status.stx_ino,
                   .size = status.stx_size,
                   .modified_nanos = nanos(status.stx_mtime),
                   .owner = status.stx_uid,
                   .group = status.stx_gid,
                   .mode = status.stx_mode,
                   .born_nanos = (status.stx_mask & STATX_BTIME) != 0 ? nanos(status.stx_btime) : 0,
                   .mount_id = (status.stx_mask & STATX_MNT_ID) != 0 ? status.stx_mnt_id : 0};
}

FileReply WithFreshFacts(int fd, FileReply reply) {
  const std::optional<FileFacts> facts = FactsOfDescriptor(fd, AT_STATX_SYNC_AS_STAT);
  if (!facts) return {.error = errno};
  reply.facts = *facts;
  return reply;
}

FileReply DescribeFileSystem(int fd) {
  constexpr uint32_t kZfsMagic = 0x2fc12fc1, kBcachefsMagic = 0xca451a4e;
  struct statfs system {};
  if (fstatfs(fd, &system) != 0) return {};
  const auto is_one_of = [&](std::initializer_list<uint32_t> types) {
    return std::find(types.begin(), types.end(), static_cast<uint32_t>(system.f_type)) != types.end();
  };
  // An overlay is not local, because its layers may be remote.
  return {.local = is_one_of({TMPFS_MAGIC, RAMFS_MAGIC, BTRFS_SUPER_MAGIC, kZfsMagic}),
          .has_many_devices = is_one_of({OVERLAYFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, kBcachefsMagic})};
}

}  // namespace

std::optional<FileFacts> RememberedFacts(int fd) { return FactsOfDescriptor(fd, AT_STATX_DONT_SYNC); }

UniqueFd ReopenForReading(int fd) {
  std::array<char, 40> path{};
  std::snprintf(path.data(), path.size(), "/proc/self/fd/%d", fd);
  // Without O_NONBLOCK, a lease on the file would hold the call.
  return UniqueFd(open(path.data(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

FileReply ReadOpenFile(int fd, uint64_t offset, std::span<std::byte> buffer) {
  size_t done = 0;
  while (done < buffer.size()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(fd, &buffer[done], buffer.size() - done, static_cast<off_t>(offset + done)));
    if (count < 0) return {.error = errno};
    if (count == 0) break;
    done += count;
  }
  return WithFreshFacts(fd, {.size = done});
}

FileReply PerformFileRequest(int fd, const FileRequest& request, std::byte* buffer, UniqueFd& found) {
  switch (request.kind) {
    case FileRequest::Kind::kLookUp:
      found.Reset(openat(fd, request.name.data(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
      return {.error = found.valid() ? 0 : errno};
    case FileRequest::Kind::kReadLink: {
      const ssize_t size = readlinkat(fd, "", reinterpret_cast<char*>(buffer), request.size);
      return size < 0 ? FileReply{.error = errno} : FileReply{.size = static_cast<uint64_t>(size)};
    }
    case FileRequest::Kind::kDescribe:
      return WithFreshFacts(fd, DescribeFileSystem(fd));
    case FileRequest::Kind::kRead: {
      const UniqueFd file = ReopenForReading(fd);
      if (!file.valid()) return {.error = errno};
      return ReadOpenFile(file.get(), request.offset, {buffer, static_cast<size_t>(request.size)});
    }
  }
  return {.error = EINVAL};
}

}  // namespace ptop
