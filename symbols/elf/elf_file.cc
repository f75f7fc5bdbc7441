#include "symbols/elf/elf_file.h"

#include <algorithm>

#include "base/sparse_memory.h"
#include "symbols/elf/build_id.h"
#include "symbols/elf/elf_handle.h"
#include "symbols/elf/implied_sections.h"

namespace ptop {
namespace {

constexpr uint64_t kMostSectionNameBytes = 4 << 20;
constexpr uint64_t kMostNoteBytes = 64 << 10;
constexpr size_t kLongestSectionName = 64;

bool HasBytes(const ElfSection& section) {
  return section.type != SHT_NOBITS && section.type != SHT_NULL && section.range.size > 0;
}

}  // namespace

// Shows libelf an image of the file in which only the headers are filled in.
class ElfHeaderReader {
 public:
  explicit ElfHeaderReader(ElfFile& elf) : elf_(elf), size_(elf.file().facts().size) {}

  Status Run() {
    if (size_ < sizeof(Elf64_Ehdr)) return Failure("it is not an ELF file");
    image_ = SparseMemory::Reserve(size_);
    if (!image_.data()) return Failure("it is too large for the address space");
    RETURN_IF_ERROR(elf_.file().Read(0, {image_.data(), static_cast<size_t>(std::min(size_, kFirstBytes))}));
    GElf_Ehdr header;
    if (!gelf_getehdr(ElfInMemory(image_.data(), sizeof(Elf64_Ehdr)).get(), &header))
      return Failure("it is not an ELF file");
    if (header.e_ident[EI_DATA] != ELFDATA2LSB) return Failure("it is a big-endian ELF file");
    elf_.machine_ = header.e_machine;
    elf_.word_size_ = header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    elf_.entry_point_ = {header.e_machine == EM_ARM ? header.e_entry & ~uint64_t{1} : header.e_entry};

    RETURN_IF_ERROR(Load(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr)));
    RETURN_IF_ERROR(Load(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)));
    // With no count in the header libelf would take one, of any size, from the first section header.
    if (header.e_shnum == 0) ForgetSectionTable();
    const ElfHandle handle = ElfInMemory(image_.data(), size_);
    if (!handle) return Failure("its ELF headers are damaged");
    ReadSegments(handle.get(), header.e_phnum);
    RETURN_IF_ERROR(ReadSections(handle.get()));
    RETURN_IF_ERROR(ReadBuildId());
    if (elf_.sections_.empty()) elf_.sections_ = ImpliedSections(elf_);
    for (const ElfSection& section : elf_.sections_) {
      if (section.is_code()) elf_.code_sections_.push_back(&section);
    }
    return OkStatus();
  }

 private:
  static constexpr uint64_t kFirstBytes = 4096;

  // What lies outside the file is left for libelf to refuse.
  Status Load(uint64_t offset, uint64_t size) {
    if (offset >= size_ || offset + size <= kFirstBytes) return OkStatus();
    return elf_.file().Read(offset,
                            {image_.data() + offset, static_cast<size_t>(std::min(size, size_ - offset))});
  }

  void ForgetSectionTable() {
    if (elf_.word_size_ == 8) {
      reinterpret_cast<Elf64_Ehdr*>(image_.data())->e_shoff = 0;
    } else {
      reinterpret_cast<Elf32_Ehdr*>(image_.data())->e_shoff = 0;
    }
  }

  void ReadSegments(Elf* handle, int count) {
    GElf_Phdr header;
    for (int index = 0; index < count && gelf_getphdr(handle, index, &header); ++index) {
      elf_.segments_.push_back({.type = header.p_type,
                                .executable = (header.p_flags & PF_X) != 0,
                                .range = {{header.p_vaddr}, header.p_filesz},
                                .offset = {header.p_offset},
                                .alignment = header.p_align});
    }
  }

  Status ReadSections(Elf* handle) {
    size_t names = 0;
    GElf_Shdr header;
    if (elf_getshdrstrndx(handle, &names) != 0 || names == 0 ||
        !gelf_getshdr(elf_getscn(handle, names), &header))
      return OkStatus();
    if (header.sh_size > kMostSectionNameBytes || (header.sh_flags & SHF_COMPRESSED)) return OkStatus();
    RETURN_IF_ERROR(Load(header.sh_offset, header.sh_size));
    for (size_t index = 0; gelf_getshdr(elf_getscn(handle, index), &header); ++index) {
      const char* name = elf_strptr(handle, names, header.sh_name);
      elf_.sections_.push_back({.name = name ? std::string(name, strnlen(name, kLongestSectionName)) : "",
                                .type = header.sh_type,
                                .link = header.sh_link,
                                .flags = header.sh_flags,
                                .range = {{header.sh_addr}, header.sh_size},
                                .offset = {header.sh_offset},
                                .alignment = header.sh_addralign});
    }
    elf_.sections_.shrink_to_fit();
    return OkStatus();
  }

  Status ReadBuildId() {
    if (const ElfSection* note = elf_.Section(".note.gnu.build-id"))
      RETURN_IF_ERROR(ReadNotes(note->offset, note->range.size, note->alignment));
    for (const ElfSection& section : elf_.sections_) {
      if (section.type == SHT_NOTE)
        RETURN_IF_ERROR(ReadNotes(section.offset, section.range.size, section.alignment));
    }
    for (const ElfSegment& segment : elf_.segments_) {
      if (segment.type == PT_NOTE)
        RETURN_IF_ERROR(ReadNotes(segment.offset, segment.range.size, segment.alignment));
    }
    return OkStatus();
  }

  Status ReadNotes(FileOffset offset, uint64_t size, uint64_t alignment) {
    if (!elf_.build_id_.empty() || size > note_allowance_ || offset.value > size_ ||
        size > size_ - offset.value)
      return OkStatus();
    note_allowance_ -= size;
    RETURN_IF_ERROR(Load(offset.value, size));
    elf_.build_id_ = BuildIdInNotes({image_.data() + offset.value, static_cast<size_t>(size)}, alignment);
    return OkStatus();
  }

  ElfFile& elf_;
  uint64_t size_;
  SparseMemory image_;
  uint64_t note_allowance_ = kMostNoteBytes;
};

bool ElfSection::is_code() const { return (flags & SHF_EXECINSTR) != 0; }

StatusOr<std::shared_ptr<const ElfFile>> ElfFile::Open(std::shared_ptr<TargetFile> file) {
  std::shared_ptr<ElfFile> elf(new ElfFile);
  elf->file_ = std::move(file);
  RETURN_IF_ERROR(ElfHeaderReader(*elf).Run());
  return elf;
}

const ElfSection* ElfFile::Section(std::string_view name) const {
  for (const ElfSection& section : sections_) {
    const std::string_view own = section.name;
    if (HasBytes(section) && (own == name || (own.starts_with(".zdebug") && own.substr(2) == name.substr(1))))
      return &section;
  }
  return nullptr;
}

const ElfSection* ElfFile::SectionOfType(uint32_t type) const {
  for (const ElfSection& section : sections_) {
    if (section.type == type && HasBytes(section)) return &section;
  }
  return nullptr;
}

const ElfSection* ElfFile::LinkOf(const ElfSection& section) const {
  return section.link < sections_.size() && HasBytes(sections_[section.link]) ? &sections_[section.link]
                                                                              : nullptr;
}

const ElfSection* ElfFile::CodeSectionAt(ElfAddress address) const {
  for (const ElfSection* section : code_sections_) {
    if (section->range.Contains(address)) return section;
  }
  return nullptr;
}

const ElfSegment* ElfFile::SegmentAt(ElfAddress address) const {
  for (const ElfSegment& segment : segments_) {
    if (segment.type == PT_LOAD && segment.range.Contains(address)) return &segment;
  }
  return nullptr;
}

StatusOr<std::string> ElfFile::BytesAt(ElfAddress address, size_t size) const {
  const ElfSegment* segment = SegmentAt(address);
  if (!segment) return Failure("it holds nothing at {:#x}", address.value);
  return file_->ReadText(segment->offset.value + (address - segment->range.start),
                         std::min<uint64_t>(size, segment->range.end() - address));
}

uint64_t ElfFile::WordAt(ElfAddress address) const {
  const std::string bytes = BytesAt(address, word_size_).value_or("");
  ByteReader reader(AsBytes(bytes));
  return ReadWord(reader, word_size_);
}

size_t ElfFile::memory_bytes() const {
  return sizeof *this + sections_.size() * sizeof(ElfSection) + segments_.size() * sizeof(ElfSegment) +
         file_->memory_bytes();
}

}  // namespace ptop
