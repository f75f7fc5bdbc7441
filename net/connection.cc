#include "net/connection.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

namespace ptop {
namespace {

bool PollUntil(int fd, short events, std::chrono::steady_clock::time_point deadline) {
  while (true) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    if (left.count() <= 0) return false;
    pollfd wanted{fd, events, 0};
    if (poll(&wanted, 1, static_cast<int>(left.count())) > 0) return true;
  }
}

}  // namespace

Connection::Connection(UniqueFd fd, std::chrono::milliseconds allowed) : fd_(std::move(fd)) {
  Allow(allowed);
}

void Connection::Allow(std::chrono::milliseconds from_now) { deadline_ = Clock::now() + from_now; }

bool Connection::Await(short events) const {
  if (!cancelled_) return PollUntil(fd(), events, deadline_);
  while (!timed_out()) {
    if (PollUntil(fd(), events, std::min(deadline_, Clock::now() + kCancelCheckPause))) return true;
  }
  return false;
}

size_t Connection::ReadSome(std::span<char> buffer) {
  while (Await(POLLIN)) {
    const ssize_t count = recv(fd(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    ended_ = count == 0;
    if (count >= 0) return count;
    if (errno != EAGAIN && errno != EINTR) break;
  }
  return 0;
}

bool Connection::ReadExactly(std::span<char> buffer) {
  while (!buffer.empty()) {
    const size_t count = ReadSome(buffer);
    if (count == 0) return false;
    buffer = buffer.subspan(count);
  }
  return true;
}

bool Connection::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = send(fd(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if ((errno != EAGAIN && errno != EINTR) || !Await(POLLOUT)) {
      return false;
    }
  }
  return true;
}

bool Connection::Linger(std::chrono::milliseconds time) const {
  return !PollUntil(fd(), POLLRDHUP, Clock::now() + time);
}

void Connection::Abort() { shutdown(fd(), SHUT_RDWR); }

}  // namespace ptop
