#include "symbols/elf/section_image.h"

#include <algorithm>
#include <cstring>

#include "symbols/elf/assembled_elf.h"

namespace ptop {
namespace {

constexpr uint64_t kImageBlockBytes = 4 << 10;
constexpr uint64_t kImageHeaderBytes = 4096;
constexpr uint64_t kMostPackingRatio = 200;
constexpr uint64_t kAnyRatioBytes = 32 << 20;
constexpr size_t kMostImageSections = 24;  // With their names, they fit in the header.
constexpr size_t kLongestImageString = 64 << 10;

uint64_t BlocksFor(uint64_t bytes) { return (bytes + kImageBlockBytes - 1) / kImageBlockBytes; }

}  // namespace

StatusOr<std::unique_ptr<SectionImage>> SectionImage::Create(std::shared_ptr<const ElfFile> elf,
                                                             const std::vector<const ElfSection*>& sections,
                                                             uint64_t limit) {
  if (sections.size() > kMostImageSections) return Failure("too many sections");
  std::unique_ptr<SectionImage> image(new SectionImage);
  uint64_t end = kImageHeaderBytes;
  for (const ElfSection* section : sections) {
    Part& part = image->parts_.emplace_back();
    part.source = section;
    part.place = end;
    if (!section) continue;
    ASSIGN_OR_RETURN(part.packing, PackingOf(*elf, *section));
    if (std::max(part.packing.size, section->range.size) > limit)
      return Failure("{} is larger than the limit of {} MiB", section->name, limit >> 20);
    if (section->range.size > elf->file().facts().size) return Failure("{} is cut short", section->name);
    if (part.packing.size > std::max(kAnyRatioBytes, section->range.size * kMostPackingRatio))
      return Failure("{} would unpack to over {} times its size", section->name, kMostPackingRatio);
    part.has_block.resize(BlocksFor(part.packing.size));
    // Zeros follow each section, so that no string runs on.
    end += BlocksFor(part.packing.size + 16) * kImageBlockBytes;
  }
  image->elf_ = std::move(elf);
  image->memory_ = SparseMemory::Reserve(end);
  if (!image->memory_.data()) return Failure("there is no room for {} MiB of it", end >> 20);
  if (image->elf_->word_size() == 8) {
    image->WriteHeaders<Elf64_Ehdr, Elf64_Shdr>();
  } else {
    image->WriteHeaders<Elf32_Ehdr, Elf32_Shdr>();
  }
  image->handle_ = ElfInMemory(image->memory_.data(), end);
  if (!image->handle_) return Failure("libelf: {}", elf_errmsg(-1));
  return image;
}

std::unique_ptr<SectionImage> SectionImage::Loaded(std::shared_ptr<const ElfFile> elf,
                                                   const std::vector<const ElfSection*>& sections) {
  StatusOr<std::unique_ptr<SectionImage>> image = Create(std::move(elf), sections);
  if (!image.ok()) return nullptr;
  for (size_t section = 0; section < sections.size(); ++section) (*image)->Load(section);
  return (*image)->failed() ? nullptr : *std::move(image);
}

// The layout: the file header, a null section, the parts, the section of names, and then the names.
template <typename FileHeader, typename SectionHeader>
void SectionImage::WriteHeaders() {
  auto* file = reinterpret_cast<FileHeader*>(memory_.data());
  *file = ElfHeaderFor<FileHeader, SectionHeader>(elf_->machine(), parts_.size() + 2);

  auto* header = reinterpret_cast<SectionHeader*>(memory_.data() + file->e_shoff) + 1;
  std::string names(1, '\0');
  for (const Part& part : parts_) {
    if (const ElfSection* source = part.source) {
      header->sh_name = names.size();
      names += (source->name.starts_with(".zdebug") ? "." + source->name.substr(2) : source->name) + '\0';
      header->sh_type = source->type;
      header->sh_addr = source->range.start.value;
      header->sh_offset = part.place;
      header->sh_size = part.packing.size;
    }
    ++header;
  }
  header->sh_type = SHT_STRTAB;
  header->sh_offset = file->e_shoff + file->e_shnum * sizeof(SectionHeader);
  header->sh_size = names.size();
  std::memcpy(memory_.data() + header->sh_offset, names.data(), names.size());
  loaded_bytes_ = kImageHeaderBytes;
}

Elf_Data* SectionImage::data(size_t section) const {
  return bytes(section).empty() ? nullptr : elf_getdata(elf_getscn(handle(), section + 1), nullptr);
}

Bytes SectionImage::bytes(size_t section) const {
  return {memory_.data() + parts_[section].place, static_cast<size_t>(parts_[section].packing.size)};
}

bool SectionImage::LoadBlocks(Part& part, size_t first, size_t end) {
  // A file that failed once has changed or stalled, and is not asked again.
  if (failed_) return false;
  const bool plain = part.packing.method == SectionPacking::Method::kPlain;
  if (!plain) {
    first = 0;
    end = part.has_block.size();
  }
  const uint64_t offset = first * kImageBlockBytes;
  const std::span<std::byte> output(memory_.data() + part.place + offset,
                                    std::min(end * kImageBlockBytes, part.packing.size) - offset);
  // The size of a packed section is only a claim, until it is unpacked.
  constexpr uint64_t kUsualRatio = 16;
  memory_.Prepare(part.place + offset,
                  std::min<uint64_t>(output.size(), part.source->range.size * kUsualRatio));
  const Status status = plain ? elf_->file().Read(part.source->offset.value + offset, output)
                              : Unpack(*elf_, *part.source, part.packing, output);
  if (!status.ok()) {
    failed_ = true;
    return false;
  }
  std::fill(part.has_block.begin() + first, part.has_block.begin() + end, true);
  loaded_bytes_ += output.size();
  return true;
}

Bytes SectionImage::Load(size_t section, uint64_t offset, uint64_t size) {
  Part& part = parts_[section];
  if (offset >= part.packing.size) return {};
  size = std::min(size, part.packing.size - offset);
  const size_t end = BlocksFor(offset + size);
  for (size_t first = offset / kImageBlockBytes; first < end; ++first) {
    if (part.has_block[first]) continue;
    size_t missing_end = first + 1;
    while (missing_end < end && !part.has_block[missing_end]) ++missing_end;
    if (!LoadBlocks(part, first, missing_end)) return {};
  }
  return bytes(section).subspan(offset, size);
}

void SectionImage::Unload(size_t section, uint64_t offset, uint64_t size) {
  Part& part = parts_[section];
  if (part.packing.method != SectionPacking::Method::kPlain || offset >= part.packing.size) return;
  const size_t first = BlocksFor(offset);
  const size_t end = (offset + std::min(size, part.packing.size - offset)) / kImageBlockBytes;
  if (first >= end) return;
  loaded_bytes_ -=
      std::count(part.has_block.begin() + first, part.has_block.begin() + end, true) * kImageBlockBytes;
  std::fill(part.has_block.begin() + first, part.has_block.begin() + end, false);
  memory_.Release(part.place + first * kImageBlockBytes, (end - first) * kImageBlockBytes);
}

std::string_view SectionImage::LoadString(size_t section, uint64_t offset) {
  for (size_t size = 128;; size *= 8) {
    const std::string_view text = AsText(Load(section, offset, size));
    const size_t length = text.find('\0');
    if (length != std::string_view::npos || text.size() < size || size >= kLongestImageString)
      return text.substr(0, length);
  }
}

}  // namespace ptop
