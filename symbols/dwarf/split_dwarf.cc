#include "symbols/dwarf/split_dwarf.h"

#include <dwarf.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <vector>

#include "base/text.h"
#include "symbols/elf/assembled_elf.h"

namespace ptop {
namespace {

// The first four are cut into parts for each unit of a package.
enum SplitSection : size_t {
  kSplitInfo,
  kSplitAbbrev,
  kSplitOffsets,
  kSplitRanges,
  kSplitStrings,
  kSplitIndex
};
constexpr std::array<std::string_view, 6> kSplitSections = {".debug_info.dwo",        ".debug_abbrev.dwo",
                                                            ".debug_str_offsets.dwo", ".debug_rnglists.dwo",
                                                            ".debug_str.dwo",         ".debug_cu_index"};

struct UnitPart {
  uint64_t offset = 0;
  uint64_t size = UINT64_MAX;
};
using UnitParts = std::array<UnitPart, 4>;

std::shared_ptr<SectionImage> SplitImageOf(const std::shared_ptr<const ElfFile>& elf) {
  if (!elf) return nullptr;
  std::vector<const ElfSection*> sections;
  for (const std::string_view name : kSplitSections) sections.push_back(elf->Section(name));
  // Each type unit of a .dwo file may have a section of the same name. The unit with the code comes last.
  for (const ElfSection& section : elf->sections()) {
    if (section.name == kSplitSections[kSplitInfo]) sections[kSplitInfo] = &section;
  }
  return SectionImage::Create(elf, sections, kMostDwarfBytes).value_or(nullptr);
}

// A package's index is a hash table of ids, and tables with a row for each unit and a column for each
// section.
std::optional<UnitParts> PartsInPackage(Bytes index, uint64_t id) {
  ByteReader reader(index);
  const uint16_t version = reader.U32();
  const uint64_t columns = reader.U32(), units = reader.U32(), slots = reader.U32();
  const Bytes ids = reader.Take(slots, 8), rows = reader.Take(slots, 4);
  ByteReader kinds(reader.Take(columns, 4));
  const Bytes offsets = reader.Take(units * columns, 4), sizes = reader.Take(units * columns, 4);
  if (!reader.ok()) return std::nullopt;
  uint64_t row = 0;
  for (uint64_t probe = 0; probe < slots; ++probe) {
    const uint64_t slot = (id + probe * (id >> 32 | 1)) & (slots - 1);
    const uint32_t found = ByteReader(rows.subspan(slot * 4)).U32();
    if (ByteReader(ids.subspan(slot * 8)).U64() == id) row = found;
    if (row != 0 || found == 0) break;
  }
  if (row == 0 || row > units) return std::nullopt;
  // The standard's numbers for the sections. Before DWARF 5, ranges stay in the binary.
  const std::array<uint32_t, 4> wanted = {1, 3, 6, version >= 5 ? 8U : 0U};
  UnitParts parts;
  parts.fill({.size = 0});
  for (uint64_t cell = (row - 1) * columns; cell < row * columns; ++cell) {
    const auto* const kind = std::find(wanted.begin(), wanted.end(), kinds.U32());
    if (kind != wanted.end()) {
      parts[kind - wanted.begin()] = {ByteReader(offsets.subspan(cell * 4)).U32(),
                                      ByteReader(sizes.subspan(cell * 4)).U32()};
    }
  }
  return parts;
}

std::unique_ptr<DwarfFile> OpenSplitUnit(const std::shared_ptr<SectionImage>& image, const UnitParts& parts,
                                         const DwarfFile::Skeleton& skeleton, const ElfFile& binary) {
  std::vector<LooseSection> sections = {{".debug_addr", skeleton.addresses},
                                        {".debug_ranges", AsBytes(skeleton.ranges)}};
  for (size_t section = 0; section < parts.size(); ++section) {
    if (std::min<uint64_t>(parts[section].size, image->bytes(section).size()) > kMostTableBytes)
      return nullptr;
    const std::string_view name = kSplitSections[section];
    sections.push_back(
        {name.substr(0, name.rfind('.')), image->Load(section, parts[section].offset, parts[section].size)});
  }
  const std::shared_ptr<const ElfFile> elf = AssembleElf(binary.machine(), binary.word_size(), sections);
  image->Unload(kSplitInfo, 0, UINT64_MAX);
  std::unique_ptr<DwarfFile> file = elf ? DwarfFile::Open(elf, nullptr).value_or(nullptr) : nullptr;
  const auto strings = [image](uint64_t offset) { return image->LoadString(kSplitStrings, offset); };
  return file && file->Complete(skeleton, strings) ? std::move(file) : nullptr;
}

}  // namespace

std::shared_ptr<const ElfFile> SplitDwarf::OpenElf(const std::string& path) const {
  for (const auto& root : files_.search().roots) {
    if (!root) continue;
    if (const auto file = TargetFile::Open(root.get(), path); file.ok())
      return ElfFile::Open(*file).value_or(nullptr);
  }
  return nullptr;
}

const std::shared_ptr<SectionImage>& SplitDwarf::Package() {
  if (!package_) {
    const std::string path = files_.search().path + ".dwp";
    const std::shared_ptr<const ElfFile> beside = OpenElf(path);
    package_ = SplitImageOf(beside ? beside : OpenElf("/usr/lib/debug" + path));
  }
  return *package_;
}

std::unique_ptr<DwarfFile> SplitDwarf::RestOf(DwarfFile& dwarf, const DwarfFile::Unit& unit) {
  const std::optional<DwarfFile::Skeleton> skeleton = dwarf.SkeletonOf(unit);
  if (!skeleton) return nullptr;
  if (const std::shared_ptr<SectionImage>& package = Package()) {
    if (const std::optional<UnitParts> parts = PartsInPackage(package->Load(kSplitIndex), skeleton->id))
      return OpenSplitUnit(package, *parts, *skeleton, *files_.binary());
  }
  const std::filesystem::path folder = std::filesystem::path(files_.search().path).parent_path();
  for (const std::filesystem::path& path : {folder / skeleton->directory / skeleton->file,
                                            folder / skeleton->file, folder / BaseName(skeleton->file)}) {
    const std::shared_ptr<SectionImage> image = SplitImageOf(OpenElf(path));
    if (auto file = image ? OpenSplitUnit(image, {}, *skeleton, *files_.binary()) : nullptr) return file;
  }
  return nullptr;
}

}  // namespace ptop
