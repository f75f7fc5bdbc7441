#include "symbols/elf/plt_stubs.h"

#include <algorithm>

namespace ptop {
namespace {

constexpr uint64_t kMostPltBytes = 16 << 20;

}  // namespace

PltStubs::PltStubs(std::shared_ptr<const ElfFile> elf) : elf_(std::move(elf)) {
  for (const char* name : {".plt", ".plt.sec", ".plt.got", ".iplt"}) {
    const ElfSection* section = elf_->Section(name);
    if (section && section->range.size <= kMostPltBytes) tables_.push_back({section});
  }
}

const PltShape* PltStubs::StubAt(ElfAddress address) {
  for (Table& table : tables_) {
    const AddressRange range = table.section->range;
    if (!range.Contains(address)) continue;
    if (!table.stubs)
      table.stubs =
          FindPltShapes(*elf_, range.start, AsBytes(elf_->BytesAt(range.start, range.size).value_or("")));
    const auto stub =
        std::partition_point(table.stubs->begin(), table.stubs->end(),
                             [&](const PltShape& shape) { return shape.range.end() <= address; });
    return stub != table.stubs->end() && stub->range.Contains(address) ? &*stub : nullptr;
  }
  return nullptr;
}

// A section at a time, because the last can be huge and is seldom needed.
bool PltStubs::ReadMoreRelocations() {
  const std::vector<const ElfSection*> sections = LoadedRelocationSections(*elf_);
  if (relocation_sections_read_ == sections.size()) return false;
  const ElfSection& section = *sections[relocation_sections_read_++];
  const bool lazy = section.name.ends_with("plt");
  const ElfSection* got = elf_->Section(".got");
  const ElfSection* plt_got = elf_->Section(".got.plt");
  ForEachRelocation(elf_, section, [&](const Relocation& relocation) {
    if (lazy) lazy_slots_.push_back(relocation.place);
    if (lazy || (got && got->range.Contains(relocation.place)) ||
        (plt_got && plt_got->range.Contains(relocation.place)))
      by_slot_.emplace(relocation.place, relocation);
  });
  return true;
}

std::string PltStubs::DynamicSymbolName(uint32_t index) {
  if (!dynamic_symbols_) {
    const ElfSection* table = elf_->SectionOfType(SHT_DYNSYM);
    if (!table) return "";
    auto image = SectionImage::Create(elf_, {table, elf_->LinkOf(*table)});
    if (!image.ok()) return "";
    dynamic_symbols_ = *std::move(image);
  }
  const uint64_t size = gelf_fsize(dynamic_symbols_->handle(), ELF_T_SYM, 1, EV_CURRENT);
  GElf_Sym symbol;
  if (dynamic_symbols_->Load(0, index * size, size).empty() ||
      !gelf_getsym(dynamic_symbols_->data(0), static_cast<int>(index), &symbol))
    return "";
  return std::string(dynamic_symbols_->LoadString(1, symbol.st_name));
}

std::string PltStubs::ImportAt(ElfAddress slot, const Namer& namer) {
  while (!by_slot_.contains(slot)) {
    if (!ReadMoreRelocations()) return "";
  }
  const Relocation& relocation = by_slot_.at(slot);
  if (relocation.symbol != 0) return DynamicSymbolName(relocation.symbol);
  const uint64_t target = relocation.addend ? *relocation.addend : elf_->WordAt(slot);
  return std::string(namer({elf_->arch() == Arch::kArm ? target & ~uint64_t{1} : target}));
}

std::string_view PltStubs::NameOf(const PltShape& stub, const Namer& namer) {
  const auto [entry, is_new] = names_.try_emplace(stub.range.start);
  std::string& name = entry->second;
  if (!is_new) return name;
  if (relocation_sections_read_ == 0) ReadMoreRelocations();
  const bool header = stub.pushes != 0 && !stub.relocation;
  if (stub.slot && !header) {
    name = ImportAt(*stub.slot, namer);
  } else if (stub.relocation && *stub.relocation < lazy_slots_.size()) {
    name = ImportAt(lazy_slots_[*stub.relocation], namer);
  }
  if (!name.empty()) name += "@plt";
  return name;
}

size_t PltStubs::memory_bytes() const {
  constexpr size_t kNodeBytes = 96;
  size_t bytes = (by_slot_.size() + names_.size()) * kNodeBytes;
  for (const Table& table : tables_) bytes += table.stubs ? table.stubs->capacity() * sizeof(PltShape) : 0;
  return bytes + (dynamic_symbols_ ? dynamic_symbols_->memory_bytes() : 0);
}

}  // namespace ptop
