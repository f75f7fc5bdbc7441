#include "collector/modules/binary_finder.h"

#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <utility>

#include "base/clock.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "collector/proc/proc_files.h"
#include "collector/proc/sample_clock.h"
#include "collector/records/pinned_files.h"

namespace ptop {
namespace {

constexpr std::string_view kDeletedSuffix = " (deleted)";
constexpr uint64_t kMaxVdsoBytes = 1 << 20;

std::string PathBeforeDeletion(std::string_view path) {
  if (path.ends_with(kDeletedSuffix)) path.remove_suffix(kDeletedSuffix.size());
  return std::string(path);
}

BinaryFinder::Root RootOrNull(const std::string& directory) {
  return directory.empty() ? nullptr : TargetRoot::Open(directory).value_or(nullptr);
}

BinaryFinder::Root RootOfTask(int tid) {
  return tid > 0 ? RootOrNull(fmt::format("/proc/{}/root", tid)) : nullptr;
}

std::string OwnVdsoImage() {
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(getauxval(AT_SYSINFO_EHDR));
  if (header == nullptr) return "";
  return {reinterpret_cast<const char*>(header),
          header->e_shoff + size_t{header->e_shnum} * header->e_shentsize};
}

std::string AndroidVariable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

// One search: it offers files until one is taken, and remembers the most telling failure.
class BinaryFinder::Attempts {
 public:
  Attempts(const MappedFile& mapped, std::string build_id, int64_t unchanged_since, Taker take)
      : mapped_(mapped), build_id_(std::move(build_id)), unchanged_since_(unchanged_since), take_(take) {}

  const std::string& build_id() const { return build_id_; }
  bool done() const { return outcome_.ok(); }
  Status outcome() const {
    if (done() || !stall_.ok()) return done() ? outcome_ : stall_;
    // The kernel's link would have led to it, whatever has become of its path.
    return link_is_forbidden_ ? absl::PermissionDeniedError(outcome_.message()) : outcome_;
  }

  // `viewer` is a process that has the root's mounts.
  void Try(const Root& root, const std::string& path, Evidence evidence, int viewer = getpid()) {
    if (root) TryKernelLinkOr(root.get(), path, evidence, viewer);
  }

  void TryKernelLinkOr(const TargetRoot* root, const std::string& path, Evidence evidence, int viewer) {
    if (done() || (build_id_.empty() && evidence == Evidence::kBuildIdOnly)) return;
    StatusOr<std::shared_ptr<TargetFile>> file = TargetFile::Open(root, path);
    if (!file.ok()) {
      if (absl::IsUnavailable(file.status())) stall_ = file.status();
      link_is_forbidden_ |= evidence == Evidence::kKernelsLink && absl::IsPermissionDenied(file.status());
      if (!found_other_ && root != nullptr && evidence != Evidence::kBuildIdOnly) outcome_ = file.status();
      return;
    }
    // perf fills the header in by path when it has finished, so there the id is only as good as the path.
    const bool id_is_by_path = !build_id_.empty() && mapped_.build_id.empty() && mapped_.time != 0 &&
                               evidence == Evidence::kOutsideView;
    build_id_is_doubtful_ |= id_is_by_path && HasSameNumber(**file) &&
                             !IsNewerThanMapping((*file)->facts().born_nanos) &&
                             !IsSameInode(**file, Evidence::kProcessView, viewer);
    const bool plausible = build_id_.empty() ? Supports(**file, evidence, viewer) : !build_id_is_doubtful_;
    found_other_ = found_other_ || root != nullptr;
    if (plausible && take_(*std::move(file))) {
      outcome_ = OkStatus();
    } else if (root != nullptr) {
      outcome_ = absl::AbortedError(fmt::format("the file at {} is not the one that ran", path));
    }
  }

 private:
  // A date in the future comes from a wrong clock, not a change.
  bool IsNewerThanMapping(int64_t epoch_nanos) const {
    return unchanged_since_ != 0 && epoch_nanos > unchanged_since_ &&
           epoch_nanos <= static_cast<int64_t>(NowNanos(CLOCK_REALTIME));
  }

  // Overlayfs may add high bits to it.
  bool HasSameNumber(const TargetFile& file) const {
    return static_cast<uint32_t>(file.facts().inode) == static_cast<uint32_t>(mapped_.inode);
  }

  // Every file system has its own numbers, and reuses them at once.
  bool IsSameInode(const TargetFile& file, Evidence evidence, int viewer) const {
    if (!HasSameNumber(file)) return false;
    // It outlasts a reboot, as a device's number may not.
    if (const uint32_t generation = mapped_.generation != 0 ? file.Generation() : 0)
      return generation == mapped_.generation;
    if (evidence == Evidence::kKernelsLink || file.facts().device == mapped_.device) return true;
    if (!file.has_many_devices()) return false;
    // The mapping then has the mount's device, or with an older kernel that of the overlay's layer.
    const std::optional<MountFacts> mount = ReadMount(viewer, file.facts().mount_id);
    const bool is_own = evidence == Evidence::kProcessView;
    if (!mount) return is_own;
    return mount->device == mapped_.device || (mount->is_overlay && (is_own || major(mapped_.device) != 0));
  }

  bool Supports(const TargetFile& file, Evidence evidence, int viewer) const {
    if (evidence == Evidence::kUsersWord) return true;
    // An overlay's file is born again when its mode changes, though the process still runs the old one.
    const bool is_later = evidence != Evidence::kKernelsLink && IsNewerThanMapping(file.facts().born_nanos);
    return !is_later && !IsNewerThanMapping(file.facts().modified_nanos) &&
           (mapped_.inode == 0 || IsSameInode(file, evidence, viewer));
  }

  const MappedFile& mapped_;
  std::string build_id_;
  int64_t unchanged_since_;
  Taker take_;
  Status outcome_ = absl::NotFoundError("no copy of it was found");
  Status stall_;
  bool found_other_ = false;
  bool link_is_forbidden_ = false;
  bool build_id_is_doubtful_ = false;
};

BinaryFinder::BinaryFinder(const ResolveOptions& options, const RecordOrigin& origin)
    : origin_(origin),
      host_(options.symfs_only ? nullptr : RootOrNull("/")),
      symfs_(RootOrNull(options.symfs)),
      build_id_cache_(RootOrNull(options.build_id_directory)) {}

std::string BinaryFinder::ExpectedBuildId(const MappedFile& file) const {
  if (!file.build_id.empty()) return file.build_id;
  const auto listed = origin_.build_ids.find(file.path);
  return listed != origin_.build_ids.end() ? listed->second : "";
}

Status BinaryFinder::Search(const Process& process, const Mapping& mapping, Taker take) const {
  const MappedFile& file = *mapping.file;
  int64_t unchanged_since = origin_.written_epoch_nanos;
  if (origin_.live && file.time != 0)
    unchanged_since = NowNanos(CLOCK_REALTIME) - (SampleClockNanos() - file.time);
  Attempts attempts(file, ExpectedBuildId(file), unchanged_since, take);
  if (origin_.live) {
    SearchLive(process, mapping, attempts);
  } else {
    SearchRecorded(file, attempts);
  }
  if (const std::string& id = attempts.build_id(); id.size() > 2) {
    const std::string entry = fmt::format("/.build-id/{}/{}", id.substr(0, 2), id.substr(2));
    for (const char* leaf : {"/elf", "/vdso", ""})
      attempts.Try(build_id_cache_, entry + leaf, Evidence::kBuildIdOnly);
  }
  return attempts.outcome();
}

void BinaryFinder::SearchLive(const Process& process, const Mapping& mapping, Attempts& attempts) const {
  const std::string path = PathBeforeDeletion(mapping.file->path);
  const int tid = process.proc_tid;
  attempts.TryKernelLinkOr(
      nullptr, fmt::format("/proc/{}/map_files/{:x}-{:x}", tid, mapping.start.value, mapping.end.value),
      Evidence::kKernelsLink, tid);
  if (attempts.done()) return;
  attempts.Try(OwnRootOf(process), path, Evidence::kProcessView, tid);
  // Without privilege, this is the one way to a deleted program.
  attempts.TryKernelLinkOr(nullptr, fmt::format("/proc/{}/exe", tid), Evidence::kProcessView, tid);
  if (attempts.done()) return;
  if (origin_.pinned_files != nullptr) {
    for (const UniqueFd& program : origin_.pinned_files->Of(process.pid, PinnedFiles::Kind::kProgram))
      attempts.TryKernelLinkOr(nullptr, fmt::format("/proc/self/fd/{}", program.get()),
                               Evidence::kProcessView, tid);
  }
  // A process that has gone may have been in its parent's container.
  attempts.Try(RootOfTask(process.parent_pid), path, Evidence::kOutsideView, process.parent_pid);
  // /proc gives a chrooted process's paths as they look from outside.
  attempts.Try(host_, path, Evidence::kOutsideView);
  attempts.Try(symfs_, path, Evidence::kUsersWord);
}

void BinaryFinder::SearchRecorded(const MappedFile& file, Attempts& attempts) const {
  const std::string path = PathBeforeDeletion(file.path);
  attempts.Try(symfs_, path, Evidence::kUsersWord);
  attempts.Try(symfs_, fmt::format("/{}", BaseName(path)), Evidence::kBuildIdOnly);
  if (const std::string android = AndroidLibraryPath(path, origin_.arch); !android.empty()) {
    attempts.Try(host_, std::filesystem::absolute(android), Evidence::kUsersWord);
  }
  attempts.Try(host_, path,
               origin_.this_machine && !symfs_ ? Evidence::kOutsideView : Evidence::kBuildIdOnly);
}

BinaryFinder::Root BinaryFinder::RootOf(const Process& process) const {
  if (!origin_.live) return symfs_ ? symfs_ : host_;
  const Root own = OwnRootOf(process);
  // A process that has gone was most likely in its parent's container.
  return own ? own : RootOfTask(process.parent_pid);
}

BinaryFinder::Root BinaryFinder::OwnRootOf(const Process& process) const {
  if (Root root = RootOfTask(process.proc_tid); root || origin_.pinned_files == nullptr) return root;
  std::vector<UniqueFd> pinned = origin_.pinned_files->Of(process.pid, PinnedFiles::Kind::kRoot);
  return pinned.empty() ? nullptr : std::make_shared<const TargetRoot>(std::move(pinned.front()));
}

DebugSearch BinaryFinder::DebugSearchFor(const Process& process, const MappedFile& file) const {
  DebugSearch search{.path = PathBeforeDeletion(file.path), .build_id_cache = build_id_cache_};
  for (const Root& root : {RootOf(process), symfs_, host_}) {
    if (root && std::find(search.roots.begin(), search.roots.end(), root) == search.roots.end()) {
      search.roots.push_back(root);
    }
  }
  return search;
}

StatusOr<std::string> BinaryFinder::VdsoImage(const Process& process, const Mapping& mapping) const {
  const bool same_abi = (mapping.start.value > UINT32_MAX) == (sizeof(void*) == 8);
  const bool checkable = origin_.live || origin_.this_machine || !ExpectedBuildId(*mapping.file).empty();
  if (same_abi && checkable) return OwnVdsoImage();
  if (!origin_.live) return Failure("it is another kernel's");
  const UniqueFd memory(open(fmt::format("/proc/{}/mem", process.proc_tid).c_str(), O_RDONLY | O_CLOEXEC));
  std::string image(std::min(mapping.end - mapping.start, kMaxVdsoBytes), 0);
  if (!memory.valid() || pread(memory.get(), image.data(), image.size(), mapping.start.value) <= 0) {
    return Failure("the process's memory cannot be read: {}", ErrnoText(errno));
  }
  return image;
}

std::string AndroidLibraryPath(std::string_view recorded_path, Arch arch) {
  const std::string abi = AndroidVariable("APP_ABI");
  const std::string_view library = BaseName(recorded_path);
  if (recorded_path.starts_with("/data/app-lib/")) {
    const std::string apk = AndroidVariable("APK_PATH");
    return abi.empty() ? "" : fmt::format("{}/libs/{}/{}", apk.empty() ? "." : apk, abi, library);
  }
  const std::string ndk = AndroidVariable("NDK_ROOT");
  const std::string platform = AndroidVariable("APP_PLATFORM");
  if (!recorded_path.starts_with("/system/lib/") || ndk.empty() || platform.empty()) return "";
  // /system/lib holds the 32-bit libraries, whatever the kernel.
  const bool is_arm = abi.empty() ? ArchitectureOf(arch).compat == Arch::kArm : abi.starts_with("arm");
  const char* const family = abi.starts_with("mips") ? "mips" : (is_arm ? "arm" : "x86");
  return fmt::format("{}/platforms/{}/arch-{}/usr/lib/{}", ndk, platform, family, library);
}

}  // namespace ptop
