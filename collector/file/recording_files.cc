#include "collector/file/recording_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "base/clock.h"
#include "base/files.h"
#include "base/safe_text.h"
#include "base/text.h"
#include "collector/file/file_limits.h"
#include "collector/file/mapped_input.h"

namespace ptop {
namespace {

constexpr size_t kResidentFileBytes = size_t{8} << 20;

}  // namespace

void RecordingFiles::Part::Measure(const struct stat& info) {
  size = info.st_size;
  written_epoch_nanos = static_cast<int64_t>(info.st_mtim.tv_sec * kNanosPerSecond + info.st_mtim.tv_nsec);
}

StatusOr<RecordingFiles> RecordingFiles::Open(UniqueFd fd, std::string start, std::string name) {
  struct stat info = {};
  if (fstat(fd.get(), &info) != 0) return Failure("cannot read {}: {}", SafeText(name), ErrnoText(errno));
  RecordingFiles files;
  if (S_ISDIR(info.st_mode)) {
    files.directory_ = std::move(fd);
    files.directory_path_ = name.ends_with('/') ? std::move(name) : name + "/";
    RETURN_IF_ERROR(files.AddPart("data"));
    return files;
  }
  files.directory_path_ = name.substr(0, name.size() - BaseName(name).size());
  files.seekable_ = S_ISREG(info.st_mode) && lseek(fd.get(), 0, SEEK_CUR) == static_cast<off_t>(start.size());
  files.kept_ = std::move(start);
  files.parts_.push_back({std::move(fd), SafeText(name)});
  if (files.seekable_) files.parts_[0].Measure(info);
  return files;
}

Status RecordingFiles::AddPart(const std::string& base_name) {
  Part part{UniqueFd(openat(directory_.get(), base_name.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)), ""};
  const int error = errno;
  part.name = SafeText(directory_path_ + base_name);
  if (!part.fd.valid()) return Failure("cannot open {}: {}", part.name, ErrnoText(error));
  struct stat info = {};
  if (fstat(part.fd.get(), &info) != 0 || !S_ISREG(info.st_mode)) {
    return Failure("{} is not a regular file, so its directory is not a recording", part.name);
  }
  part.Measure(info);
  parts_.push_back(std::move(part));
  return OkStatus();
}

Status RecordingFiles::AddSiblings() {
  if (!directory_.valid()) directory_.Reset(open((directory_path_ + ".").c_str(), O_RDONLY | O_CLOEXEC));
  for (size_t number = 0;; ++number) {
    const std::string base_name = fmt::format("data.{}", number);
    if (faccessat(directory_.get(), base_name.c_str(), F_OK, 0) != 0) return OkStatus();
    if (number == kMaxDirectoryFiles) {
      return Failure("{} has more than the limit of {} data files", name(), kMaxDirectoryFiles);
    }
    RETURN_IF_ERROR(AddPart(base_name));
  }
}

std::string RecordingFiles::SavedKallsyms() const {
  constexpr const char* kPath = "kcore_dir/kallsyms";
  struct stat info = {};
  const bool saved = fstatat(directory_.get(), kPath, &info, 0) == 0 && S_ISREG(info.st_mode);
  return saved ? directory_path_ + kPath : "";
}

Status RecordingFiles::MakeSeekable() {
  if (seekable_) return OkStatus();
  const char* chosen = secure_getenv("TMPDIR");
  const std::string directory = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
  const auto failure = [&](const std::string& reason) {
    return Failure("cannot copy {} to {}: {}; set TMPDIR, or name the file with -i", name(), directory,
                   reason);
  };
  std::string path = directory + "/ptop-XXXXXX";
  UniqueFd copy(mkostemp(path.data(), O_CLOEXEC));
  if (!copy.valid()) return failure(ErrnoText(errno));
  unlink(path.c_str());
  std::vector<std::byte> block(size_t{256} << 10);
  for (uint64_t& size = parts_[0].size;;) {
    const StatusOr<size_t> count = ReadPipe(size, block, false);
    if (!count.ok()) return ErrorAt(0, size, count.status());
    if (*count == 0) break;
    const Status written = WriteAll(copy.get(), AsText(Bytes(block).first(*count)));
    if (!written.ok()) return failure(MessageOf(written));
    size += *count;
  }
  parts_[0].fd = std::move(copy);
  seekable_ = true;
  return OkStatus();
}

StatusOr<size_t> RecordingFiles::ReadPipe(uint64_t offset, std::span<std::byte> out, bool keep) {
  if (offset < kept_.size()) return kept_.copy(reinterpret_cast<char*>(out.data()), out.size(), offset);
  if (keep && kept_.size() > kMaxHeaderBytes) {
    return Failure("a pipe may send {} MiB before its first sample; save it to a file",
                   kMaxHeaderBytes >> 20);
  }
  const ssize_t count = TEMP_FAILURE_RETRY(read(parts_[0].fd.get(), out.data(), out.size()));
  if (count < 0) return Failure("{}", ErrnoText(errno));
  if (keep) kept_ += AsText(out.first(count));
  return count;
}

StatusOr<std::string> RecordingFiles::ReadRange(uint64_t offset, size_t size) {
  if (seekable_ && offset >= parts_[0].size) return "";
  std::string bytes(seekable_ ? std::min<uint64_t>(size, parts_[0].size - offset) : size, '\0');
  size_t done = 0;
  while (done < bytes.size()) {
    const std::span<std::byte> out = std::as_writable_bytes(std::span(bytes)).subspan(done);
    const StatusOr<size_t> count = seekable_ ? ReadFileRange(parts_[0].fd.get(), offset + done, out)
                                             : ReadPipe(offset + done, out, true);
    if (!count.ok()) return ErrorAt(0, offset + done, count.status());
    if (*count == 0) break;
    done += *count;
  }
  bytes.resize(done);
  return bytes;
}

std::unique_ptr<ByteInput> RecordingFiles::Input(size_t part, uint64_t offset, uint64_t size, bool last) {
  if (seekable_) {
    offset = std::min(offset, parts_[part].size);
    return OpenFileRange(parts_[part].fd.get(), offset, std::min(size, parts_[part].size - offset),
                         std::max(kResidentFileBytes / parts(), size_t{256} << 10));
  }
  return std::make_unique<BufferedInput>([this, offset, last](std::span<std::byte> out) mutable {
    StatusOr<size_t> count = ReadPipe(offset, out, !last);
    offset += count.value_or(0);
    return count;
  });
}

Status RecordingFiles::ErrorAt(size_t part, uint64_t offset, const Status& cause) const {
  return Failure("cannot read {} at offset {:#x}: {}", name(part), offset, MessageOf(cause));
}

}  // namespace ptop
