#include "cli/diff_command.h"

#include "base/log.h"
#include "cli/file_command.h"
#include "cli/output/presenter.h"

namespace ptop {
namespace {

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
    ASSIGN_OR_RETURN(const std::unique_ptr<ProfileSource> source, Read(new_file, presenter->plan()));
    RETURN_IF_ERROR(
        presenter->Present(*source, {.baseline = std::make_shared<Profile>(std::move(baseline))}));
    return 0;
  }

 private:
  StatusOr<Profile> ReadBaseline(InputFile& input, const ViewPlan& plan) const {
    ASSIGN_OR_RETURN(const std::unique_ptr<ProfileSource> source, Read(input, plan));
    Query query = plan.view.query;
    RETURN_IF_ERROR(source->Serve(query));
    for (const Note& note : source->State().notes) Log(LogLevel::kWarning, "{}: {}", input.name(), note.text);
    Query everything = plan.view.query;
    everything.filter = {};
    return source->store().Export(everything);
  }
};

}  // namespace

std::unique_ptr<Command> MakeDiffCommand() { return std::make_unique<DiffCommand>(); }

}  // namespace ptop
