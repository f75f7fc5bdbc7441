#include "symbols/dwarf/source_text.h"

#include <openssl/evp.h>

#include <algorithm>
#include <array>

#include "symbols/dwarf/source_index.h"

namespace ptop {
namespace {

constexpr uint64_t kMostSourceBytes = 64 << 20;
constexpr ptrdiff_t kMostSourceLines = 2'000'000;

StatusOr<std::shared_ptr<TargetFile>> OpenSourceFile(BinaryFiles& files, const std::string& path) {
  const auto& roots = files.search().roots;
  if (roots.empty() || !roots[0])
    return Failure("cannot open {}: the process's files are out of reach", path);
  std::shared_ptr<TargetFile> file;
  for (const std::shared_ptr<const ElfFile>& chooser : {files.binary(), files.FileWith(".debug_info")}) {
    if (!chooser) continue;
    const FileReader owner{chooser->file().facts().owner, chooser->file().facts().group};
    if (owner.user == 0 || owner.user == geteuid()) continue;
    ASSIGN_OR_RETURN(std::shared_ptr<TargetFile> allowed, TargetFile::Open(roots[0].get(), path, &owner));
    if (file && file->facts() != allowed->facts())
      return Failure("{} changed while it was being opened", path);
    file = std::move(allowed);
  }
  if (file) return file;
  return TargetFile::Open(roots[0].get(), path);
}

// Empty where MD5 is forbidden.
std::string Md5Of(std::string_view text) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  if (EVP_Digest(text.data(), text.size(), digest.data(), &size, EVP_md5(), nullptr) != 1) return "";
  return {digest.begin(), digest.begin() + size};
}

Status CheckUnchanged(BinaryFiles& files, const SourceIndex* index, const TargetFile& source,
                      const std::string& path) {
  const StatusOr<std::string> text = source.ReadText(0, source.facts().size);
  const std::string digest = text.ok() ? Md5Of(*text) : "";
  if (const std::optional<bool> same =
          index && !digest.empty() ? index->WasBuiltFrom(path, digest) : std::nullopt)
    return *same ? OkStatus()
                 : Failure("{} has changed since the build; --prefix names a copy as it was", path);
  // A copy that the user has pointed to has the date of its copying.
  if (index == nullptr || !index->Lists(path)) return OkStatus();
  // Stripping and installing make later files, so the earliest is nearest to the build.
  int64_t built = files.binary()->file().facts().modified_nanos;
  if (const auto dwarf = files.FileWith(".debug_info"))
    built = std::min(built, dwarf->file().facts().modified_nanos);
  if (source.facts().modified_nanos <= built) return OkStatus();
  return Failure("{} has changed since the build, by its date; --prefix names a copy as it was", path);
}

}  // namespace

StatusOr<std::vector<std::string>> ReadSourceLines(BinaryFiles& files, const SourceIndex* index,
                                                   const std::string& path) {
  if (!path.starts_with('/'))
    return Failure("the debug info names {}, but not the directory that it was built in", path);
  ASSIGN_OR_RETURN(const std::shared_ptr<TargetFile> file, OpenSourceFile(files, path));
  ASSIGN_OR_RETURN(std::vector<std::string> lines, LinesOfSource(*file, path));
  RETURN_IF_ERROR(CheckUnchanged(files, index, *file, path));
  return lines;
}

StatusOr<std::vector<std::string>> LinesOfSource(const TargetFile& file, const std::string& path) {
  if (file.facts().size > kMostSourceBytes)
    return Failure("{} is larger than the limit of {} MiB", path, kMostSourceBytes >> 20);
  const StatusOr<std::string> text = file.ReadText(0, file.facts().size);
  if (!text.ok()) return Failure("cannot read {}: {}", path, MessageOf(text.status()));
  if (std::count(text->begin(), text->end(), '\n') > kMostSourceLines)
    return Failure("{} is longer than the limit of {} lines", path, kMostSourceLines);
  std::string_view rest = *text;
  if (rest.starts_with("\xef\xbb\xbf")) rest.remove_prefix(3);  // A byte order mark.
  std::vector<std::string> lines;
  while (!rest.empty()) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    lines.emplace_back(line.substr(0, line.size() - line.ends_with('\r')));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
  }
  return lines;
}

}  // namespace ptop
