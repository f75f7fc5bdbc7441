#include "symbols/dwarf/debuginfod_cache.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <vector>

#include "base/files.h"
#include "base/text.h"
#include "symbols/elf/elf_file.h"

namespace ptop {
namespace {

std::chrono::seconds SecondsSince(time_t moment) { return std::chrono::seconds(time(nullptr) - moment); }

std::shared_ptr<TargetFile> OpenDescriptor(int fd) {
  return TargetFile::Open(nullptr, fmt::format("/proc/self/fd/{}", fd)).value_or(nullptr);
}

// Private, because which files were fetched tells what runs here.
void MakePrivateFolders(const std::filesystem::path& folder) {
  if (mkdir(folder.c_str(), 0700) == 0 || errno != ENOENT || !folder.has_relative_path()) return;
  MakePrivateFolders(folder.parent_path());
  mkdir(folder.c_str(), 0700);
}

std::vector<std::filesystem::path> EntriesOfFolder(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator next(folder, error), end; !error && next != end;
       next.increment(error))
    entries.push_back(next->path());
  return entries;
}

}  // namespace

DebuginfodCache DebuginfodCache::FromEnvironment() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::filesystem::path(value ? value : "");
  };
  if (auto chosen = variable("DEBUGINFOD_CACHE_PATH"); !chosen.empty())
    return DebuginfodCache(std::move(chosen));
  const std::filesystem::path home = "/" / variable("HOME"), caches = variable("XDG_CACHE_HOME");
  if (auto old = home / ".debuginfod_client_cache"; access(old.c_str(), F_OK) == 0)
    return DebuginfodCache(std::move(old));
  return DebuginfodCache((caches.empty() ? home / ".cache" : caches) / "debuginfod_client");
}

std::chrono::seconds DebuginfodCache::Setting(const char* control_file, std::chrono::seconds usual) const {
  const std::string text = ReadFile(folder_ / control_file, 64).value_or("");
  return std::chrono::seconds(ParseInteger<uint32_t>(Trim(text)).value_or(usual.count()));
}

std::shared_ptr<TargetFile> DebuginfodCache::Find(const std::string& build_id) const {
  const UniqueFd fd(open(PathOf(build_id).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::shared_ptr<TargetFile> file = fd.valid() ? OpenDescriptor(fd.get()) : nullptr;
  if (!file || file->facts().size == 0) return nullptr;
  // Cleaning goes by the time of the last use, which many mounts do not keep.
  const timespec used_now[] = {{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}};
  futimens(fd.get(), used_now);
  return file;
}

bool DebuginfodCache::RecentlyMissed(const std::string& build_id) const {
  struct stat facts {};
  return stat(PathOf(build_id).c_str(), &facts) == 0 && facts.st_size == 0 &&
         SecondsSince(facts.st_mtime) < Setting("cache_miss_s", std::chrono::minutes(10));
}

void DebuginfodCache::RememberMiss(const std::string& build_id) const {
  const std::filesystem::path path = PathOf(build_id);
  MakePrivateFolders(path.parent_path());
  if (struct stat facts{}; stat(path.c_str(), &facts) == 0 && facts.st_size == 0) unlink(path.c_str());
  const UniqueFd empty(open(path.c_str(), O_CREAT | O_EXCL | O_CLOEXEC, 0600));
}

Status DebuginfodCache::Store(const std::string& build_id, const std::function<Status(int fd)>& write) {
  RemoveUnused();
  const std::filesystem::path path = PathOf(build_id);
  MakePrivateFolders(path.parent_path());
  std::string unfinished = path.string() + ".XXXXXX";
  const UniqueFd fd(mkostemp(unfinished.data(), O_CLOEXEC));
  const auto cannot_write = [&] {
    return Failure("cannot write in {}: {}; set DEBUGINFOD_CACHE_PATH", folder_.string(), ErrnoText(errno));
  };
  if (!fd.valid()) return cannot_write();
  const auto finish = [&]() -> Status {
    RETURN_IF_ERROR(write(fd.get()));
    const std::shared_ptr<TargetFile> file = OpenDescriptor(fd.get());
    const std::shared_ptr<const ElfFile> elf = file ? ElfFile::Open(file).value_or(nullptr) : nullptr;
    if (!elf || elf->build_id() != build_id) return Failure("it sent something other than the debug file");
    fchmod(fd.get(), 0400);
    return rename(unfinished.c_str(), path.c_str()) == 0 ? OkStatus() : cannot_write();
  };
  Status status = finish();
  if (!status.ok()) {
    unlink(unfinished.c_str());
    rmdir(path.parent_path().c_str());
  }
  return status;
}

// Only the kind of file that ptop adds. Other clients see to theirs.
void DebuginfodCache::RemoveUnused() {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_cleaning_) return;
  next_cleaning_ = now + Setting("cache_clean_interval_s", std::chrono::days(1));
  const std::chrono::seconds longest_unused = Setting("max_unused_age_s", std::chrono::weeks(1));
  for (const std::filesystem::path& entry : EntriesOfFolder(folder_)) {
    struct stat facts {};
    if (entry.filename().string().find_first_not_of("0123456789abcdef") != std::string::npos ||
        lstat(entry.c_str(), &facts) != 0 || !S_ISDIR(facts.st_mode)) {
      continue;
    }
    for (const std::filesystem::path& file : EntriesOfFolder(entry)) {
      if (file.stem() == "debuginfo" && lstat(file.c_str(), &facts) == 0 &&
          SecondsSince(facts.st_atime) >= longest_unused && unlink(file.c_str()) == 0) {
        rmdir(entry.c_str());
      }
    }
  }
}

}  // namespace ptop
