#include "daemon/daemon.h"

#include <malloc.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include <array>
#include <csignal>
#include <optional>
#include <vector>

#include "base/log.h"
#include "daemon/attach/times.h"
#include "daemon/fleet/pull_server.h"
#include "daemon/fleet/pusher.h"
#include "daemon/socket/attach_server.h"
#include "daemon/systemd.h"

namespace ptop {
namespace {

// The longest that the main thread sleeps: how soon a step of the clock is seen, and how often the watchdog
// hears.
constexpr int64_t kDaemonTickNanos = kNanosPerSecond;

UniqueFd TakeDaemonSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return UniqueFd(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

// Main thread only.
class Daemon {
 public:
  Daemon(const std::function<StatusOr<DaemonSettings>()>& reload, EventHelper& helper)
      : reload_(reload), helper_(helper) {}
  ~Daemon() { feed_.Close(); }

  Status Start(const DaemonSettings& settings) {
    socket_path_ = settings.socket;
    state_directory_ = settings.state_directory;
    ASSIGN_OR_RETURN(history_, History::Open(state_directory_, settings.retention));
    const Access access = Access::Default();
    if (UniqueFd inherited = systemd::TakeSocket(); inherited.valid()) {
      listener_ = std::make_unique<UnixListener>(std::move(inherited));
    } else {
      ASSIGN_OR_RETURN(listener_, UnixListener::Listen(socket_path_, access));
    }
    RETURN_IF_ERROR(Apply(settings));
    server_.emplace(listener_->fd(), access, *history_, feed_);
    Log(LogLevel::kInfo, "sampling {}; history is in {}", slicer_->source().State().title, state_directory_);
    return OkStatus();
  }

  Status Run() {
    systemd::SayReady();
    Status status;
    while (status.ok() && !stopping_) status = Step();
    systemd::SayStopping();
    status.Update(slicer_->Finish());
    return status;
  }

 private:
  // All that can fail comes before the first change.
  Status Apply(const DaemonSettings& settings) {
    ASSIGN_OR_RETURN(std::unique_ptr<Pusher> pusher, Pusher::Make(settings.push, *history_));
    ASSIGN_OR_RETURN(std::unique_ptr<PullServer> pull, PullServer::Make(settings.pull, feed_, pull_.get()));
    LiveOptions live = settings.live;
    live.resolve.frugal = true;
    live.open_event = [this](const OpenRequest& request) { return helper_.Open(request); };
    live.copier = [this](const CopierRequest& request) { return helper_.AskCopier(request); };
    ASSIGN_OR_RETURN(std::unique_ptr<LiveSource> source, Slicer::StartSource(std::move(live)));

    if (const Status ended = slicer_ ? slicer_->Finish() : OkStatus(); !ended.ok()) {
      LogLine(LogLevel::kWarning, MessageOf(ended));
    }
    slicer_ = std::make_unique<Slicer>(std::move(source), settings.interval_nanos, *history_, feed_);
    history_->SetRetention(settings.retention);
    Log(LogLevel::kInfo, "storing a profile every {}, for {} and in {} MiB at most",
        DescribeAge(absl::Nanoseconds(settings.interval_nanos)),
        DescribeAge(absl::Nanoseconds(settings.retention.keep_nanos)), settings.retention.max_bytes >> 20);
    if (pull_) draining_pulls_.push_back(std::move(pull_));
    pull_ = std::move(pull);
    next_pusher_ = std::move(pusher);
    HandOverExports();
    if (pull_) pull_->Start();
    for (const Note& note : slicer_->source().State().notes) LogLine(LogLevel::kWarning, note);
    return OkStatus();
  }

  // What was under way at a reload is finished under the old configuration.
  void HandOverExports() {
    std::erase_if(draining_pulls_, [](const std::unique_ptr<PullServer>& pull) { return pull->Drain(); });
    if (!next_pusher_ || (pusher_ && !pusher_->Drain())) return;
    pusher_ = *std::exchange(next_pusher_, std::nullopt);
    if (pusher_) pusher_->Start();
  }

  void Reload() {
    systemd::SayReloading();
    const StatusOr<DaemonSettings> settings = reload_();
    if (const Status status = settings.ok() ? Apply(*settings) : settings.status(); !status.ok()) {
      Log(LogLevel::kError, "{}; keeping the old configuration", MessageOf(status));
    } else if (settings->socket != socket_path_ || settings->state_directory != state_directory_) {
      Log(LogLevel::kWarning,
          "reloaded the configuration, but socket and state-dir change only with a restart");
    } else {
      Log(LogLevel::kInfo, "reloaded the configuration");
    }
    systemd::SayReady();
  }

  Status Step() {
    enum { kSignals, kDemand, kSource, kHelper };
    std::array<pollfd, 4> fds = {{{signals_.get(), POLLIN, 0},
                                  {feed_.demand_fd(), POLLIN, 0},
                                  {slicer_->source().wake_fd(), POLLIN, 0},
                                  {helper_.fd(), 0, 0}}};
    const int64_t wait = std::min(slicer_->NanosLeft(), kDaemonTickNanos);
    poll(fds.data(), fds.size(), static_cast<int>((wait + kNanosPerMilli - 1) / kNanosPerMilli));
    if (fds[kHelper].revents != 0) return Failure("the helper process that opens events has died");
    if (fds[kDemand].revents != 0 || fds[kSource].revents != 0 || slicer_->NanosLeft() == 0) {
      RETURN_IF_ERROR(slicer_->TakeSlice());
      if (const SourceState state = feed_.state(); !state.live) {
        Log(LogLevel::kInfo, "stopping: {}", state.ending);
        stopping_ = true;
      }
    }
    if (signalfd_siginfo signal{};
        fds[kSignals].revents != 0 && read(signals_.get(), &signal, sizeof signal) > 0) {
      if (signal.ssi_signo == SIGHUP) Reload();
      stopping_ |= signal.ssi_signo != SIGHUP;
    }
    HandOverExports();
    TellSystemd();
    return OkStatus();
  }

  // The watchdog hears only while this thread, the reader and the resolver all do their work.
  void TellSystemd() {
    const uint64_t now = NowNanos();
    if (now - told_at_ < kDaemonTickNanos / 2) return;
    told_at_ = now;
    if (const uint64_t progress = slicer_->source().Progress();
        std::exchange(progress_, progress) != progress) {
      systemd::SayAlive();
    }
    if (std::string line = slicer_->StatusLine(); line != status_line_) {
      systemd::SayStatus(status_line_ = std::move(line));
    }
  }

  const std::function<StatusOr<DaemonSettings>()>& reload_;
  EventHelper& helper_;
  const UniqueFd signals_ = TakeDaemonSignals();
  std::string socket_path_, state_directory_, status_line_;
  uint64_t told_at_ = 0;
  uint64_t progress_ = 0;
  bool stopping_ = false;

  // Each uses those above it.
  LiveFeed feed_;
  std::unique_ptr<History> history_;
  std::unique_ptr<Slicer> slicer_;
  std::unique_ptr<UnixListener> listener_;
  std::optional<AttachServer> server_;
  std::unique_ptr<PullServer> pull_;
  std::vector<std::unique_ptr<PullServer>> draining_pulls_;
  std::unique_ptr<Pusher> pusher_;
  std::optional<std::unique_ptr<Pusher>> next_pusher_;  // It holds null if a reload turned pushing off.
};

}  // namespace

Status RunDaemon(const DaemonSettings& settings, const std::function<StatusOr<DaemonSettings>()>& reload,
                 EventHelper& helper) {
  umask(0077);
  signal(SIGPIPE, SIG_IGN);
  // Threads take turns with large profiles, and an arena for each would keep that memory many times over.
  mallopt(M_ARENA_MAX, 2);
  Daemon daemon(reload, helper);
  RETURN_IF_ERROR(daemon.Start(settings));
  return daemon.Run();
}

}  // namespace ptop
