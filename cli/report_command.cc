#include "cli/report_command.h"

#include "cli/file_command.h"
#include "cli/output/presenter.h"

namespace ptop {
namespace {

class ReportCommand : public FileCommand {
 public:
  CommandInfo Info() const override {
    return {.name = "report",
            .summary = "show a perf.data recording or a pprof profile",
            .operands = "[FILE]",
            .description =
                "Reads what perf record, ptop -o FILE.pb.gz or another writer of pprof has saved, and shows "
                "it in the same views and formats as live samples. It takes the options of perf report.",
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
    ASSIGN_OR_RETURN(const std::unique_ptr<ProfileSource> source, Read(input, presenter->plan()));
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

}  // namespace

std::unique_ptr<Command> MakeReportCommand() { return std::make_unique<ReportCommand>(); }

}  // namespace ptop
