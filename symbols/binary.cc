#include "symbols/binary.h"

#include <algorithm>

#include "symbols/binary_tables.h"
#include "symbols/code/disassembler.h"

namespace ptop {
namespace {

constexpr size_t kMostTableRebuilds = 8;
constexpr size_t kMostCodeBytes = 16 << 20;

StatusOr<std::shared_ptr<Binary>> MakeBinary(std::shared_ptr<TargetFile> file, DebugSearch search,
                                             bool is_vdso) {
  ASSIGN_OR_RETURN(std::shared_ptr<const ElfFile> elf, ElfFile::Open(std::move(file)));
  return std::make_shared<Binary>(std::make_shared<BinaryFiles>(std::move(elf), std::move(search)), is_vdso);
}

}  // namespace

StatusOr<std::shared_ptr<Binary>> Binary::Open(std::shared_ptr<TargetFile> file, DebugSearch search) {
  return MakeBinary(std::move(file), std::move(search), false);
}

StatusOr<std::shared_ptr<Binary>> Binary::FromImage(std::string image, DebugSearch search) {
  return MakeBinary(TargetFile::InMemory(std::move(image)), std::move(search), true);
}

Binary::Binary(std::shared_ptr<BinaryFiles> files, bool is_vdso)
    : files_(std::move(files)), is_vdso_(is_vdso) {}
Binary::~Binary() = default;

BinaryTables& Binary::tables() {
  if (std::exchange(tables_are_stale_, false))
    tables_.push_back(std::make_unique<BinaryTables>(files_, is_vdso_));
  return *tables_.back();
}

Arch Binary::arch() const { return files_->binary()->arch(); }
const std::string& Binary::build_id() const { return files_->binary()->build_id(); }
ElfAddress Binary::entry_point() const { return files_->binary()->entry_point(); }

std::optional<ElfAddress> Binary::AddressOf(FileOffset offset) const {
  std::optional<ElfAddress> address;
  for (const ElfSegment& segment : files_->binary()->segments()) {
    if (segment.type != PT_LOAD || offset - segment.offset >= segment.range.size) continue;
    if (!address || segment.executable) address = segment.range.start + (offset - segment.offset);
  }
  return address;
}

std::optional<ElfAddress> Binary::AddressOfSymbol(std::string_view name) {
  const std::optional<AddressRange> range = RangeOfSymbol(name);
  return range ? std::optional(range->start) : std::nullopt;
}

std::optional<AddressRange> Binary::RangeOfSymbol(std::string_view name) {
  std::optional<AddressRange> found;
  const std::shared_ptr<const ElfFile> table = files_->FileWith(".symtab");
  VisitSymbolsOf({table ? table : files_->binary(), table ? uint32_t{SHT_SYMTAB} : SHT_DYNSYM}, name,
                 [&](std::string_view other, AddressRange range) {
                   if (other == name && !found) found = range;
                 });
  return found;
}

void Binary::VisitExportedSymbols(std::string_view prefix, const SymbolVisitor& visit) {
  const bool is_static = files_->binary()->SectionOfType(SHT_DYNSYM) == nullptr;
  VisitSymbolsOf({files_->binary(), is_static ? uint32_t{SHT_SYMTAB} : SHT_DYNSYM}, prefix, visit);
}

bool Binary::changed() const { return files_->binary()->file().HasChanged(); }

FunctionRange Binary::FunctionAt(ElfAddress address) { return tables().FunctionAt(address); }
std::optional<FunctionRange> Binary::DataAt(ElfAddress address) { return tables().DataAt(address); }
std::optional<FrameRule> Binary::RuleAt(ElfAddress address) { return tables().RuleAt(address); }

std::optional<AddressRange> Binary::ColdPartOf(AddressRange function) {
  const AddressRange opening{function.start, std::min<uint64_t>(function.size, 2048)};
  const StatusOr<std::vector<Instruction>> code = DisassembleRange(*files_->binary(), tables(), opening, {});
  if (!code.ok()) return std::nullopt;
  for (const Instruction& jump : *code) {
    // A plain jump may be a tail call.
    if (!jump.mnemonic.starts_with('j') || jump.mnemonic.starts_with("jmp") || !jump.target ||
        function.Contains(*jump.target))
      continue;
    const FunctionRange part = FunctionAt(*jump.target);
    return AddressRange{part.start, part.size};
  }
  return std::nullopt;
}

std::string Binary::CodeAt(ElfAddress address, size_t size) {
  return files_->binary()->BytesAt(address, std::min(size, kMostCodeBytes)).value_or("");
}

const UnwindSections& Binary::unwind_sections() { return unwind_sections_ = tables().unwind_sections(); }

bool Binary::is_go() { return IsGoBinary(*files_->binary()); }
bool Binary::has_symbol_table() { return tables().has_symbol_table(); }
bool Binary::has_debug_info() { return files_->FileWith(".debug_info") != nullptr; }

bool Binary::has_unwind_data() { return tables().has_unwind_data(); }

// Its run-time library's symbols, and the name of the binder's file, come early in their tables.
bool Binary::has_ada() {
  constexpr uint64_t kOpeningBytes = 8192;
  const ElfFile& elf = *files_->binary();
  for (const ElfSection* const strings : {elf.Section(".dynstr"), elf.Section(".strtab")}) {
    if (strings == nullptr) continue;
    const std::string text =
        elf.file().ReadText(strings->offset.value, std::min(strings->range.size, kOpeningBytes)).value_or("");
    if (text.find("__gnat_") != text.npos || text.find(std::string_view(".adb\0", 5)) != text.npos)
      return true;
  }
  return false;
}

Status Binary::AddDebugFile(std::shared_ptr<TargetFile> file, std::shared_ptr<TargetFile> supplement) {
  RETURN_IF_ERROR(files_->AddDebugFile(std::move(file), std::move(supplement)));
  tables_are_stale_ = true;
  return OkStatus();
}

bool Binary::TakeRecovery() {
  if (tables_.size() >= kMostTableRebuilds || !files_->TakeRecovery()) return false;
  tables_are_stale_ = true;
  return true;
}

size_t Binary::memory_bytes() const {
  size_t bytes = sizeof *this + files_->memory_bytes();
  for (const auto& generation : tables_) bytes += generation->memory_bytes();
  return bytes;
}

}  // namespace ptop
