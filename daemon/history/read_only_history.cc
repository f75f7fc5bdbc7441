#include "daemon/history/read_only_history.h"

#include <sys/stat.h>

#include <filesystem>

#include "daemon/history/load_steps.h"
#include "daemon/history/policy.h"
#include "daemon/history/state_directory.h"

namespace ptop {
namespace {

// SQLite looks for the log beside the file that a link leads to.
std::string DatabaseNamedBy(const std::string& path) {
  std::error_code error;
  const std::string named =
      std::filesystem::is_regular_file(path, error) ? path : StateDirectory::DatabaseIn(path);
  return std::filesystem::is_symlink(named, error) ? std::filesystem::weakly_canonical(named, error).string()
                                                   : named;
}

}  // namespace

ReadOnlyHistory::ReadOnlyHistory(const std::string& path)
    : database_path_(DatabaseNamedBy(path)), stamps_(FileStamps()) {}

Status ReadOnlyHistory::Open() {
  ASSIGN_OR_RETURN(store_, HistoryStore::OpenReadOnly(database_path_));
  ASSIGN_OR_RETURN(extent_, store_->Extent());
  return OkStatus();
}

std::vector<int64_t> ReadOnlyHistory::FileStamps() const {
  std::vector<int64_t> stamps;
  for (const char* suffix : {"", "-wal"}) {
    struct stat file {};
    stat((database_path_ + suffix).c_str(), &file);
    stamps.insert(stamps.end(), {static_cast<int64_t>(file.st_ino), file.st_size, file.st_mtim.tv_sec,
                                 file.st_mtim.tv_nsec});
  }
  return stamps;
}

StatusOr<HistoryReader::Window> ReadOnlyHistory::Cover(TimeRange range) {
  Window window;
  ASSIGN_OR_RETURN(window.stored, CoverWindow(*store_, range));
  return window;
}

StatusOr<std::vector<std::optional<double>>> ReadOnlyHistory::Load(TimeRange range, size_t steps) {
  LoadSteps load(range, steps);
  RETURN_IF_ERROR(
      store_->EachInterval(range, [&](TimeRange interval, int64_t busy) { load.Add(interval, busy); }));
  return load.Loads();
}

}  // namespace ptop
