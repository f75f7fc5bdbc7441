#pragma once

#include <cstddef>
#include <span>

#include "base/byte_reader.h"
#include "base/unique_fd.h"

namespace ptop {

// Datagrams of a fixed size that carry descriptors over a Unix socket. Neither call allocates, so a forked
// child of a threaded process may make them.

inline constexpr size_t kMaxPassedFds = 2;

// Negative descriptors are left out.
bool SendWithFds(int socket, Bytes message, std::span<const int> fds);
// Fills the start of `fds` with those that came. False at the end, and for a datagram of another size.
bool ReceiveWithFds(int socket, std::span<std::byte> message, std::span<UniqueFd> fds);

template <typename Plain>
std::span<std::byte> BytesOfObject(Plain& value) {
  return std::as_writable_bytes(std::span(&value, 1));
}
template <typename Plain>
Bytes BytesOfObject(const Plain& value) {
  return std::as_bytes(std::span(&value, 1));
}

}  // namespace ptop
