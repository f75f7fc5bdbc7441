#include "cli/compared_runs.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <system_error>
#include <utility>

#include "base/log.h"
#include "formats/profile_file.h"

namespace ptop {
namespace {

// Each recording holds a descriptor until it is read, and the usual limit is 1,024.
constexpr size_t kMaxRuns = 200;

bool IsFolderOfRuns(const std::filesystem::path& path) {
  std::error_code error;
  // perf record --threads and --kcore write a directory with a file of this name.
  return std::filesystem::is_directory(path, error) &&
         !std::filesystem::is_regular_file(path / "data", error);
}

StatusOr<std::vector<std::string>> RunPathsIn(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code unknown;
    const bool can_be_run =
        entry->is_regular_file(unknown) || (entry->is_directory(unknown) && !IsFolderOfRuns(*entry));
    if (!can_be_run || entry->path().filename().native().starts_with('.')) continue;
    if (paths.size() == kMaxRuns)
      return Failure("{} has more than the limit of {} runs; keep the latest", folder, kMaxRuns);
    paths.push_back(entry->path());
  }
  if (error) return Failure("cannot list {}: {}", folder, error.message());
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::string EventsOfRun(const Profile& run) {
  std::vector<std::string> names;
  for (const Profile::Event& event : run.events) names.push_back(event.description.name);
  return fmt::to_string(fmt::join(names, ", "));
}

}  // namespace

StatusOr<std::vector<InputFile>> OpenRuns(const std::string& path, const InputOpener& open) {
  std::vector<InputFile> runs;
  if (path == "-" || !IsFolderOfRuns(path)) {
    ASSIGN_OR_RETURN(runs.emplace_back(), open(path));
    return runs;
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> paths, RunPathsIn(path));
  for (const std::string& each : paths) {
    StatusOr<InputFile> run = open(each);
    if (IsOtherFormat(run.status())) {
      Log(LogLevel::kWarning, "passing over a file: {}", MessageOf(run.status()));
      continue;
    }
    ASSIGN_OR_RETURN(runs.emplace_back(), std::move(run));
  }
  if (runs.empty()) return Failure("{0} has no profiles; save each run there, as with -o {0}/1.pb.gz", path);
  return runs;
}

StatusOr<Profile> SumOfRuns(std::vector<Profile> runs, const std::string& folder) {
  ProfileMerger merger(SIZE_MAX);
  for (const Profile& run : runs) {
    if (EventsOfRun(run) != EventsOfRun(runs.front())) {
      return Failure("{} has {} but {} has {}; a folder must hold runs that were sampled alike",
                     runs.front().provenance.name, EventsOfRun(runs.front()), run.provenance.name,
                     EventsOfRun(run));
    }
    merger.Add(run);
  }
  Profile sum = merger.Take();
  sum.provenance.name = folder;
  sum.runs = std::make_shared<const std::vector<Profile>>(std::move(runs));
  return sum;
}

}  // namespace ptop
