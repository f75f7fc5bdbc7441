#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/status.h"
#include "net/http_client.h"
#include "symbols/dwarf/debuginfod_cache.h"
#include "symbols/files/target_file.h"

namespace ptop {

// Asks the servers in DEBUGINFOD_URLS for debug files, as the other DEBUGINFOD_ variables say. One thread.
class DebuginfodClient {
 public:
  struct Watcher {
    std::function<void(uint64_t received, uint64_t expected)> progress;  // Zero is expected if it is unknown.
    std::function<bool()> cancelled;
  };

  DebuginfodClient();

  std::shared_ptr<TargetFile> Cached(const std::string& build_id) const { return cache_.Find(build_id); }
  // From the cache, or else a server. The status is `not found` if all of them say that they lack it.
  StatusOr<std::shared_ptr<TargetFile>> Fetch(const std::string& build_id, const Watcher& watcher);

 private:
  struct Server {
    std::string url;
    bool must_sign = false;
  };

  Status FetchFrom(const Server& server, const std::string& build_id, const Watcher& watcher);
  Status Download(const Url& url, int fd, const Watcher& watcher);

  DebuginfodCache cache_ = DebuginfodCache::FromEnvironment();
  http::Client http_;
  std::vector<Server> servers_;
  http::Headers headers_;
  std::chrono::seconds longest_stall_;
  std::chrono::seconds longest_download_;
  uint64_t most_bytes_;
  int64_t retries_;
};

}  // namespace ptop
