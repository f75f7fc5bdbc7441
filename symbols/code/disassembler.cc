#include "symbols/code/disassembler.h"

#include <capstone.h>

#include "base/distribution.h"
#include "base/loaded_library.h"
#include "symbols/code/instruction_flow.h"

namespace ptop {
namespace {

constexpr uint64_t kMostDisassembledBytes = 2 << 20;
#if CS_API_MAJOR >= 6
constexpr cs_arch kCapstoneAarch64 = CS_ARCH_AARCH64;
#else
constexpr cs_arch kCapstoneAarch64 = CS_ARCH_ARM64;
#endif

// Linked either way, its tables would have to be relocated at every start.
struct CapstoneLibrary {
  LoadedLibrary library{fmt::format("libcapstone.so.{}", CS_API_MAJOR)};
  PTOP_LOADED_FUNCTION(library, cs_open);
  PTOP_LOADED_FUNCTION(library, cs_close);
  PTOP_LOADED_FUNCTION(library, cs_option);
  PTOP_LOADED_FUNCTION(library, cs_malloc);
  PTOP_LOADED_FUNCTION(library, cs_free);
  PTOP_LOADED_FUNCTION(library, cs_disasm_iter);
};

class CapstoneDecoder final : public InstructionDecoder {
 public:
  CapstoneDecoder(Arch arch, const DisassemblyOptions& options) : arch_(arch) {
    if (!api_.library.status().ok()) return;
    const bool x86 = arch == Arch::kX86_64 || arch == Arch::kI386;
    const cs_arch family = x86 ? CS_ARCH_X86 : arch == Arch::kArm ? CS_ARCH_ARM : kCapstoneAarch64;
    const cs_mode mode = !x86 ? CS_MODE_ARM : arch == Arch::kI386 ? CS_MODE_32 : CS_MODE_64;
    if (api_.cs_open(family, mode, &handle_) != CS_ERR_OK) return;
    if (x86 && !options.intel_syntax) api_.cs_option(handle_, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    decoded_ = api_.cs_malloc(handle_);
  }
  CapstoneDecoder(const CapstoneDecoder&) = delete;
  ~CapstoneDecoder() override {
    if (decoded_) api_.cs_free(decoded_, 1);
    if (handle_) api_.cs_close(&handle_);
  }

  Status status() const {
    if (decoded_) return OkStatus();
    return Failure("the disassembler cannot be loaded; {} ({})", HowToInstallDisassembler(),
                   MessageOf(api_.library.status()));
  }

  Instruction Decode(ElfAddress address, Bytes code, CodeKind kind) override {
    if (kind == CodeKind::kData) return Data(address, code);
    if (arch_ == Arch::kArm && std::exchange(kind_, kind) != kind)
      api_.cs_option(handle_, CS_OPT_MODE, kind == CodeKind::kThumb ? CS_MODE_THUMB : CS_MODE_ARM);
    const auto* bytes = reinterpret_cast<const uint8_t*>(code.data());
    size_t size = code.size();
    uint64_t at = address.value;
    const size_t vector_size = arch_ == Arch::kX86_64 ? VectorInstructionSize(code) : 0;
    if (!api_.cs_disasm_iter(handle_, &bytes, &size, &at, decoded_) ||
        (vector_size && vector_size != decoded_->size))
      return {address, std::string(AsText(code).substr(0, vector_size ? vector_size : UnknownSize(code))),
              "(unknown)"};
    Instruction instruction{address, std::string(AsText(code.first(decoded_->size))), decoded_->mnemonic,
                            decoded_->op_str};
    ClassifyFlow(arch_, instruction);
    return instruction;
  }

 private:
  static Instruction Data(ElfAddress address, Bytes code) {
    if (address.value % 4 != 0 || code.size() < 4)
      return {address, std::string(AsText(code.first(1))), ".byte",
              fmt::format("{:#04x}", ByteReader(code).U8())};
    return {address, std::string(AsText(code.first(4))), ".word",
            fmt::format("{:#010x}", ByteReader(code).U32())};
  }

  size_t UnknownSize(Bytes code) const {
    constexpr uint16_t kFirstLongThumb = 0xe800;
    if (kind_ == CodeKind::kThumb) return ByteReader(code).U16() >= kFirstLongThumb ? 4 : 2;
    if (arch_ == Arch::kArm || arch_ == Arch::kAarch64) return 4;
    // The system and shadow-stack instructions on registers, such as rdpkru and rdssp.
    const std::string_view text = AsText(code);
    const size_t escape = text.substr(0, 3).find('\x0f');
    const bool on_registers =
        escape != std::string_view::npos && text.size() > escape + 2 &&
        std::string_view("\x01\x1e\xae").find(text[escape + 1]) != std::string_view::npos &&
        static_cast<uint8_t>(text[escape + 2]) >= 0xc0;
    return on_registers ? escape + 3 : 1;
  }

  CapstoneLibrary api_;
  Arch arch_;
  CodeKind kind_ = CodeKind::kWide;
  csh handle_ = 0;
  cs_insn* decoded_ = nullptr;
};

// Without a symbol to tell: most ARM instructions have the condition "always", and Thumb has no such field.
CodeKind GuessArmCodeKind(ElfAddress start, Bytes code) {
  if (start.value % 4 != 0) return CodeKind::kThumb;
  size_t always = 0;
  for (ByteReader reader(code); !reader.rest().empty();) always += reader.U32() >> 28 == 0xe;
  return always * 2 > code.size() / 4 ? CodeKind::kWide : CodeKind::kThumb;
}

void NameBranchTarget(const ElfFile& elf, BinaryTables& tables, AddressRange own, Instruction& instruction) {
  if (const std::optional<ElfAddress> slot = SlotOfIndirectBranch(instruction))
    instruction.target_symbol = tables.ImportAt(*slot);
  if (!instruction.target || own.Contains(*instruction.target) || !elf.CodeSectionAt(*instruction.target))
    return;
  const FunctionRange function = tables.FunctionAt(*instruction.target);
  instruction.target_symbol = function.symbol;
  instruction.target_start = function.start;
  instruction.target_size = function.size;
}

}  // namespace

StatusOr<std::unique_ptr<InstructionDecoder>> InstructionDecoder::Open(Arch arch,
                                                                       const DisassemblyOptions& options) {
  auto decoder = std::make_unique<CapstoneDecoder>(arch, options);
  RETURN_IF_ERROR(decoder->status());
  return decoder;
}

std::string HowToInstallDisassembler() {
  return HowToInstall({fmt::format("libcapstone{}", CS_API_MAJOR), "capstone"});
}

StatusOr<std::vector<Instruction>> DisassembleRange(const ElfFile& elf, BinaryTables& tables,
                                                    AddressRange range, const DisassemblyOptions& options) {
  if (elf.arch() == Arch::kUnknown) return Failure("ptop disassembles only x86 and ARM");
  if (range.size > kMostDisassembledBytes)
    return Failure(
        "this code is longer than the limit of {} MiB; install its debug package, so that it has functions",
        kMostDisassembledBytes >> 20);
  const ElfSection* section = elf.CodeSectionAt(range.start);
  if (section && section->type == SHT_NOBITS)
    return Failure("only the debug file was found, and it holds no code");
  const StatusOr<std::string> text = elf.BytesAt(range.start, range.size);
  if (!text.ok()) return Failure("cannot read the binary: {}", MessageOf(text.status()));
  CapstoneDecoder decoder(elf.arch(), options);
  RETURN_IF_ERROR(decoder.status());

  const Bytes code = AsBytes(*text);
  const bool has_kinds = elf.arch() == Arch::kArm || elf.arch() == Arch::kAarch64;
  const CodeKind guess = elf.arch() == Arch::kArm ? GuessArmCodeKind(range.start, code) : CodeKind::kWide;
  std::vector<Instruction> instructions;
  for (size_t offset = 0; offset < code.size(); offset += instructions.back().bytes.size()) {
    const CodeKind kind = has_kinds ? tables.KindAt(range.start + offset) : CodeKind::kUnknown;
    instructions.push_back(decoder.Decode(range.start + offset, code.subspan(offset),
                                          kind == CodeKind::kUnknown ? guess : kind));
    NameBranchTarget(elf, tables, range, instructions.back());
  }
  return instructions;
}

}  // namespace ptop
