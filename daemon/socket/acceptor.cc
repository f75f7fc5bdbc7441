#include "daemon/socket/acceptor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "base/log.h"

namespace ptop {

Acceptor::Acceptor(int listener, Handler handler)
    : listener_(listener), handler_(std::move(handler)), stop_(eventfd(0, EFD_CLOEXEC)) {
  fcntl(listener_, F_SETFL, fcntl(listener_, F_GETFL) | O_NONBLOCK);
  thread_ = std::thread(&Acceptor::Work, this);
}

Acceptor::~Acceptor() {
  Drain();
  for (Client& client : clients_) client.connection.Abort();
  for (Client& client : clients_) client.thread.join();
}

bool Acceptor::Drain() {
  if (thread_.joinable()) {
    eventfd_write(stop_.get(), 1);
    thread_.join();
  }
  return std::all_of(clients_.begin(), clients_.end(),
                     [](const Client& client) { return client.done.load(); });
}

void Acceptor::Work() {
  std::array<pollfd, 2> wanted = {{{stop_.get(), POLLIN, 0}, {listener_, POLLIN, 0}}};
  while (wanted[0].revents == 0) {
    if (poll(wanted.data(), wanted.size(), -1) <= 0 || wanted[1].revents == 0) continue;
    clients_.remove_if([](Client& client) {
      if (!client.done) return false;
      client.thread.join();
      return true;
    });
    UniqueFd fd(accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (fd.valid()) {
      Take(std::move(fd));
    } else if (errno != EAGAIN && errno != ECONNABORTED) {
      poll(wanted.data(), 1, 100);  // Out of descriptors: the listener stays readable.
    }
  }
}

void Acceptor::Take(UniqueFd fd) {
  // Displaced handlers end at once, unless they wait for the disk.
  if (clients_.size() >= 2 * kMaxConnections) return;
  size_t present = 0;
  Client* victim = nullptr;
  for (Client& client : clients_) {
    if (client.displaced) continue;
    ++present;
    if (!victim || (victim->connection.admitted() && !client.connection.admitted())) victim = &client;
  }
  if (victim && present >= kMaxConnections) {
    victim->displaced = true;
    victim->connection.Abort();
  }
  Client& client = clients_.emplace_back(std::move(fd));
  try {
    client.thread = std::thread([this, &client] {
      handler_(client.connection);
      client.connection.Abort();
      client.done = true;
    });
  } catch (const std::system_error& error) {
    Log(LogLevel::kWarning, "cannot serve a client: {}", error.what());
    clients_.pop_back();
  }
}

}  // namespace ptop
