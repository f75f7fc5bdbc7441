#include "symbols/elf/go_table.h"

#include <algorithm>
#include <array>

#include "base/binary_search.h"
#include "symbols/elf/encoded_pointer.h"
#include "symbols/elf/relocations.h"

namespace ptop {
namespace {

constexpr uint32_t kGo116Magic = 0xfffffffa;
constexpr uint32_t kGo118Magic = 0xfffffff0;
constexpr uint32_t kGo120Magic = 0xfffffff1;
constexpr uint8_t kGoTopFrameFlag = 1;
constexpr uint8_t kGoWritesSpFlag = 2;
constexpr size_t kLongestGoValueTable = 16 << 10;

// Go 1.16 has no flags, so these go by name.
constexpr std::array<std::string_view, 3> kGoOutermostFunctions = {"runtime.goexit", "runtime.mstart",
                                                                   "runtime.rt0_go"};
constexpr std::array<std::string_view, 10> kGoStackSwitchers = {
    "runtime.systemstack", "runtime.mcall", "runtime.morestack", "runtime.asmcgocall", "runtime.cgocallback",
    "runtime.gogo",        "runtime.clone", "runtime.jmpdefer",  "runtime.nanotime1",  "runtime.walltime1"};

bool IsListedGoFunction(std::span<const std::string_view> list, std::string_view name) {
  return std::find(list.begin(), list.end(), name) != list.end();
}

}  // namespace

bool IsGoBinary(const ElfFile& elf) {
  return elf.Section(".go.buildinfo") || elf.Section(".gopclntab") || elf.Section(".note.go.buildid");
}

std::unique_ptr<GoTable> GoTable::Open(const std::shared_ptr<const ElfFile>& elf) {
  if (!IsGoBinary(*elf) || elf->arch() == Arch::kUnknown) return nullptr;
  const ElfSection* section = elf->Section(".gopclntab");
  if (!section) section = elf->Section(".data.rel.ro.gopclntab");
  // An external linker merges the table of a position-independent binary with other data.
  const bool merged = !section;
  if (merged) section = elf->Section(".data.rel.ro");
  if (!section) return nullptr;
  StatusOr<std::unique_ptr<SectionImage>> image = SectionImage::Create(elf, {section});
  if (!image.ok()) return nullptr;
  auto table = std::make_unique<GoTable>();
  table->elf_ = elf;
  table->image_ = *std::move(image);
  const uint64_t end = merged ? table->image_->bytes(0).size() : 1;
  for (uint64_t offset = 0; offset < end && !table->image_->failed(); offset += elf->word_size()) {
    if (table->ReadHeader(*section, offset)) return table;
  }
  return nullptr;
}

bool GoTable::ReadHeader(const ElfSection& section, uint64_t offset) {
  const uint8_t word_size = elf_->word_size();
  ByteReader header(image_->Load(0, offset, 8 + 8 * word_size));
  magic_ = header.U32();
  if (magic_ != kGo116Magic && magic_ != kGo118Magic && magic_ != kGo120Magic) return false;
  if (header.U16() != 0) return false;
  instruction_unit_ = header.U8();
  if (header.U8() != word_size || instruction_unit_ == 0) return false;
  const bool relative = magic_ != kGo116Magic;
  function_count_ = ReadWord(header, word_size);
  header.Take(relative ? 2 : 1, word_size);  // The count of files, and the start of the text.
  names_ = offset + ReadWord(header, word_size);
  header.Take(2, word_size);  // Compilation units and files.
  value_tables_ = offset + ReadWord(header, word_size);
  functions_ = offset + ReadWord(header, word_size);
  field_size_ = relative ? 4 : word_size;
  const uint64_t size = image_->bytes(0).size();
  if (!header.ok() || names_ <= offset || names_ > value_tables_ || value_tables_ > functions_ ||
      functions_ >= size || function_count_ == 0 || function_count_ > (size - functions_) / (2 * field_size_))
    return false;
  if (relative) text_start_ = FindTextStart(section.range.start + offset + 8 + 2 * word_size);
  return true;
}

ElfAddress GoTable::FindTextStart(ElfAddress field) const {
  if (const uint64_t start = RelocatedWordAt(elf_, field)) return {start};
  // From Go 1.26 on, only the module's description has it.
  constexpr size_t kTextField = 22;
  if (const ElfSection* module = elf_->Section(".go.module"))
    return {RelocatedWordAt(elf_, module->range.start + kTextField * elf_->word_size())};
  const ElfSection* text = elf_->Section(".text");
  return text ? text->range.start : ElfAddress{};
}

// The table has a pair for each function, its start and the place of its description, and then the last end.
uint64_t GoTable::FunctionTableField(size_t index) {
  ByteReader field(image_->Load(0, functions_ + index * field_size_, field_size_));
  return ReadWord(field, field_size_);
}

std::optional<GoTable::Function> GoTable::FunctionAt(ElfAddress address) {
  const auto start_of = [&](size_t index) { return text_start_ + FunctionTableField(index * 2); };
  const size_t count =
      CountWhile(function_count_ + 1, [&](size_t index) { return start_of(index) <= address; });
  if (count == 0 || count > function_count_) return std::nullopt;
  Function function{.range = {start_of(count - 1), start_of(count) - start_of(count - 1)}};
  ByteReader description(image_->Load(0, functions_ + FunctionTableField(count * 2 - 1), 48));
  description.Take(field_size_);
  function.name = image_->LoadString(0, names_ + description.U32());
  description.Take(2, 4);  // The size of its arguments, and where deferred calls return.
  function.stack_table = description.U32();
  description.Take(magic_ == kGo120Magic ? 5 : 4, 4);  // Lines and other tables.
  description.U8();                                    // Its kind.
  const uint8_t flags = description.U8();
  if (!description.ok() || image_->failed()) return std::nullopt;
  const bool by_name = magic_ == kGo116Magic;
  function.outermost =
      (flags & kGoTopFrameFlag) || (by_name && IsListedGoFunction(kGoOutermostFunctions, function.name));
  function.switches_stacks =
      (flags & kGoWritesSpFlag) || (by_name && IsListedGoFunction(kGoStackSwitchers, function.name));
  return function;
}

// The table is pairs of a zigzag change in the value, which starts at -1, and the length of code that has it.
std::optional<GoTable::StackUse> GoTable::StackUseAt(const Function& function, ElfAddress address) {
  ByteReader table(image_->Load(0, value_tables_ + function.stack_table, kLongestGoValueTable));
  StackUse use{.bytes = -1};
  for (ElfAddress reached = function.range.start; reached <= address;) {
    const auto change = static_cast<uint32_t>(ReadVarint(table));
    if (!table.ok() || (change == 0 && reached != function.range.start)) return std::nullopt;
    use.bytes += static_cast<int32_t>((change >> 1) ^ -(change & 1));
    if (use.bytes != 0 && !use.first_move) use.first_move = reached;
    reached = reached + static_cast<uint32_t>(ReadVarint(table)) * uint64_t{instruction_unit_};
  }
  return use.bytes < 0 || !table.ok() ? std::nullopt : std::optional(use);
}

// Assembly may move the stack pointer without making a frame, and no table says so: the prologue does.
bool GoTable::HasSavedRbp(const StackUse& use, ElfAddress address) const {
  if (use.bytes == 0 || !use.first_move) return false;
  const std::string code = elf_->BytesAt(*use.first_move - 1, 5).value_or("");
  if (code.size() < 5) return false;
  // Up to Go 1.20 the frame is made first, and the next instruction stores RBP.
  if (code.ends_with("\x48\x89\x6c\x24") || code.ends_with("\x48\x89\xac\x24"))
    return address != *use.first_move;
  return code.starts_with("\x55\x48\x89\xe5");  // push %rbp; mov %rsp, %rbp
}

std::optional<FrameRule> GoTable::RuleAt(const Function& function, ElfAddress address) {
  using Kind = RegisterRule::Kind;
  const Architecture& architecture = ArchitectureOf(elf_->arch());
  const bool has_link = architecture.link_register != kNoRegister;
  const uint8_t column = has_link ? architecture.link_register : architecture.program_counter;
  FrameRule rule{.cfa_register = architecture.stack_pointer, .return_address = column};
  if (function.outermost) {
    rule.registers.push_back({column, Kind::kUndefined});
    return rule;
  }
  // The runtime fakes a call to this one from wherever a signal finds a goroutine.
  rule.signal_frame = function.name == "runtime.asyncPreempt";
  const std::optional<StackUse> use = StackUseAt(function, address);
  if (!use || function.switches_stacks || (has_link && rule.signal_frame)) return std::nullopt;
  const int64_t word = architecture.word_size;
  rule.cfa_offset = use->bytes + (has_link ? 0 : word);
  if (!has_link) {
    if (architecture.arch == Arch::kX86_64 && HasSavedRbp(*use, address))
      rule.registers.push_back({architecture.frame_pointer, Kind::kAtCfaOffset, -2 * word});
    rule.registers.push_back({column, Kind::kAtCfaOffset, -word});
  } else if (use->bytes == 0) {
    rule.registers.push_back({column, Kind::kInRegister, column});
  } else {
    // The link register is at the bottom of the frame, and on aarch64 the frame pointer just below it.
    if (architecture.arch == Arch::kAarch64)
      rule.registers.push_back({architecture.frame_pointer, Kind::kAtCfaOffset, -use->bytes - word});
    rule.registers.push_back({column, Kind::kAtCfaOffset, -use->bytes});
  }
  return rule;
}

}  // namespace ptop
