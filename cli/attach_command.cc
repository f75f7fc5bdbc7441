#include "cli/attach_command.h"

#include <absl/time/clock.h>

#include <algorithm>

#include "base/clock.h"
#include "base/log.h"
#include "base/time_range.h"
#include "cli/options/perf_config.h"
#include "cli/options/values.h"
#include "cli/options/view_options.h"
#include "cli/output/presenter.h"
#include "daemon/attach/attach_source.h"
#include "daemon/attach/times.h"
#include "daemon/socket/unix_socket.h"

namespace ptop {
namespace {

class AttachCommand : public Command {
 public:
  CommandInfo Info() const override {
    return {
        .name = "attach",
        .summary = "show a daemon's present or past",
        .description =
            "Shows what ptop daemon samples, in the same views and formats: live, or any window of its "
            "history. It needs no privilege but to be root, the daemon's user or in the group ptop.\n"
            "TIME is an age such as 10m, 2h or 3d; a time of day such as 03:12; today or yesterday, with or "
            "without one; or ISO 8601. A window grows to the edges of the profiles that are stored.",
        .examples = {
            {"ptop attach", "The last minute, live, under a timeline of the past"},
            {"ptop attach --since 03:10 --until 03:15", "Last night's spike"},
            {"ptop attach --since 03:10 --until 03:15 --wall", "Where threads stalled then"},
            {"ptop attach --since 1h --unit nginx -o nginx.html",
             "One service's last hour, as a flame graph"},
            {"ptop attach --since 10m --baseline 'yesterday 14:00'", "What changed since yesterday"},
            {"ptop attach --state-dir /mnt/var/lib/ptop", "All the history on another machine's disk"}}};
  }

  std::vector<OptionGroup> Options() override {
    Filter& filter = settings_.view.query.filter;
    CgroupFilter& cgroups = attach_.filter;
    OptionGroup filters = FilterOptions(settings_);
    filters.options.insert(
        filters.options.begin(),
        {Valued(0, "unit", "UNITS", "Keep these systemd units; shares are of their samples",
                Append(cgroups.units, ParseNames)),
         Valued(0, "container", "IDS", "Keep these containers, by id or its start",
                Append(cgroups.containers, ParseNames)),
         Valued('G', "cgroup", "CGROUPS", "Keep these cgroups and those below",
                Append(cgroups.cgroups, ParseNames)),
         Valued('p', "pid", "PIDS", "Keep these processes", Append(filter.pids, ParseIds)),
         Valued('t', "tid", "TIDS", {}, Append(filter.tids, ParseIds)),
         Valued('C', "cpu", "CPUS", {}, Append(filter.cpus, ParseCpus))});
    OptionGroup graphs = CallGraphOptions(settings_);
    graphs.options.push_back(Ignored('g', ""));
    return {
        {"History",
         {Valued(0, "since", "TIME", "Show the window that begins then", StoreText(since_)),
          Valued(0, "until", "TIME", "And ends then (now)", StoreText(until_)),
          Valued(0, "baseline", "TIME", "Compare with the window of the same length that begins then",
                 StoreText(baseline_)),
          StallOption("wall", "Show the stalls of busy threads beside their CPU time", StallView::kWall),
          StallOption("off-cpu", "Show only the stalls of blocked threads", StallView::kBlocked),
          Valued(0, "socket", "PATH", "The daemon's socket (/run/ptop/ptop.sock)", StoreText(attach_.socket)),
          Valued(0, "state-dir", "DIR",
                 "Read this directory's history with no daemon, and change nothing in it",
                 StoreText(attach_.state_directory))}},
        RefreshOptions(settings_),
        TableOptions(settings_),
        std::move(graphs),
        std::move(filters),
        OutputOptions(settings_)};
  }

  Status ReadConfig(const Arguments& arguments) override {
    settings_.verbose = arguments.Last("verbose") == "true";
    ResolveOptions unused;
    return ReadPerfConfig(settings_, unused);
  }

  StatusOr<int> Run(const Arguments& arguments) override {
    const bool has_directory = arguments.Last("state-dir").has_value();
    if (has_directory && attach_.state_directory.empty()) return UsageError("--state-dir needs a directory");
    if (has_directory && arguments.Last("socket"))
      return UsageError("--state-dir reads history with no daemon, so it cannot go with --socket");
    RETURN_IF_ERROR(ChooseWindows());
    if (settings_.inline_frames.value_or(false) || settings_.memory_mode ||
        settings_.call_graph.style.merge != CallGraphStyle::Merge::kFunction) {
      return UsageError(
          "the daemon keeps only functions: no addresses, lines, inlined frames or memory accesses");
    }
    settings_.inline_frames = false;
    const SourceTraits traits{
        .span = window_ || has_directory ? SourceTraits::Span::kComplete : SourceTraits::Span::kEndless,
        .has_stacks = true,
        .has_baseline = baseline_window_.has_value(),
        .has_past = true};
    ASSIGN_OR_RETURN(const std::unique_ptr<Presenter> presenter, Presenter::Open(settings_, traits));
    const ViewPlan& plan = presenter->plan();

    attach_.store = plan.store;
    attach_.store.count_instructions = false;
    attach_.time_slice_nanos = plan.needs.time_slice_nanos;
    if (plan.kind == ViewPlan::Kind::kTerminalView) {
      attach_.recent_nanos = 60 * kNanosPerSecond;
      attach_.store.log_bytes = 0;  // Its timeline reads history.
    }
    Presenter::Extras extras;
    if (baseline_window_) {
      ASSIGN_OR_RETURN(extras.baseline, ReadBaseline(plan.view.query));
    }
    ASSIGN_OR_RETURN(const std::unique_ptr<AttachSource> source, AttachSource::Open(attach_, window_));
    // The terminal view shows the gap, and can move out of it.
    if (plan.kind != ViewPlan::Kind::kTerminalView) RETURN_IF_ERROR(source->CheckWindowHasHistory());
    RETURN_IF_ERROR(presenter->Present(*source, extras));
    return 0;
  }

 private:
  Option StallOption(std::string_view name, std::string_view help, StallView view) {
    return Switch(0, name, help, [this, view](bool on) { attach_.stalls = on ? view : StallView::kHidden; });
  }

  Status ChooseWindows() {
    if (since_.empty()) {
      return until_.empty() && baseline_.empty() ? OkStatus()
                                                 : UsageError("--until and --baseline need --since");
    }
    const absl::Time now = absl::Now();
    ASSIGN_OR_RETURN(window_, ParseWindow(since_, until_, now));
    if (baseline_.empty()) return OkStatus();
    ASSIGN_OR_RETURN(const absl::Time time, ParseMoment(baseline_, now));
    const int64_t begin = absl::ToUnixNanos(time);
    if (begin >= window_->begin_epoch_nanos) {
      return UsageError("--baseline {} must begin before --since {}", baseline_, since_);
    }
    baseline_window_ = {begin, begin + OverlapNanos(*window_, {0, absl::ToUnixNanos(now)})};
    return OkStatus();
  }

  StatusOr<std::shared_ptr<const Profile>> ReadBaseline(Query query) const {
    ASSIGN_OR_RETURN(const std::unique_ptr<AttachSource> source,
                     AttachSource::Open(attach_, baseline_window_));
    RETURN_IF_ERROR(source->CheckWindowHasHistory());
    const SourceState state = source->State();
    Log(LogLevel::kInfo, "the baseline is {}", state.title);
    for (const Note& note : state.notes) Log(LogLevel::kWarning, "baseline: {}", note.text);
    query.filter = {};
    Profile baseline = source->store().Export(query);
    baseline.provenance.name = state.title;
    return std::make_shared<const Profile>(std::move(baseline));
  }

  AttachOptions attach_{.socket = kDefaultSocketPath};
  ViewSettings settings_{.dialect = Dialect::kTop};
  std::string since_, until_, baseline_;
  std::optional<TimeRange> window_, baseline_window_;
};

}  // namespace

std::unique_ptr<Command> MakeAttachCommand() { return std::make_unique<AttachCommand>(); }

}  // namespace ptop
