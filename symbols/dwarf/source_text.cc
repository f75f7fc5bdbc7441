#include "symbols/dwarf/source_text.h"

#include <algorithm>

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

}  // namespace

StatusOr<std::vector<std::string>> ReadSourceLines(BinaryFiles& files, const std::string& path) {
  if (!path.starts_with('/'))
    return Failure("the debug info names {}, but not the directory that it was built in", path);
  ASSIGN_OR_RETURN(const std::shared_ptr<TargetFile> file, OpenSourceFile(files, path));
  return LinesOfSource(*file, path);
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
