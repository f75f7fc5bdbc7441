#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/note.h"
#include "base/status.h"
#include "daemon/socket/protocol.h"

namespace ptop {

struct DaemonReply {
  protocol::Summary summary;
  std::vector<std::string> profiles;  // Packed.
  std::string title;
  std::vector<Note> notes;
  std::vector<std::optional<double>> loads;
  std::vector<TimeRange> stalls;
};

// An Unavailable error if the daemon is not there, or stops answering.
StatusOr<DaemonReply> AskDaemon(const std::string& socket_path, const protocol::Request& request);
// The second half of that. An Aborted error if it is worth asking again.
StatusOr<DaemonReply> ReadDaemonReply(Connection& connection, const std::string& path);
// The same answers about the past, from a state directory and with no daemon. Changes nothing there.
StatusOr<DaemonReply> AskStateDirectory(const std::string& path, const protocol::Request& request);

}  // namespace ptop
