#include "symbols/files/target_file.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <cerrno>

#include "symbols/files/file_agent.h"
#include "symbols/files/mount_guard.h"
#include "symbols/files/path_walk.h"

namespace ptop {
namespace {

Status FileChangedStatus() { return Failure("it has changed since it was opened"); }

Status AboutPath(const std::string& path, const Status& status) {
  return {status.code(), fmt::format("cannot open {}: {}", path, MessageOf(status))};
}

StatusOr<UniqueFd> OpenTrustedPath(const std::string& path, int flags) {
  UniqueFd fd(open(path.c_str(), O_PATH | O_CLOEXEC | flags));
  if (!fd.valid()) return StatusOfFileError(errno);
  return fd;
}

StatusOr<FileReply> DescribeRegularFile(int fd) {
  const std::optional<FileFacts> facts = RememberedFacts(fd);
  if (!facts) return StatusOfFileError(errno);
  if (!S_ISREG(facts->mode)) return Failure("it is not a regular file");
  return AskMount(fd, facts->device, {.kind = FileRequest::Kind::kDescribe});
}

}  // namespace

StatusOr<std::shared_ptr<const TargetRoot>> TargetRoot::Open(const std::string& directory) {
  StatusOr<UniqueFd> fd = OpenTrustedPath(directory, O_DIRECTORY);
  if (!fd.ok()) return AboutPath(directory, fd.status());
  return std::make_shared<const TargetRoot>(*std::move(fd));
}

StatusOr<std::shared_ptr<TargetFile>> TargetFile::Open(const TargetRoot* root, const std::string& path,
                                                       const FileReader* reader) {
  StatusOr<UniqueFd> fd = root ? ResolveInRoot(root->fd(), path, reader) : OpenTrustedPath(path, 0);
  if (!fd.ok()) return AboutPath(path, fd.status());
  const StatusOr<FileReply> description = DescribeRegularFile(fd->get());
  if (!description.ok()) return AboutPath(path, description.status());

  std::shared_ptr<TargetFile> file(new TargetFile);
  file->facts_ = description->facts;
  file->local_ = description->local;
  file->has_many_devices_ = description->has_many_devices;
  file->fd_ = file->local_ ? ReopenForReading(fd->get()) : *std::move(fd);
  if (!file->fd_.valid()) return AboutPath(path, StatusOfFileError(errno));
  return file;
}

std::shared_ptr<TargetFile> TargetFile::InMemory(std::string bytes) {
  std::shared_ptr<TargetFile> file(new TargetFile);
  file->facts_.size = bytes.size();
  file->bytes_ = std::move(bytes);
  return file;
}

StatusOr<FileFacts> TargetFile::Fill(uint64_t offset, std::span<std::byte> buffer) const {
  if (offset > facts_.size || buffer.size() > facts_.size - offset) return Failure("it is cut short");
  if (buffer.empty()) return facts_;
  if (!bytes_.empty()) {
    bytes_.copy(reinterpret_cast<char*>(buffer.data()), buffer.size(), offset);
    return facts_;
  }
  FileReply reply;
  for (size_t done = 0; done < buffer.size(); done += reply.size) {
    if (local_) {
      reply = ReadOpenFile(fd_.get(), offset + done, buffer.subspan(done));
      if (reply.error != 0) return StatusOfFileError(reply.error);
    } else {
      const FileRequest request{.kind = FileRequest::Kind::kRead,
                                .offset = offset + done,
                                .size = std::min(buffer.size() - done, FileAgent::kBufferBytes)};
      const StatusOr<FileReply> answer = AskMount(fd_.get(), facts_.device, request, &buffer[done]);
      if (absl::IsUnavailable(answer.status())) stalled_ = true;
      ASSIGN_OR_RETURN(reply, answer);
    }
    if (reply.size == 0) return FileChangedStatus();
  }
  return reply.facts;
}

Status TargetFile::Read(uint64_t offset, std::span<std::byte> buffer) const {
  ASSIGN_OR_RETURN(const FileFacts now, Fill(offset, buffer));
  return Differs(now) ? FileChangedStatus() : OkStatus();
}

// Renaming or deleting a file changes its other times, but not what it holds.
bool TargetFile::Differs(const FileFacts& now) const {
  return now.size != facts_.size || now.modified_nanos != facts_.modified_nanos;
}

void TargetFile::KeepCopy() { bytes_ = ReadText(0, facts_.size).value_or(""); }

uint32_t TargetFile::Generation() const {
  long generation = 0;  // The request says long, and file systems write an int.
  return local_ && ioctl(fd_.get(), FS_IOC_GETVERSION, &generation) == 0 ? generation : 0;
}

bool TargetFile::HasChanged() const {
  return fd_.valid() && Differs(RememberedFacts(fd_.get()).value_or(facts_));
}

StatusOr<std::string> TargetFile::ReadText(uint64_t offset, size_t size) const {
  std::string text(size, '\0');
  RETURN_IF_ERROR(Read(offset, std::as_writable_bytes(std::span(text))));
  return text;
}

Status TargetFile::ReadGrowing(uint64_t offset, std::span<std::byte> buffer) const {
  return Fill(offset, buffer).status();
}

bool TargetFile::TakeRecovery() const {
  return stalled_ && !IsMountStalled(facts_.device) && stalled_.exchange(false);
}

}  // namespace ptop
