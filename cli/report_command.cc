#include "cli/report_command.h"

#include <algorithm>
#include <iterator>

#include "base/log.h"
#include "cli/compared_runs.h"
#include "cli/file_command.h"
#include "cli/output/presenter.h"

namespace ptop {
namespace {

class ReportCommand : public FileCommand {
 public:
  CommandInfo Info() const override {
    return {.name = "report",
            .summary = "show a perf.data recording or a saved profile",
            .operands = "[FILE...]",
            .description =
                "Reads perf.data, pprof profiles such as ptop -o FILE.pb.gz saves, the text of perf script "
                "and folded stacks, and shows them in the same views and formats as live samples. It takes "
                "the options of perf report. "
                "Several files are merged.",
            .examples = {{"ptop report", "Browse ./perf.data"},
                         {"ptop report -i cpu.pb.gz", "Browse a pprof profile"},
                         {"ptop report --stdio -g none -E 20", "The top 20 rows, as text"},
                         {"ptop report -s dso --no-children", "Time in each library"},
                         {"ptop report -o profile.html", "A flame graph"}}};
  }

  StatusOr<int> Run(const Arguments& arguments) override {
    paths_.insert(paths_.end(), arguments.operands.begin(), arguments.operands.end());
    if (paths_.empty()) paths_.emplace_back();
    std::vector<InputFile> inputs;
    for (const std::string& path : paths_) {
      ASSIGN_OR_RETURN(std::vector<InputFile> runs,
                       OpenRuns(path, [this](const std::string& each) { return OpenInput(each); }));
      std::move(runs.begin(), runs.end(), std::back_inserter(inputs));
    }
    RETURN_IF_ERROR(header_only_ || stats_ || dump_ ? Describe(inputs) : Show(inputs));
    return 0;
  }

 private:
  std::vector<Option> OwnOptions() override {
    return {
        Valued('i', "input", "FILE", "A file to read; - for standard input (perf.data). Several are merged",
               AppendText(paths_)),
        SwitchInto(0, "header", "Print how and where the file was made, then the report", header_),
        SwitchInto(0, "header-only", "Print only that", header_only_),
        SwitchInto(0, "stats", "Count the records of each kind", stats_),
        SwitchInto('D', "dump-raw-trace", "Print every record, with its registers and stacks", dump_)};
  }

  Status Show(std::vector<InputFile>& inputs) {
    if (header_ && !settings_.terminal_view) settings_.terminal_view = false;
    SourceTraits traits = TraitsOf(inputs.front());
    std::string headers;
    for (const InputFile& input : inputs) {
      if (TraitsOf(input).mode != traits.mode) {
        return UsageError(
            "only one of {} and {} has branch records; add --no-branch-stack to merge their samples",
            inputs.front().name(), input.name());
      }
      if (input.has_stacks() != inputs.front().has_stacks())
        Log(LogLevel::kWarning, "only one of {} and {} has stacks, so Children is too low",
            inputs.front().name(), input.name());
      traits.has_stacks |= input.has_stacks();
      if (header_) headers += input.HeaderText();
    }
    ASSIGN_OR_RETURN(const std::unique_ptr<Presenter> presenter, Presenter::Open(settings_, traits));
    ASSIGN_OR_RETURN(const std::unique_ptr<ProfileSource> source, ReadMerged(inputs, presenter->plan()));
    return presenter->Present(*source, {.preamble = headers});
  }

  Status Describe(const std::vector<InputFile>& inputs) const {
    const std::vector<std::string> outputs = OutputPaths(settings_);
    if (inputs.size() > 1 || outputs.size() > 1)
      return UsageError("-D, --stats and --header-only take one input and one output");
    const InputFile& input = inputs.front();
    if (settings_.format.value_or(OutputFormat::kText) != OutputFormat::kText) {
      return UsageError("-D, --stats and --header-only print only text");
    }
    if (!header_only_ && input.recording() == nullptr) {
      return Failure("{} is a {} profile, which has no records to dump or count", input.name(),
                     input.FormatName());
    }
    ASSIGN_OR_RETURN(const std::unique_ptr<Output> output, OpenOutput(outputs.front(), settings_.pager));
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

  std::vector<std::string> paths_;
  bool header_ = false;
  bool header_only_ = false;
  bool stats_ = false;
  bool dump_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeReportCommand() { return std::make_unique<ReportCommand>(); }

}  // namespace ptop
