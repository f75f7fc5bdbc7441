#include "tests/symbols/fuse_mock.h"

#include <fcntl.h>
#include <linux/fuse.h>
#include <poll.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <cstring>

#include "base/files.h"

namespace ptop {
namespace {

template <typename Plain>
std::string FuseBytes(const Plain& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <typename Plain>
Plain FuseField(const std::string& request, size_t offset) {
  Plain value{};
  request.copy(reinterpret_cast<char*>(&value), sizeof value, offset);
  return value;
}

}  // namespace

FuseMock::FuseMock(std::string content)
    : content_(std::move(content)), device_(open("/dev/fuse", O_RDWR | O_CLOEXEC)) {
  const std::string options =
      fmt::format("fd={},rootmode=40000,user_id={},group_id={}", device_.get(), getuid(), getgid());
  if (device_.valid() && unshare(CLONE_NEWNS) == 0 &&
      mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
      mount("mock", folder_.path().c_str(), "fuse", MS_NOSUID | MS_NODEV, options.c_str()) == 0)
    server_ = std::thread([this] { Serve(); });
}

FuseMock::~FuseMock() {
  if (!mounted()) return;
  stopping_ = true;
  server_.join();
  device_.Reset();
  umount2(folder_.path().c_str(), MNT_DETACH);
}

void FuseMock::Serve() {
  std::vector<std::string> waiting;
  std::string buffer(1 << 16, '\0');
  while (!stopping_) {
    pollfd wanted{.fd = device_.get(), .events = POLLIN};
    const ssize_t size = poll(&wanted, 1, 10) > 0 ? read(device_.get(), buffer.data(), buffer.size()) : 0;
    if (size > 0) waiting.push_back(buffer.substr(0, size));
    std::erase_if(waiting, [&](const std::string& request) {
      const uint32_t opcode = FuseField<fuse_in_header>(request, 0).opcode;
      if (opcode == FUSE_FORGET || opcode == FUSE_BATCH_FORGET || opcode == FUSE_INTERRUPT) return true;
      if (stalled && opcode != FUSE_INIT && opcode != FUSE_RELEASE) return false;
      if (opcode == FUSE_READ) std::this_thread::sleep_for(std::chrono::milliseconds(delay_millis));
      Answer(request);
      return true;
    });
    unanswered = static_cast<int>(waiting.size());
  }
}

void FuseMock::Answer(const std::string& request) const {
  const auto header = FuseField<fuse_in_header>(request, 0);
  const fuse_attr file{.ino = 2, .size = content_.size(), .mode = S_IFREG | 0644, .nlink = 1};
  const fuse_attr root{.ino = FUSE_ROOT_ID, .mode = S_IFDIR | 0755, .nlink = 2};
  std::string body;
  int error = 0;
  if (header.opcode == FUSE_INIT) {
    body = FuseBytes(fuse_init_out{
        .major = FUSE_KERNEL_VERSION, .minor = 26, .max_readahead = 1 << 17, .max_write = 4096});
  } else if (header.opcode == FUSE_LOOKUP) {
    body = FuseBytes(fuse_entry_out{.nodeid = 2, .attr = file});
  } else if (header.opcode == FUSE_GETATTR) {
    body = FuseBytes(fuse_attr_out{.attr = header.nodeid == FUSE_ROOT_ID ? root : file});
  } else if (header.opcode == FUSE_OPEN) {
    body = FuseBytes(fuse_open_out{});
  } else if (header.opcode == FUSE_READ) {
    const auto wanted = FuseField<fuse_read_in>(request, sizeof header);
    body = content_.substr(std::min<uint64_t>(wanted.offset, content_.size()), wanted.size);
  } else if (header.opcode != FUSE_FLUSH && header.opcode != FUSE_RELEASE) {
    error = -ENOSYS;
  }
  const fuse_out_header out{static_cast<uint32_t>(sizeof out + body.size()), error, header.unique};
  WriteAll(device_.get(), FuseBytes(out) + body).IgnoreError();
}

}  // namespace ptop
