#include "collector/modules/binary_finder.h"

#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>

#include <cstdlib>
#include <filesystem>
#include <utility>

#include "base/clock.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "collector/proc/sample_clock.h"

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
  const Status& outcome() const { return done() || stall_.ok() ? outcome_ : stall_; }

  void Try(const Root& root, const std::string& path, Evidence evidence) {
    if (root) TryKernelLinkOr(root.get(), path, evidence);
  }

  void TryKernelLinkOr(const TargetRoot* root, const std::string& path, Evidence evidence) {
    if (done() || (build_id_.empty() && evidence == Evidence::kBuildIdOnly)) return;
    StatusOr<std::shared_ptr<TargetFile>> file = TargetFile::Open(root, path);
    if (!file.ok()) {
      if (absl::IsUnavailable(file.status())) stall_ = file.status();
      if (!found_other_ && root != nullptr && evidence != Evidence::kBuildIdOnly) outcome_ = file.status();
      return;
    }
    const bool plausible = !build_id_.empty() || Supports(evidence, (*file)->facts());
    found_other_ = found_other_ || root != nullptr;
    if (plausible && take_(*std::move(file))) {
      outcome_ = OkStatus();
    } else if (root != nullptr) {
      outcome_ = Failure("the file at {} is not the one that ran", path);
    }
  }

 private:
  bool Supports(Evidence evidence, const FileFacts& facts) const {
    if (evidence == Evidence::kUsersWord) return true;
    // File systems reuse inode numbers at once. A date in the future comes from a wrong clock, not a change.
    const bool changed = unchanged_since_ != 0 && facts.modified_nanos > unchanged_since_ &&
                         facts.modified_nanos <= static_cast<int64_t>(NowNanos(CLOCK_REALTIME));
    // Overlayfs and btrfs give stat another device than they give mappings, and the first may add high bits
    // to the inode number.
    const bool same_inode = static_cast<uint32_t>(facts.inode) == static_cast<uint32_t>(mapped_.inode);
    const bool same_device = evidence == Evidence::kSameInode || facts.device == mapped_.device;
    return !changed && (mapped_.inode == 0 || (same_inode && same_device));
  }

  const MappedFile& mapped_;
  std::string build_id_;
  int64_t unchanged_since_;
  Taker take_;
  Status outcome_ = Failure("no copy of it was found");
  Status stall_;
  bool found_other_ = false;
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
  attempts.TryKernelLinkOr(
      nullptr,
      fmt::format("/proc/{}/map_files/{:x}-{:x}", process.proc_tid, mapping.start.value, mapping.end.value),
      Evidence::kSameInode);
  if (attempts.done()) return;
  const Root root = RootOf(process);
  attempts.Try(root, path, Evidence::kSameInode);
  // Without privilege, this is the one way to a deleted program.
  attempts.TryKernelLinkOr(nullptr, fmt::format("/proc/{}/exe", process.proc_tid), Evidence::kSameInode);
  // /proc gives a chrooted process's paths as they look from outside.
  attempts.Try(host_, path, Evidence::kSameInodeAndDevice);
  attempts.Try(symfs_, path, Evidence::kUsersWord);
}

void BinaryFinder::SearchRecorded(const MappedFile& file, Attempts& attempts) const {
  const std::string path = PathBeforeDeletion(file.path);
  attempts.Try(symfs_, path, Evidence::kUsersWord);
  attempts.Try(symfs_, fmt::format("/{}", BaseName(path)), Evidence::kBuildIdOnly);
  if (const std::string android = AndroidLibraryPath(path, origin_.arch); !android.empty()) {
    attempts.Try(host_, std::filesystem::absolute(android), Evidence::kUsersWord);
  }
  attempts.Try(host_, path, origin_.this_machine && !symfs_ ? Evidence::kSameInode : Evidence::kBuildIdOnly);
}

BinaryFinder::Root BinaryFinder::RootOf(const Process& process) const {
  if (!origin_.live) return symfs_ ? symfs_ : host_;
  // A process that has gone was most likely in its parent's container.
  for (const int pid : {process.proc_tid, process.parent_pid}) {
    if (Root root = pid > 0 ? RootOrNull(fmt::format("/proc/{}/root", pid)) : nullptr) return root;
  }
  return nullptr;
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
