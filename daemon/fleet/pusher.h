#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "daemon/fleet/secret.h"
#include "daemon/fleet/settings.h"
#include "daemon/history/history.h"
#include "net/http_client.h"

namespace ptop {

struct PushTiming {
  std::chrono::milliseconds look = std::chrono::seconds(2);  // For a new interval.
  std::chrono::milliseconds first_retry = std::chrono::seconds(1);
  std::chrono::milliseconds longest_retry = std::chrono::seconds(60);
  std::chrono::milliseconds reply = std::chrono::seconds(30);
  // Pyroscope rejects what is an hour old.
  std::chrono::milliseconds max_age = std::chrono::minutes(55);
};

// Sends history's intervals to Pyroscope in order, on a thread of its own. History is its queue, so it holds
// one interval, and catches up after an outage or a restart.
class Pusher {
 public:
  // Null if the settings leave it off.
  static StatusOr<std::unique_ptr<Pusher>> Make(const PushSettings& settings, History& history,
                                                const PushTiming& timing = {});
  ~Pusher();

  void Start();
  // Starts no further interval, and returns whether the thread has stopped. A push that is succeeding is
  // finished first, or the next Pusher would send it again and the server would count it twice.
  bool Drain();

 private:
  enum class Outcome { kAccepted, kGivenUp, kStopped };

  Pusher(History& history, const PushTiming& timing) : history_(history), timing_(timing) {}

  Status Configure(const PushSettings& settings);
  void Work();
  // False if it was stopped.
  bool PushInterval(const History::Unpushed& interval);
  Outcome PushPart(const std::string& plain, TimeRange range);
  std::string Describe(const StatusOr<http::Response>& response) const;
  // Logs only what differs from last time. Empty for none.
  void ReportTrouble(const std::string& trouble);
  int64_t OldestAcceptedNanos() const;
  // False, and sooner, if it is stopped.
  bool Sleep(std::chrono::milliseconds time);
  void SetDelivering(bool delivering);

  History& history_;
  const PushTiming timing_;
  std::optional<http::Client> client_;
  std::optional<Secret> secret_;
  std::string user_, server_name_, series_, trouble_;
  Url url_;
  http::Headers headers_;

  std::mutex mutex_;
  std::condition_variable stopping_changed_;
  bool stopping_ = false;
  bool draining_ = false;
  bool delivering_ = false;  // It has an interval under way, and no failure to wait out.
  std::thread thread_;
};

}  // namespace ptop
