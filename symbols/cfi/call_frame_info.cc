#include "symbols/cfi/call_frame_info.h"

#include <absl/container/flat_hash_map.h>
#include <dwarf.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "symbols/elf/encoded_pointer.h"

namespace ptop {
namespace {

std::vector<DwarfOperation> CopyOperations(std::span<const Dwarf_Op> operations) {
  std::vector<DwarfOperation> copy;
  copy.reserve(operations.size());
  for (const Dwarf_Op& operation : operations)
    copy.push_back({operation.atom, operation.number, operation.number2, operation.offset});
  return copy;
}

bool ReadCfaRule(Dwarf_Frame* frame, FrameRule& rule) {
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (dwarf_frame_cfa(frame, &operations, &count) != 0 || count == 0) return false;
  if (count > 1 || operations->atom != DW_OP_bregx) {
    rule.cfa_expression = CopyOperations({operations, count});
    return true;
  }
  rule.cfa_register = operations->number;
  rule.cfa_offset = static_cast<int64_t>(operations->number2);
  return operations->number < kMaxDwarfRegisters;
}

// libdw spells every rule as an expression. This takes the simple ones back.
std::optional<RegisterRule> ReadRegisterRule(Dwarf_Frame* frame, uint8_t number) {
  using Kind = RegisterRule::Kind;
  std::array<Dwarf_Op, 3> room;
  Dwarf_Op* first = nullptr;
  size_t count = 0;
  if (dwarf_frame_register(frame, number, room.data(), &first, &count) != 0) return std::nullopt;
  if (count == 0)
    return first ? RegisterRule{number, Kind::kUndefined} : RegisterRule{number, Kind::kInRegister, number};
  if (count == 1 && first->atom == DW_OP_regx) {
    if (first->number >= kMaxDwarfRegisters) return std::nullopt;
    return RegisterRule{number, Kind::kInRegister, static_cast<int64_t>(first->number)};
  }
  std::span<const Dwarf_Op> operations(first, count);
  const bool is_value = operations.back().atom == DW_OP_stack_value;
  if (is_value) operations = operations.first(count - 1);
  if (!operations.empty() && operations[0].atom == DW_OP_call_frame_cfa) operations = operations.subspan(1);
  if (operations.empty() || (operations.size() == 1 && operations[0].atom == DW_OP_plus_uconst)) {
    return RegisterRule{number, is_value ? Kind::kCfaOffset : Kind::kAtCfaOffset,
                        operations.empty() ? 0 : static_cast<int64_t>(operations[0].number)};
  }
  return RegisterRule{number, is_value ? Kind::kExpression : Kind::kAtExpression, 0,
                      CopyOperations(operations)};
}

// libdw fills in defaults that look like rules from the CFI, and some are wrong: on x86-64 it preserves RAX
// in place of RBX. So its "unchanged" and "undefined" are ignored, and the ABI decides.
bool SaysMoreThanAbi(const RegisterRule& rule, const Architecture& architecture) {
  using Kind = RegisterRule::Kind;
  if (rule.kind == Kind::kUndefined) return false;
  if (rule.kind == Kind::kInRegister)
    return rule.offset != rule.number && rule.number != architecture.program_counter;
  return !(rule.number == architecture.stack_pointer && rule.kind == Kind::kCfaOffset && rule.offset == 0);
}

uint8_t PointerEncodingOf(const Dwarf_CIE& cie, uint8_t word_size) {
  ByteReader data(std::as_bytes(std::span(cie.augmentation_data, cie.augmentation_data_size)));
  for (const char letter : std::string_view(cie.augmentation)) {
    if (letter == 'R') return data.U8();
    if (letter == 'L') data.U8();
    if (letter == 'P' && !ReadEncodedPointer(data, data.U8(), {}, word_size)) return DW_EH_PE_omit;
  }
  return DW_EH_PE_absptr;
}

}  // namespace

std::unique_ptr<CallFrameInfo> CallFrameInfo::FromEhFrame(const std::shared_ptr<const ElfFile>& elf) {
  const ElfSection* frames = elf->Section(".eh_frame");
  if (!frames) return nullptr;
  std::unique_ptr<CallFrameInfo> info(new CallFrameInfo(elf));
  // libdw uses the header's search table only if it comes first.
  info->image_ = SectionImage::Loaded(elf, {elf->Section(".eh_frame_hdr"), frames});
  if (info->image_) info->cfi_ = dwarf_getcfi_elf(info->image_->handle());
  return info->cfi_ ? std::move(info) : nullptr;
}

std::unique_ptr<CallFrameInfo> CallFrameInfo::FromDebugFrame(const std::shared_ptr<const ElfFile>& elf) {
  const ElfSection* frames = elf ? elf->Section(".debug_frame") : nullptr;
  if (!frames) return nullptr;
  std::unique_ptr<CallFrameInfo> info(new CallFrameInfo(elf));
  info->image_ = SectionImage::Loaded(elf, {nullptr, frames});
  if (info->image_) info->dwarf_ = dwarf_begin_elf(info->image_->handle(), DWARF_C_READ, nullptr);
  if (info->dwarf_) info->cfi_ = dwarf_getcfi(info->dwarf_);
  return info->cfi_ ? std::move(info) : nullptr;
}

CallFrameInfo::~CallFrameInfo() {
  if (dwarf_) {
    dwarf_end(dwarf_);
  } else if (cfi_) {
    dwarf_cfi_end(cfi_);
  }
}

std::optional<FrameRule> CallFrameInfo::RuleAt(ElfAddress address) {
  Dwarf_Frame* frame = nullptr;
  if (dwarf_cfi_addrframe(cfi_, address.value, &frame) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, void (*)(void*)> owner(frame, std::free);
  ++lookups_;
  const Architecture& architecture = ArchitectureOf(elf_->arch());
  FrameRule rule;
  const int return_address = dwarf_frame_info(frame, nullptr, nullptr, &rule.signal_frame);
  if (architecture.arch == Arch::kUnknown || return_address < 0 ||
      return_address > architecture.program_counter || !ReadCfaRule(frame, rule))
    return std::nullopt;
  rule.return_address = return_address;
  rule.registers.reserve(8);
  for (int number = 0; number <= architecture.program_counter; ++number) {
    std::optional<RegisterRule> saved = ReadRegisterRule(frame, number);
    if (!saved && number == return_address) return std::nullopt;
    if (saved && (number == return_address || SaysMoreThanAbi(*saved, architecture)))
      rule.registers.push_back(*std::move(saved));
  }
  return rule;
}

const std::vector<AddressRange>& CallFrameInfo::Ranges() {
  if (ranges_) return *ranges_;
  std::vector<AddressRange>& ranges = ranges_.emplace();
  const auto* identity = reinterpret_cast<const unsigned char*>(elf_getident(image_->handle(), nullptr));
  const ElfAddress base = dwarf_ ? ElfAddress{} : elf_->Section(".eh_frame")->range.start;
  Elf_Data* data = image_->data(1);
  absl::flat_hash_map<Dwarf_Off, uint8_t> encodings;
  Dwarf_CFI_Entry entry;
  for (Dwarf_Off offset = 0, next = 0;
       data && dwarf_next_cfi(identity, data, !dwarf_, offset, &next, &entry) == 0; offset = next) {
    if (dwarf_cfi_cie_p(&entry)) {
      encodings[offset] = PointerEncodingOf(entry.cie, elf_->word_size());
      continue;
    }
    const auto known = encodings.find(entry.fde.CIE_pointer);
    const uint8_t encoding = known == encodings.end() ? uint8_t{DW_EH_PE_omit} : known->second;
    const Bytes fields = std::as_bytes(std::span(entry.fde.start, entry.fde.end));
    ByteReader reader(fields);
    const auto start =
        ReadEncodedPointer(reader, encoding, base + (fields.data() - frames().data()), elf_->word_size());
    const auto size = ReadEncodedPointer(reader, encoding & 0x0f, {}, elf_->word_size());
    // The linker leaves the entries of discarded functions at zero.
    if (start && size && *start != 0 && *size != 0) ranges.push_back({{*start}, *size});
  }
  std::stable_sort(ranges.begin(), ranges.end(),
                   [](const AddressRange& a, const AddressRange& b) { return a.start < b.start; });
  ranges.shrink_to_fit();
  return ranges;
}

size_t CallFrameInfo::memory_bytes() const {
  // libdw keeps a node for each FDE that it has met, about thrice the size of the FDE itself.
  const size_t nodes = std::min(lookups_ * 96, frames().size() * 3);
  return image_->memory_bytes() + nodes + (ranges_ ? ranges_->size() * sizeof(AddressRange) : 0);
}

}  // namespace ptop
