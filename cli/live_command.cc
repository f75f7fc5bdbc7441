#include "cli/live_command.h"

#include <fcntl.h>

#include <algorithm>
#include <csignal>

#include "base/log.h"
#include "cli/download_wait.h"
#include "cli/help/help_text.h"
#include "cli/options/perf_config.h"
#include "cli/options/sampling_options.h"
#include "cli/options/view_options.h"
#include "cli/output/presenter.h"
#include "collector/live/live_source.h"

namespace ptop {
namespace {

bool IsDeathByOurHand(int status) { return status == 128 + SIGTERM || status == 128 + SIGKILL; }

// A word that is not a program may have been meant as one of ptop's commands, or one of perf's.
Status WithCommandAdvice(const Status& failure, const std::vector<std::string>& command) {
  if (command.empty() || !MessageOf(failure).starts_with("cannot run")) return failure;
  const std::string& word = command.front();
  std::string advice;
  if (word == "record") {
    advice = "to save a profile, use: ptop -g -o FILE.pb.gz -- COMMAND";
  } else if (word == "annotate") {
    advice = "to annotate, press a in the view, or use --sym-annotate SYMBOL";
  } else if (word.ends_with(".data") || word.ends_with(".pb.gz")) {
    advice = "to read it, use: ptop report -i " + word;
  } else if (word.find('/') == std::string::npos) {
    advice = "ptop's own commands, which come before any option, are:";
    for (const CommandInfo& info : NamedCommands()) advice += fmt::format(" {}", info.name);
  }
  return Failure("{}\n{}", MessageOf(failure), advice);
}

class LiveCommand : public Command {
 public:
  CommandInfo Info() const override {
    return {
        .name = "top",
        .summary = "show where a machine or a program spends its time",
        .operands = "[[--] COMMAND...]",
        .operand_style = OperandStyle::kCommandLine,
        .description =
            "Samples the whole machine, a part of it, or a command and all that it starts. It takes the "
            "options of perf top.\n"
            "On a terminal it shows a live view, in which ? lists the keys. With --stdio, --format, -o or no "
            "terminal it prints a table at each refresh, or one report at the end of --duration or of the "
            "command.",
        .examples = {{"ptop -g", "The whole machine, with stacks"},
                     {"ptop -g -p 1234", "One process"},
                     {"ptop -g --stdio -- make -j8", "A command, with one report at its end"},
                     {"ptop -g --duration 30 -o cpu.html", "A flame graph of 30 seconds"},
                     {"ptop -g --wall -p 1234", "Where a process runs and waits, and for whom"},
                     {"ptop -e page-faults -s comm,sym", "Who causes page faults"}}};
  }

  std::vector<OptionGroup> Options() override {
    OptionGroup filters = FilterOptions(settings_);
    filters.options.insert(
        filters.options.end(),
        {SwitchInto(0, "idle", "Give idle time rows of its own", live_.resolve.keep_idle),
         Ignored('f', "count-filter", "N"), Refused('D', "dump-symtab", "ptop report -D dumps a recording")});
    return {TargetOptions(live_.target),
            EventOptions(live_.sampling),
            StackOptions(live_.sampling, settings_.call_graph),
            RefreshOptions(settings_),
            TableOptions(settings_),
            std::move(filters),
            OutputOptions(settings_),
            ResolverOptions(live_.resolve),
            AnnotateOptions(settings_)};
  }

  Status ReadConfig(const Arguments& arguments) override {
    settings_.verbose = arguments.Last("verbose") == "true";
    return ReadPerfConfig(settings_, live_.resolve);
  }

  StatusOr<int> Run(const Arguments& arguments) override {
    live_.target.command = arguments.operands;
    const SourceTraits traits = Traits();
    if (arguments.Last("children") == "true" && !traits.has_stacks) {
      Log(LogLevel::kWarning, "--children needs stacks: add -g");
    }
    ASSIGN_OR_RETURN(const std::unique_ptr<Presenter> presenter, Presenter::Open(settings_, traits));
    ASSIGN_OR_RETURN(const std::unique_ptr<LiveSource> source, Start(*presenter));

    std::optional<int> exit_status;
    const auto stop = [&] {
      if (exit_status) return;
      const bool cut_short = source->State().live && !presenter->interrupted();
      source->Stop();
      exit_status = source->EndCommand().value_or(0);
      // If ptop ended the command, because of --duration or a quit, its death by signal is not a failure.
      if (cut_short && IsDeathByOurHand(*exit_status)) exit_status = 0;
    };
    const Status status =
        presenter->Present(*source, {.stop = stop, .expects_end = !arguments.operands.empty()});
    stop();
    if (!status.ok() && !IsClosedPipe(status)) return status;
    return *exit_status;
  }

 private:
  SourceTraits Traits() const {
    const std::string& branches = live_.sampling.branch_filter;
    const bool branch_mode = !branches.empty() && branches.find("stack") == std::string::npos;
    return {
        .span = live_.target.command.empty() ? SourceTraits::Span::kEndless : SourceTraits::Span::kUntilExit,
        .mode = branch_mode ? Mode::kBranch : Mode::kNormal,
        .has_stacks = live_.sampling.stacks != StackCollection::kNone};
  }

  StatusOr<std::unique_ptr<LiveSource>> Start(const Presenter& presenter) {
    const ViewPlan& plan = presenter.plan();
    live_.store = plan.store;
    live_.resolve.needs = plan.needs;
    // Elapsed time is each thread's own, so a saved profile of it must tell them apart.
    live_.resolve.needs.threads |= live_.sampling.measured != Measured::kEvents;
    if (plan.kind != ViewPlan::Kind::kTerminalView) live_.resolve.await_downloads = AwaitDownloads;
    live_.sampling.reports_once = presenter.reports_once();
    live_.sampling.spare_registers = plan.kind == ViewPlan::Kind::kTerminalView;
    if (presenter.uses_standard_output()) live_.command_output = STDERR_FILENO;
    // The keys are for the view.
    if (plan.kind == ViewPlan::Kind::kTerminalView && isatty(STDIN_FILENO))
      no_input_.Reset(open("/dev/null", O_RDONLY | O_CLOEXEC));
    live_.command_input = no_input_.get();
    StatusOr<std::unique_ptr<LiveSource>> source = LiveSource::Start(live_);
    if (!source.ok()) return WithCommandAdvice(source.status(), live_.target.command);
    return source;
  }

  LiveOptions live_;
  ViewSettings settings_{.dialect = Dialect::kTop};
  UniqueFd no_input_;
};

}  // namespace

std::unique_ptr<Command> MakeLiveCommand() { return std::make_unique<LiveCommand>(); }

}  // namespace ptop
