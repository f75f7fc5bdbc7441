#include "cli/diff_command.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "base/log.h"
#include "cli/compared_runs.h"
#include "cli/file_command.h"
#include "cli/options/values.h"
#include "cli/output/presenter.h"
#include "cli/saved_source.h"
#include "hists/regressions.h"
#include "hists/tables/change_text.h"

namespace ptop {
namespace {

constexpr int kRegressionStatus = 3;

StatusOr<Basis> ParseBasis(std::string_view text) {
  return ParseWord<Basis>(text, {{BasisName(Basis::kTotals), Basis::kTotals},
                                 {BasisName(Basis::kRates), Basis::kRates},
                                 {BasisName(Basis::kShares), Basis::kShares}});
}

class DiffCommand : public FileCommand {
 public:
  CommandInfo Info() const override {
    return {
        .name = "diff",
        .summary = "show what got slower and faster between two profiles",
        .operands = "OLD NEW",
        .description =
            "Each is a file that ptop report reads, or a folder of such runs, whose spread is then the "
            "noise. "
            "Two runs of a command compare by their totals, and two windows by their rates. Rows match by "
            "name, "
            "so a rebuilt program compares with its old self. Only changes larger than noise are flagged.",
        .examples = {{"ptop diff before.pb.gz after.pb.gz", "Browse the changes"},
                     {"ptop diff perf.data.old perf.data --stdio", "Print them"},
                     {"ptop diff old.pb.gz new.pb.gz -o diff.html", "A flame graph coloured by change"},
                     {"ptop diff main/ branch/ --fail-above 2", "A gate for CI, over folders of runs"}}};
  }

  StatusOr<int> Run(const Arguments& arguments) override {
    if (arguments.operands.size() != 2) return UsageError("diff takes two files or folders, OLD and NEW");
    const std::string &old_path = arguments.operands[0], &new_path = arguments.operands[1];
    const auto open = [this](const std::string& path) { return OpenInput(path); };
    ASSIGN_OR_RETURN(std::vector<InputFile> old_runs, OpenRuns(old_path, open));
    ASSIGN_OR_RETURN(std::vector<InputFile> new_runs, OpenRuns(new_path, open));
    if (fail_above_ && !settings_.terminal_view) settings_.terminal_view = false;
    ASSIGN_OR_RETURN(const std::unique_ptr<Presenter> presenter,
                     Presenter::Open(settings_, TraitsOfBoth(old_runs, new_runs)));
    const ViewPlan& plan = presenter->plan();
    ASSIGN_OR_RETURN(Profile before, ReadRuns(old_runs, old_path, plan));
    std::unique_ptr<ProfileSource> source;
    if (new_runs.size() == 1) {
      ASSIGN_OR_RETURN(source, Read(new_runs.front(), plan));
    } else {
      ASSIGN_OR_RETURN(const Profile after, ReadRuns(new_runs, new_path, plan));
      source = std::make_unique<SavedSource>(after, new_path, plan.store);
    }
    RETURN_IF_ERROR(CheckComparable(before, source->store(), plan.view.query));
    const Status shown =
        presenter->Present(*source, {.baseline = std::make_shared<Profile>(std::move(before))});
    // A reader that hangs up early, such as head, must not open the gate.
    if (!shown.ok() && !IsClosedPipe(shown)) return shown;
    return fail_above_ ? Judge(source->store(), plan.view.query) : 0;
  }

 private:
  std::vector<Option> OwnOptions() override {
    return {
        Valued(0, "fail-above", "PERCENT",
               "Exit with 3 if the total or a function's Self grew by more than noise, and by more than this "
               "part of the old total",
               Store(fail_above_, ParsePercent)),
        Valued(0, "by", "totals|rates|shares", "What to compare (totals for runs, rates for windows)",
               Store(settings_.view.query.basis, ParseBasis))};
  }

  SourceTraits TraitsOfBoth(const std::vector<InputFile>& old_runs,
                            const std::vector<InputFile>& new_runs) const {
    SourceTraits traits = TraitsOf(new_runs.front());
    traits.has_baseline = true;
    const auto differs = [&traits](const InputFile& run) { return run.has_stacks() != traits.has_stacks; };
    if (std::any_of(old_runs.begin(), old_runs.end(), differs) ||
        std::any_of(new_runs.begin(), new_runs.end(), differs)) {
      Log(LogLevel::kWarning, "only one of the files has stacks, so only Self is compared");
      traits.has_stacks = false;
    }
    return traits;
  }

  StatusOr<Profile> ReadRuns(std::vector<InputFile>& inputs, const std::string& path,
                             const ViewPlan& plan) const {
    std::vector<Profile> runs;
    std::set<std::string> logged_topics;
    for (InputFile& input : inputs) {
      ASSIGN_OR_RETURN(const std::unique_ptr<ProfileSource> source, Read(input, plan));
      Query query = plan.view.query;
      RETURN_IF_ERROR(source->Serve(query));
      for (const Note& note : source->State().notes) {
        if (logged_topics.insert(note.topic).second)
          Log(LogLevel::kWarning, "{}: {}", input.name(), note.text);
      }
      query.filter = {};
      runs.push_back(source->store().Export(query));
    }
    if (runs.size() == 1) return std::move(runs.front());
    return SumOfRuns(std::move(runs), path);
  }

  static Status CheckComparable(const Profile& before, ProfileStore& after, Query query) {
    if (before.provenance.filters != after.provenance().filters)
      Log(LogLevel::kWarning, "the two were saved with different filters, which shows as a change");
    if (query.basis != Basis::kRates) return OkStatus();
    query.max_rows = 1;
    if (before.duration_nanos != 0 && after.Snapshot(0, query).events.front().seconds > 0) return OkStatus();
    return UsageError("--by rates needs to know how long both were sampled for; use totals or shares");
  }

  StatusOr<int> Judge(ProfileStore& store, const Query& query) const {
    ASSIGN_OR_RETURN(const std::vector<Regression> regressions,
                     FindRegressions(store, query, fail_above_.value_or(0)));
    for (const auto& [what, event, change] : regressions) {
      Log(LogLevel::kError, "{} grew by {:.2f}% of the old total of {}: {}", what, change.of_total,
          event.name, AmountsText(change, event.unit));
    }
    return regressions.empty() ? 0 : kRegressionStatus;
  }

  std::optional<double> fail_above_;
};

}  // namespace

std::unique_ptr<Command> MakeDiffCommand() { return std::make_unique<DiffCommand>(); }

}  // namespace ptop
