#include "cli/report_command.h"

#include <sys/stat.h>

#include "base/log.h"
#include "cli/input_file.h"
#include "cli/options/perf_config.h"
#include "cli/options/sampling_options.h"
#include "cli/options/view_options.h"
#include "cli/output/presenter.h"

namespace ptop {
namespace {

bool AreOneFile(const std::string& first, const std::string& second) {
  struct stat a {};
  struct stat b {};
  return stat(first.c_str(), &a) == 0 && stat(second.c_str(), &b) == 0 && S_ISREG(a.st_mode) &&
         a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

// What report and diff share.
class FileCommand : public Command {
 public:
  std::vector<OptionGroup> Options() override {
    OptionGroup input = {"Input", OwnOptions()};
    input.options.insert(
        input.options.end(),
        {SwitchInto('f', "force", "Read a file that another user owns", force_),
         Valued(0, "time", "START,END", "Keep this part, in the recording's seconds or as 10%-20%",
                StoreText(time_window_)),
         SwitchInto('b', "branch-stack", "Rows are branches; on if the recording has them", branch_mode_),
         SwitchInto(0, "group", "Show the events of a group side by side; on by default",
                    settings_.view.query.side_by_side),
         Ignored(0, "skip-empty"), Refused('T', "threads", "-s tid gives a row to each thread"),
         Refused('I', "show-info", "--header prints what ptop knows"), Refused('m', "modules"),
         Refused(0, "branch-history"), Refused(0, "total-cycles"), Refused(0, "itrace"), Refused(0, "tasks"),
         Refused(0, "mmaps"), Refused(0, "samples"), Refused(0, "raw-trace"), Refused(0, "stitch-lbr"),
         Refused(0, "switch-on"), Refused(0, "switch-off"), Refused(0, "show-on-off-events")});
    return {std::move(input),          TableOptions(settings_),  CallGraphOptions(settings_),
            FilterOptions(settings_),  OutputOptions(settings_), ResolverOptions(resolve_),
            AnnotateOptions(settings_)};
  }

  Status ReadConfig(const Arguments& arguments) override {
    settings_.verbose = arguments.Last("verbose") == "true";
    return ReadPerfConfig(settings_, resolve_);
  }

 protected:
  virtual std::vector<Option> OwnOptions() { return {}; }

  StatusOr<InputFile> OpenInput(const std::string& path) const {
    ASSIGN_OR_RETURN(InputFile input, InputFile::Open(path, force_));
    if (AreOneFile(path == "-" ? "/dev/stdin" : input.name(), settings_.output_path)) {
      return UsageError("-o would replace {}, which is the input", settings_.output_path);
    }
    return input;
  }

  SourceTraits TraitsOf(const InputFile& input) const {
    return {.mode = branch_mode_.value_or(input.has_branches()) ? Mode::kBranch : Mode::kNormal,
            .has_stacks = input.has_stacks()};
  }

  StatusOr<std::unique_ptr<Source>> Read(InputFile& input, const ViewPlan& plan) const {
    ReadOptions options{.resolve = resolve_, .histograms = plan.histograms, .time_window = time_window_};
    options.resolve.needs = plan.needs;
    options.resolve.keep_idle = true;
    return input.Read(std::move(options));
  }

  ViewSettings settings_{.dialect = Dialect::kReport};

 private:
  ResolveOptions resolve_;
  bool force_ = false;
  std::string time_window_;
  std::optional<bool> branch_mode_;
};

class ReportCommand : public FileCommand {
 public:
  CommandInfo Info() const override {
    return {.name = "report",
            .summary = "show a perf.data recording or a pprof profile",
            .operands = "[FILE]",
            .description =
                "Reads what perf record, ptop -o FILE.pb.gz or another writer of pprof has saved, and shows "
                "it in "
                "the same views and formats as live samples. It takes the options of perf report.",
            .examples = {{"ptop report", "Browse ./perf.data"},
                         {"ptop report -i cpu.pb.gz", "Browse a pprof profile"},
                         {"ptop report --stdio -g none -E 20", "The top 20 rows, as text"},
                         {"ptop report -s dso --no-children", "Time in each library"},
                         {"ptop report -o profile.html", "A flame graph"}}};
  }

  StatusOr<int> Run(const Arguments& arguments) override {
    if (arguments.operands.size() > (path_.empty() ? 1 : 0)) {
      return UsageError("unexpected argument '{}': report reads one file", arguments.operands.back());
    }
    ASSIGN_OR_RETURN(InputFile input, OpenInput(arguments.operands.empty() ? path_ : arguments.operands[0]));
    RETURN_IF_ERROR(header_only_ || stats_ || dump_ ? Describe(input) : Show(input));
    return 0;
  }

 private:
  std::vector<Option> OwnOptions() override {
    return {
        Valued('i', "input", "FILE", "The file to read; - for standard input (perf.data)", StoreText(path_)),
        SwitchInto(0, "header", "Print how and where the file was made, then the report", header_),
        SwitchInto(0, "header-only", "Print only that", header_only_),
        SwitchInto(0, "stats", "Count the records of each kind", stats_),
        SwitchInto('D', "dump-raw-trace", "Print every record, with its registers and stacks", dump_)};
  }

  Status Show(InputFile& input) {
    if (header_ && !settings_.terminal_view) settings_.terminal_view = false;
    ASSIGN_OR_RETURN(const std::unique_ptr<Presenter> presenter, Presenter::Open(settings_, TraitsOf(input)));
    ASSIGN_OR_RETURN(const std::unique_ptr<Source> source, Read(input, presenter->plan()));
    return presenter->Present(*source, {.preamble = header_ ? input.HeaderText() : ""});
  }

  Status Describe(const InputFile& input) const {
    if (settings_.format.value_or(OutputFormat::kText) != OutputFormat::kText) {
      return UsageError("-D, --stats and --header-only print only text");
    }
    if (!header_only_ && input.recording() == nullptr) {
      return Failure("{} is a pprof profile, which has no records to dump or count", input.name());
    }
    ASSIGN_OR_RETURN(const std::unique_ptr<Output> output, OpenOutput(settings_, /*paged=*/true));
    if (header_ || header_only_) RETURN_IF_ERROR(output->Write(input.HeaderText()));
    if (header_only_) return output->Finish();
    if (dump_) {
      RETURN_IF_ERROR(
          input.recording()->Dump([&output](std::string_view text) { return output->Write(text); }));
    } else {
      ASSIGN_OR_RETURN(const std::string text, input.recording()->StatsText());
      RETURN_IF_ERROR(output->Write(text));
    }
    return output->Finish();
  }

  std::string path_;
  bool header_ = false;
  bool header_only_ = false;
  bool stats_ = false;
  bool dump_ = false;
};

class DiffCommand : public FileCommand {
 public:
  CommandInfo Info() const override {
    return {
        .name = "diff",
        .summary = "show what got hotter and colder between two profiles",
        .operands = "OLD NEW",
        .description =
            "Each file is a perf.data recording or a pprof profile. Rows match by name, so a rebuilt program "
            "compares with its old self. Only changes larger than sampling noise are flagged.",
        .examples = {{"ptop diff before.pb.gz after.pb.gz", "Browse the changes"},
                     {"ptop diff perf.data.old perf.data --stdio", "Print them"},
                     {"ptop diff old.pb.gz new.pb.gz -o diff.html", "A flame graph coloured by change"}}};
  }

  StatusOr<int> Run(const Arguments& arguments) override {
    if (arguments.operands.size() != 2) return UsageError("diff takes two files, OLD and NEW");
    ASSIGN_OR_RETURN(InputFile old_file, OpenInput(arguments.operands[0]));
    ASSIGN_OR_RETURN(InputFile new_file, OpenInput(arguments.operands[1]));
    SourceTraits traits = TraitsOf(new_file);
    traits.has_baseline = true;
    if (old_file.has_stacks() != new_file.has_stacks()) {
      Log(LogLevel::kWarning, "only one of the files has stacks, so only Self is compared");
      traits.has_stacks = false;
    }
    ASSIGN_OR_RETURN(const std::unique_ptr<Presenter> presenter, Presenter::Open(settings_, traits));
    ASSIGN_OR_RETURN(Profile baseline, ReadBaseline(old_file, presenter->plan()));
    ASSIGN_OR_RETURN(const std::unique_ptr<Source> source, Read(new_file, presenter->plan()));
    RETURN_IF_ERROR(
        presenter->Present(*source, {.baseline = std::make_shared<Profile>(std::move(baseline))}));
    return 0;
  }

 private:
  StatusOr<Profile> ReadBaseline(InputFile& input, const ViewPlan& plan) const {
    ASSIGN_OR_RETURN(const std::unique_ptr<Source> source, Read(input, plan));
    RETURN_IF_ERROR(source->CanServe(plan.view.query));
    for (const std::string& note : source->State().notes)
      Log(LogLevel::kWarning, "{}: {}", input.name(), note);
    Query everything = plan.view.query;
    everything.filter = {};
    return source->histograms().Export(everything);
  }
};

}  // namespace

std::unique_ptr<Command> MakeReportCommand() { return std::make_unique<ReportCommand>(); }
std::unique_ptr<Command> MakeDiffCommand() { return std::make_unique<DiffCommand>(); }

}  // namespace ptop
