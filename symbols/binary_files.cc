#include "symbols/binary_files.h"

#include "base/text.h"
#include "symbols/elf/compression.h"

namespace ptop {
namespace {

constexpr uint64_t kMostLinkBytes = 8192;
constexpr uint64_t kMostMiniDebugBytes = 128 << 20;
constexpr uint64_t kMostChecksummedBytes = uint64_t{4} << 30;
constexpr char kDebugDirectory[] = "/usr/lib/debug";

std::string SmallSection(const ElfFile& elf, std::string_view name, uint64_t limit) {
  const ElfSection* section = elf.Section(name);
  if (!section || section->range.size > limit) return "";
  return elf.file().ReadText(section->offset.value, section->range.size).value_or("");
}

std::string DirectoryOf(const std::string& path) {
  return path.substr(0, path.size() - BaseName(path).size());
}

std::string BuildIdPath(const std::string& build_id) {
  return fmt::format("/.build-id/{}/{}", build_id.substr(0, 2), build_id.substr(2));
}

std::shared_ptr<const ElfFile> ElfOrNull(StatusOr<std::shared_ptr<TargetFile>> file) {
  return file.ok() && *file ? ElfFile::Open(*std::move(file)).value_or(nullptr) : nullptr;
}

int WorthAsDebugFile(const ElfFile* elf) {
  if (!elf) return 0;
  if (elf->Section(".debug_info")) return 2;
  return elf->Section(".symtab") || elf->Section(".debug_frame") ? 1 : 0;
}

// Tries the places where debug files are kept, and keeps the best one that belongs to the binary.
class DebugFileSearch {
 public:
  DebugFileSearch(const ElfFile& binary, const DebugSearch& search) : binary_(binary) {
    const std::string& id = binary.build_id();
    if (!id.empty()) {
      for (const auto& root : search.roots) Try(root.get(), kDebugDirectory + BuildIdPath(id) + ".debug");
    }
    TryDebugLink(search);
    if (!id.empty()) {
      for (const char* name : {"/debug", "/elf", ""})
        Try(search.build_id_cache.get(), BuildIdPath(id) + name);
      // Another root, such as --symfs, may hold the binary as it was before it was stripped.
      for (size_t root = 1; root < search.roots.size(); ++root) Try(search.roots[root].get(), search.path);
    }
  }

  std::shared_ptr<const ElfFile> found;
  std::string found_path;
  bool stalled = false;

 private:
  bool done() const { return WorthAsDebugFile(found.get()) == 2; }

  void TryDebugLink(const DebugSearch& search) {
    if (done()) return;
    const std::string link = SmallSection(binary_, ".gnu_debuglink", kMostLinkBytes);
    const std::string name = link.substr(0, link.find('\0'));
    if (name.empty() || link.size() < name.size() + 5) return;
    crc_ = ByteReader(AsBytes(link).last(4)).U32();
    const std::string directory = DirectoryOf(search.path);
    for (const auto& root : search.roots) {
      for (const std::string& place : {directory, directory + ".debug/", kDebugDirectory + directory})
        Try(root.get(), place + name);
    }
  }

  void Try(const TargetRoot* root, const std::string& path) {
    if (!root || done()) return;
    const StatusOr<std::shared_ptr<TargetFile>> file = TargetFile::Open(root, path);
    const auto elf = file.ok() ? ElfFile::Open(*file) : file.status();
    stalled |= absl::IsUnavailable(elf.status());
    std::shared_ptr<const ElfFile> candidate = elf.value_or(nullptr);
    if (WorthAsDebugFile(candidate.get()) <= WorthAsDebugFile(found.get()) || !Belongs(*candidate)) return;
    found = std::move(candidate);
    found_path = path;
  }

  bool Belongs(const ElfFile& candidate) const {
    if (candidate.machine() != binary_.machine()) return false;
    if (!binary_.build_id().empty() && !candidate.build_id().empty())
      return candidate.build_id() == binary_.build_id();
    if (!crc_ || candidate.file().facts().size > kMostChecksummedBytes) return false;
    const StatusOr<uint32_t> crc = Crc32Of(candidate.file());
    return crc.ok() && *crc == *crc_;
  }

  const ElfFile& binary_;
  std::optional<uint32_t> crc_;
};

}  // namespace

std::optional<SupplementLink> SupplementLinkOf(const ElfFile& elf) {
  const std::string link = SmallSection(elf, ".gnu_debugaltlink", kMostLinkBytes);
  ByteReader reader(AsBytes(link));
  const std::string_view path = reader.CString();
  if (reader.rest().empty()) return std::nullopt;
  return SupplementLink{std::string(path), HexOf(reader.rest())};
}

bool BinaryFiles::Search() {
  DebugFileSearch search(*binary_, search_);
  const std::lock_guard lock(mutex_);
  searched_ = true;
  search_stalled_ = search.stalled;
  if (WorthAsDebugFile(search.found.get()) <= WorthAsDebugFile(debug_.get())) return false;
  debug_ = std::move(search.found);
  debug_path_ = std::move(search.found_path);
  return true;
}

std::shared_ptr<const ElfFile> BinaryFiles::DebugFile() {
  if (const std::lock_guard lock(mutex_); searched_) return debug_;
  Search();
  const std::lock_guard lock(mutex_);
  return debug_;
}

std::shared_ptr<const ElfFile> BinaryFiles::FileWith(std::string_view section) {
  if (binary_->Section(section)) return binary_;
  if (binary_->Section(".debug_info") && binary_->Section(".symtab")) return nullptr;
  std::shared_ptr<const ElfFile> debug = DebugFile();
  return debug && debug->Section(section) ? debug : nullptr;
}

std::shared_ptr<const ElfFile> BinaryFiles::MiniDebugInfo() const {
  const std::string packed = SmallSection(*binary_, ".gnu_debugdata", kMostMiniDebugBytes);
  if (packed.empty()) return nullptr;
  std::optional<std::string> image = UnpackXz(AsBytes(packed), kMostMiniDebugBytes);
  return image ? ElfOrNull(TargetFile::InMemory(*std::move(image))) : nullptr;
}

std::shared_ptr<const ElfFile> BinaryFiles::SupplementOf(const ElfFile& dwarf) {
  const std::optional<SupplementLink> link = SupplementLinkOf(dwarf);
  if (!link) return nullptr;
  std::vector<std::string> paths = {kDebugDirectory + BuildIdPath(link->build_id) + ".debug"};
  {
    const std::lock_guard lock(mutex_);
    if (supplement_ && supplement_->build_id() == link->build_id) return supplement_;
    const std::string& own_path = &dwarf == binary_.get() ? search_.path : debug_path_;
    paths.push_back(link->path.starts_with('/') ? link->path : DirectoryOf(own_path) + link->path);
  }
  // A relative link starts where the debug file really is, which its build-id link does not show.
  if (const size_t at = link->path.find("/.dwz/"); at != std::string::npos)
    paths.push_back(kDebugDirectory + link->path.substr(at));
  for (const auto& root : search_.roots) {
    for (const std::string& path : paths) {
      std::shared_ptr<const ElfFile> found = root ? ElfOrNull(TargetFile::Open(root.get(), path)) : nullptr;
      if (found && found->build_id() == link->build_id) return found;
    }
  }
  return nullptr;
}

Status BinaryFiles::AddDebugFile(std::shared_ptr<TargetFile> file, std::shared_ptr<TargetFile> supplement) {
  ASSIGN_OR_RETURN(std::shared_ptr<const ElfFile> debug, ElfFile::Open(std::move(file)));
  if (binary_->build_id().empty() || debug->build_id() != binary_->build_id())
    return Failure("the debug file has build id {}, not {}", debug->build_id(), binary_->build_id());
  std::shared_ptr<const ElfFile> shared_dwarf = ElfOrNull(std::move(supplement));
  const std::lock_guard lock(mutex_);
  if (WorthAsDebugFile(debug.get()) < WorthAsDebugFile(debug_.get())) return OkStatus();
  searched_ = true;
  debug_ = std::move(debug);
  supplement_ = std::move(shared_dwarf);
  ++generation_;
  return OkStatus();
}

bool BinaryFiles::TakeRecovery() {
  std::unique_lock lock(mutex_);
  bool recovered = binary_->file().TakeRecovery();
  // A stall may have hidden the debug link, too.
  const bool search_again = searched_ && (recovered || search_stalled_);
  recovered |= debug_ && debug_->file().TakeRecovery();
  if (search_again) {
    lock.unlock();
    recovered |= Search();
    lock.lock();
  }
  generation_ += recovered;
  return recovered;
}

int BinaryFiles::generation() const {
  const std::lock_guard lock(mutex_);
  return generation_;
}

size_t BinaryFiles::memory_bytes() const {
  const std::lock_guard lock(mutex_);
  return binary_->memory_bytes() + (debug_ ? debug_->memory_bytes() : 0);
}

}  // namespace ptop
