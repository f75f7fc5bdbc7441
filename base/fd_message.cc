#include "base/fd_message.h"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace ptop {
namespace {

using PassedFds = std::array<int, kMaxPassedFds>;

struct FdMessage {
  FdMessage(const std::byte* data, size_t size) : part{const_cast<std::byte*>(data), size} {}

  iovec part;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(PassedFds))> control{};
  msghdr header{
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

}  // namespace

bool SendWithFds(int socket, Bytes message, std::span<const int> fds) {
  PassedFds passed{};
  size_t count = 0;
  for (const int fd : fds) {
    if (fd >= 0) passed.at(count++) = fd;
  }
  FdMessage out(message.data(), message.size());
  out.header.msg_controllen = count == 0 ? 0 : CMSG_SPACE(count * sizeof(int));
  if (cmsghdr* rights = CMSG_FIRSTHDR(&out.header)) {
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(count * sizeof(int));
    std::memcpy(CMSG_DATA(rights), passed.data(), count * sizeof(int));
  }
  return TEMP_FAILURE_RETRY(sendmsg(socket, &out.header, MSG_NOSIGNAL)) > 0;
}

bool ReceiveWithFds(int socket, std::span<std::byte> message, std::span<UniqueFd> fds) {
  FdMessage in(message.data(), message.size());
  const ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &in.header, MSG_CMSG_CLOEXEC));
  if (size <= 0) return false;
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&in.header); rights && rights->cmsg_type == SCM_RIGHTS) {
    PassedFds passed{};
    const size_t count = std::min<size_t>((rights->cmsg_len - CMSG_LEN(0)) / sizeof(int), passed.size());
    std::memcpy(passed.data(), CMSG_DATA(rights), count * sizeof(int));
    for (size_t index = 0; index < count; ++index) {
      UniqueFd fd(passed[index]);
      if (index < fds.size()) fds[index] = std::move(fd);
    }
  }
  return static_cast<size_t>(size) == message.size() && (in.header.msg_flags & MSG_TRUNC) == 0;
}

}  // namespace ptop
