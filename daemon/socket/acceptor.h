#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <list>
#include <thread>

#include "base/unique_fd.h"
#include "net/connection.h"

namespace ptop {

// Serves each connection to a listening socket on a thread of its own. At the limit a newcomer displaces the
// oldest that has not been admitted, or else the oldest, so stuck peers cannot keep others out.
class Acceptor {
 public:
  static constexpr size_t kMaxConnections = 32;
  static constexpr std::chrono::seconds kRequestTime{5};

  using Handler = std::function<void(Connection&)>;

  // `listener` must outlive this.
  Acceptor(int listener, Handler handler);
  // Aborts every connection, and waits for the handlers.
  ~Acceptor();

  // Takes no more connections, and no longer needs the listener. Tells whether all handlers have ended.
  bool Drain();

 private:
  struct Client {
    explicit Client(UniqueFd fd) : connection(std::move(fd), kRequestTime) {}

    Connection connection;
    bool displaced = false;
    std::atomic<bool> done = false;
    std::thread thread;
  };

  void Work();
  void Take(UniqueFd fd);

  const int listener_;
  const Handler handler_;
  const UniqueFd stop_;
  std::list<Client> clients_;  // Oldest first. The accepting thread's own.
  std::thread thread_;
};

}  // namespace ptop
