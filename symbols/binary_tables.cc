#include "symbols/binary_tables.h"

#include <algorithm>

#include "arch/code_shapes.h"
#include "symbols/code/assembly_labels.h"
#include "symbols/code/disassembler.h"

namespace ptop {
namespace {

FunctionRange NamedRange(std::string_view name, AddressRange range) {
  return {name, range.start, range.size};
}

// Narrows `range` to the FDE that holds the address, and says so, or else to the gap between FDEs.
bool NarrowToFde(CallFrameInfo* frames, ElfAddress address, AddressRange& range) {
  if (!frames) return false;
  const std::vector<AddressRange>& all = frames->Ranges();
  const auto next =
      std::partition_point(all.begin(), all.end(), [&](AddressRange fde) { return fde.start <= address; });
  ElfAddress start = range.start;
  ElfAddress end = next == all.end() ? range.end() : std::min(range.end(), next->start);
  const bool inside = next != all.begin() && next[-1].Contains(address);
  if (next != all.begin()) start = std::max(start, inside ? next[-1].start : next[-1].end());
  if (inside) end = std::min(end, next[-1].end());
  range = {start, end - start};
  return inside;
}

// Where a function goes that is nothing but a jump.
std::optional<ElfAddress> SoleJumpTarget(const ElfFile& elf, AddressRange function) {
  if (function.size > kSoleJumpBytes) return std::nullopt;
  const std::optional<int64_t> distance =
      SoleJumpDistance(elf.arch(), elf.BytesAt(function.start, function.size).value_or(""));
  return distance ? std::optional(function.end() + *distance) : std::nullopt;
}

}  // namespace

BinaryTables::BinaryTables(std::shared_ptr<BinaryFiles> files, bool is_vdso)
    : files_(std::move(files)), elf_(files_->binary()), is_vdso_(is_vdso), plt_(elf_) {}

std::vector<SymbolTable::Origin> BinaryTables::SymbolSources() {
  // A symbol table may have been stripped in part, so a debug file's is preferred to the binary's own.
  const std::shared_ptr<const ElfFile> dwarf = files_->FileWith(".debug_info");
  if (dwarf && dwarf->SectionOfType(SHT_SYMTAB)) return {{dwarf, SHT_SYMTAB}};
  std::shared_ptr<const ElfFile> table = files_->FileWith(".symtab");
  if (!table && (table = files_->MiniDebugInfo())) mini_debug_bytes_ += table->memory_bytes();
  return {{table, SHT_SYMTAB}, {elf_, SHT_DYNSYM}};
}

SymbolTable& BinaryTables::functions() {
  if (!functions_) functions_ = std::make_unique<SymbolTable>(SymbolSources(), SymbolTable::Content::kCode);
  return **functions_;
}

GoTable* BinaryTables::go() {
  if (!go_) go_ = GoTable::Open(elf_);
  return go_->get();
}

CallFrameInfo* BinaryTables::eh_frame() {
  if (!eh_frame_) eh_frame_ = CallFrameInfo::FromEhFrame(elf_);
  return eh_frame_->get();
}

CallFrameInfo* BinaryTables::debug_frame() {
  if (!debug_frame_) debug_frame_ = CallFrameInfo::FromDebugFrame(files_->FileWith(".debug_frame"));
  return debug_frame_->get();
}

ArmExceptionIndex* BinaryTables::arm_index() {
  if (!arm_index_) arm_index_ = ArmExceptionIndex::Open(elf_);
  return arm_index_->get();
}

PltStubs::Namer BinaryTables::ExactNamer() {
  return [this](ElfAddress address) { return functions().NameStartingAt(address); };
}

FunctionRange BinaryTables::FunctionAt(ElfAddress address) {
  if (const PltShape* stub = plt_.StubAt(address))
    return NamedRange(plt_.NameOf(*stub, ExactNamer()), stub->range);
  if (const auto symbol = functions().Covering(address)) return NamedRange(symbol->name, symbol->range);
  if (const auto function = go() ? go()->FunctionAt(address) : std::nullopt)
    return NamedRange(function->name, function->range);
  return UncoveredCodeAt(address);
}

AddressRange BinaryTables::GapAround(ElfAddress address) {
  AddressRange range{address, 1};
  if (const ElfSection* section = elf_->CodeSectionAt(address)) {
    range = section->range;
  } else if (const ElfSegment* segment = elf_->SegmentAt(address)) {
    range = segment->range;
  }
  return functions().GapAround(address, range);
}

void BinaryTables::JoinLabels(const std::vector<SymbolTable::Label>& labels) {
  const AddressRange all{labels.front().start, GapAround(labels.back().start).end() - labels.front().start};
  const auto unwind_range_at = [&](ElfAddress address) {
    AddressRange range = all;
    return NarrowToFde(eh_frame(), address, range) ? range : AddressRange();
  };
  const auto code_in = [&](AddressRange range) {
    joining_labels_ = true;  // The disassembler asks for the names of the places that it jumps to.
    StatusOr<std::vector<Instruction>> code = DisassembleRange(*elf_, *this, range, {});
    joining_labels_ = false;
    return std::move(code).value_or(std::vector<Instruction>());
  };
  const std::vector<SymbolTable::Label> starts =
      FunctionsAmongLabels(labels, unwind_range_at, [&] { return code_in(all); });
  for (size_t index = 0; index < starts.size(); ++index) {
    const ElfAddress start = starts[index].start,
                     end = index + 1 < starts.size() ? starts[index + 1].start : all.end();
    // In a stripped file, what follows a function need not have a symbol.
    constexpr uint64_t kMostSearchedBytes = 8192;
    ElfAddress own_end = end;
    if (!has_symbol_table() && unwind_range_at(start).size == 0)
      own_end = EndOfFirstFunction(code_in({start, std::min(end - start, kMostSearchedBytes)})).value_or(end);
    labelled_[start] = {starts[index].name, start, own_end - start};
    if (own_end < end) labelled_[own_end] = {"", own_end, end - own_end};
  }
}

FunctionRange BinaryTables::LabelledCodeAt(ElfAddress address) {
  const AddressRange gap = GapAround(address);
  const auto known = [&]() -> const FunctionRange* {
    const auto after = labelled_.upper_bound(address);
    const FunctionRange* const before = after == labelled_.begin() ? nullptr : &std::prev(after)->second;
    return before != nullptr && address - before->start < before->size ? before : nullptr;
  };
  if (known() == nullptr && !joining_labels_) {
    std::vector<SymbolTable::Label> labels = functions().LabelsAround(address);
    const ElfSection* const section = elf_->CodeSectionAt(address);
    std::erase_if(labels, [&](const auto& label) {
      return section != nullptr && !section->range.Contains(label.start);
    });
    if (!labels.empty() && labels.front().start <= address) JoinLabels(labels);
  }
  const FunctionRange* const function = known();
  return function != nullptr ? *function : NamedRange("", gap);
}

FunctionRange BinaryTables::UncoveredCodeAt(ElfAddress address) {
  const FunctionRange labelled = LabelledCodeAt(address);
  AddressRange range{labelled.start, labelled.size};
  if (!NarrowToFde(eh_frame(), address, range) && !NarrowToFde(debug_frame(), address, range) && arm_index())
    range = arm_index()->EntryAround(address, range);
  // Its name reaches only to the next known boundary.
  if (!labelled.symbol.empty() && labelled.start == range.start) return NamedRange(labelled.symbol, range);
  return NamedRange(is_vdso_ ? VdsoEntryThatJumpsTo(range.start) : "", range);
}

std::string_view BinaryTables::VdsoEntryThatJumpsTo(ElfAddress address) {
  if (!eh_frame()) return "";
  for (const AddressRange& function : eh_frame()->Ranges()) {
    if (SoleJumpTarget(*elf_, function) == address) return functions().NameStartingAt(function.start);
  }
  return "";
}

std::optional<FunctionRange> BinaryTables::DataAt(ElfAddress address) {
  if (!variables_) variables_ = std::make_unique<SymbolTable>(SymbolSources(), SymbolTable::Content::kData);
  const std::optional<SymbolTable::Symbol> symbol = (*variables_)->Covering(address);
  return symbol ? std::optional(NamedRange(symbol->name, symbol->range)) : std::nullopt;
}

std::optional<FrameRule> BinaryTables::RuleAt(ElfAddress address) {
  // Go's own .debug_frame knows neither its roots nor where it switches stacks.
  if (const auto function = go() ? go()->FunctionAt(address) : std::nullopt;
      function && function->stack_table != 0)
    return go()->RuleAt(*function, address);
  // Some linkers give stubs no CFI, and some give them CFI that is wrong in places.
  if (const PltShape* stub = plt_.StubAt(address)) return PltRuleAt(elf_->arch(), *stub, address);
  std::optional<FrameRule> rule;
  if (eh_frame()) rule = eh_frame()->RuleAt(address);
  if (!rule && debug_frame()) rule = debug_frame()->RuleAt(address);
  if (!rule && arm_index()) rule = arm_index()->RuleAt(address);
  return rule;
}

CodeKind BinaryTables::KindAt(ElfAddress address) { return functions().KindAt(address); }

std::string BinaryTables::ImportAt(ElfAddress slot) { return plt_.ImportAt(slot, ExactNamer()); }

UnwindSections BinaryTables::unwind_sections() {
  const auto placed = [&](std::string_view name, Bytes bytes) {
    const ElfSection* section = elf_->Section(name);
    return section ? UnwindSections::Section{section->range.start, bytes} : UnwindSections::Section{};
  };
  UnwindSections sections;
  if (eh_frame()) {
    sections.eh_frame_hdr = placed(".eh_frame_hdr", eh_frame()->header());
    sections.eh_frame = placed(".eh_frame", eh_frame()->frames());
  }
  if (arm_index()) {
    sections.arm_exidx = placed(".ARM.exidx", arm_index()->index());
    sections.arm_extab = placed(".ARM.extab", arm_index()->table());
  }
  return sections;
}

bool BinaryTables::has_symbol_table() {
  return files_->FileWith(".symtab") || elf_->Section(".gnu_debugdata") || go();
}

bool BinaryTables::has_unwind_data() {
  const auto is_own = [&](const AddressRange& code) {
    const ElfSection* const section = elf_->CodeSectionAt(code.start);
    return section != nullptr && section->name == ".text" && !code.Contains(elf_->entry_point());
  };
  return debug_frame() != nullptr ||
         (eh_frame() != nullptr && std::ranges::any_of(eh_frame()->Ranges(), is_own));
}

size_t BinaryTables::memory_bytes() const {
  const auto bytes_of = [](const auto& table) { return table && *table ? (*table)->memory_bytes() : 0; };
  return sizeof *this + mini_debug_bytes_ + labelled_.size() * 80 + plt_.memory_bytes() +
         bytes_of(functions_) + bytes_of(variables_) + bytes_of(go_) + bytes_of(eh_frame_) +
         bytes_of(debug_frame_) + bytes_of(arm_index_);
}

}  // namespace ptop
