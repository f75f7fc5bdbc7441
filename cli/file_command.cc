#include "cli/file_command.h"

#include <sys/stat.h>

#include "cli/merged_source.h"
#include "cli/options/perf_config.h"
#include "cli/options/sampling_options.h"

namespace ptop {
namespace {

bool AreOneFile(const std::string& first, const std::string& second) {
  struct stat a {};
  struct stat b {};
  return stat(first.c_str(), &a) == 0 && stat(second.c_str(), &b) == 0 && S_ISREG(a.st_mode) &&
         a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

}  // namespace

std::vector<OptionGroup> FileCommand::Options() {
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

Status FileCommand::ReadConfig(const Arguments& arguments) {
  settings_.verbose = arguments.Last("verbose") == "true";
  return ReadPerfConfig(settings_, resolve_);
}

StatusOr<InputFile> FileCommand::OpenInput(const std::string& path) {
  ASSIGN_OR_RETURN(InputFile input, InputFile::Open(path, force_));
  for (const std::string& output : settings_.output_paths) {
    if (AreOneFile(path == "-" ? "/dev/stdin" : input.name(), output))
      return UsageError("-o would replace {}, which is the input", output);
  }
  // The other default keys would be empty, and would keep its rows from matching another format's.
  if (!input.has_modules()) settings_.default_sort = "symbol";
  return input;
}

SourceTraits FileCommand::TraitsOf(const InputFile& input) const {
  return {.mode = branch_mode_.value_or(input.has_branches()) ? Mode::kBranch : Mode::kNormal,
          .has_stacks = input.has_stacks()};
}

StatusOr<std::unique_ptr<ProfileSource>> FileCommand::Read(InputFile& input, const ViewPlan& plan) const {
  ReadOptions options{.resolve = resolve_, .store = plan.store, .time_window = time_window_};
  options.resolve.needs = plan.needs;

  return input.Read(std::move(options));
}

StatusOr<std::unique_ptr<ProfileSource>> FileCommand::ReadMerged(std::span<InputFile> inputs,
                                                                 const ViewPlan& plan) const {
  if (inputs.size() == 1) return Read(inputs.front(), plan);
  ViewPlan of_part = plan;
  of_part.store = MergedSource::OptionsOfPart(plan.store);
  // Instructions can be counted in the sum only if its stacks have them.
  of_part.needs.addresses |= plan.store.count_instructions;
  std::vector<std::unique_ptr<ProfileSource>> parts;
  for (InputFile& input : inputs) {
    ASSIGN_OR_RETURN(parts.emplace_back(), Read(input, of_part));
  }
  return std::make_unique<MergedSource>(std::move(parts), plan.store);
}

}  // namespace ptop
