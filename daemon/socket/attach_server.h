#pragma once

#include <cstdint>

#include "daemon/history/history.h"
#include "daemon/live_feed.h"
#include "daemon/socket/acceptor.h"
#include "daemon/socket/answer.h"
#include "daemon/socket/protocol.h"
#include "daemon/socket/unix_socket.h"

namespace ptop {

// Answers `ptop attach`. It sends profiles as they are stored and leaves the merging to the client, so a
// connection costs the daemon one thread and one profile of memory.
class AttachServer {
 public:
  AttachServer(int listener, const Access& access, History& history, LiveFeed& feed);

 private:
  void Serve(Connection& connection);
  Status Answer(Connection& connection, const protocol::Request& request, protocol::Summary& summary);
  Status SendNews(const protocol::Request& request, MessageSink send, protocol::Summary& summary);

  const Access access_;
  History& history_;
  LiveFeed& feed_;
  const uint64_t run_;
  Acceptor acceptor_;
};

}  // namespace ptop
