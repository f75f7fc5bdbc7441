#include "collector/modules/file_module.h"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "collector/modules/binary_inspector.h"
#include "collector/modules/missing_file.h"
#include "collector/unwind/derived_rules.h"

namespace ptop {
namespace {

// A frame is set up near the start of its function or not at all.
constexpr uint64_t kMaxPrologueBytes = 1024;
// Start-up code is a few instructions, and in the dynamic loader it has no unwind data.
constexpr uint64_t kMaxEntryStubBytes = 96;

bool IsOneOf(std::string_view symbol, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), symbol) != names.end();
}

// Go's scheduler leaves a goroutine through these, and what they call belongs to no goroutine.
bool StartsGoStack(std::string_view symbol) {
  if (symbol.ends_with(".abi0")) symbol.remove_suffix(5);
  return IsOneOf(
      symbol, {"runtime.mcall", "runtime.morestack", "runtime.goexit", "runtime.mstart", "runtime.rt0_go"});
}

GoSwitch GoSwitchIn(std::string_view symbol) {
  if (symbol.ends_with(".abi0")) symbol.remove_suffix(5);
  if (symbol == "runtime.asmcgocall") return GoSwitch::kCallsC;
  return symbol == "runtime.cgocallback" ? GoSwitch::kCalledFromC : GoSwitch::kNone;
}

// As at a function's first instruction.
bool DescribesNoFrame(const Architecture& architecture, const FrameRule& rule) {
  return rule.cfa_expression.empty() && rule.cfa_register == architecture.stack_pointer &&
         rule.cfa_offset == (architecture.link_register == kNoRegister ? architecture.word_size : 0) &&
         rule.registers.size() == 1 && rule.registers[0].kind != RegisterRule::Kind::kUndefined;
}

}  // namespace

FileModule::FileModule(const ModuleEnvironment& environment, Module description,
                       std::shared_ptr<Binary> binary, std::string why_missing)
    : CodeModule(environment, std::move(description)),
      binary_(std::move(binary)),
      why_missing_(std::move(why_missing)) {
  if (binary_) mutable_description().inspector = inspector_ = MakeInspector(*binary_);
}

FileModule::~FileModule() = default;

ElfAddress FileModule::InstructionAt(uint64_t position) {
  return (binary_ ? binary_->AddressOf(FileOffset{position}) : std::nullopt).value_or(ElfAddress{position});
}

Site FileModule::Describe(uint64_t position) {
  const Needs& needs = environment().needs;
  const std::optional<ElfAddress> address = binary_ ? binary_->AddressOf(FileOffset{position}) : std::nullopt;
  if (!address) {
    // A .NET assembly has thousands of hot addresses, and nothing that ptop reads tells its functions apart.
    Site site = NamedSite({.start = {IsDotnetAssembly(description().path) ? 0 : position},
                           .address = {needs.addresses ? position : 0}});
    site.lacks_binary = !binary_;
    return site;
  }

  const FunctionRange function = binary_->FunctionAt(*address);
  const bool keeps_address = needs.addresses || (needs.call_sites && binary_->has_debug_info());
  Site site = NamedSite({.symbol = function.symbol,
                         .start = function.start,
                         .size = function.size,
                         .address = keeps_address ? *address : ElfAddress()});
  site.is_entry_point = function.start == binary_->entry_point();
  site.is_main = function.symbol == "main";
  site.tells_of_runtime =
      environment().tells_of_runtime != nullptr && environment().tells_of_runtime(function.symbol);
  if (!is_go_) is_go_ = binary_->is_go();
  // The C code of a Go program has no package in its names.
  site.keeps_frame_pointer = *is_go_ && function.symbol.find('.') != std::string_view::npos;
  if (*is_go_) site.go_switch = GoSwitchIn(function.symbol);
  site.starts_thread =
      IsThreadRoot(*address, function) ||
      IsOneOf(function.symbol, {"__libc_start_call_main", "__libc_start_main", "start_thread"});
  if (StartsGoStack(function.symbol)) site.compact.kind = CompactRule::Kind::kRoot;
  return site;
}

bool FileModule::IsThreadRoot(ElfAddress address, const FunctionRange& function) const {
  if (function.symbol.empty()) {
    const ElfAddress entry = binary_->entry_point();
    return entry.value != 0 && entry >= function.start && address - entry < kMaxEntryStubBytes;
  }
  return StartsGoStack(function.symbol) ||
         IsOneOf(function.symbol, {"_start", "_dl_start_user", "clone", "__clone", "clone3", "__clone3",
                                   "thread_start", "__start_context"});
}

// Some assembly opens and closes its unwind data, and says nothing between. The word that such a rule points
// to is a saved register or a local, which may well be an old return address.
bool FileModule::IsUnkeptRule(const FrameRule& rule, ElfAddress address) const {
  const Architecture& architecture = ArchitectureOf(binary_->arch());
  if (!DescribesNoFrame(architecture, rule)) return false;
  const ElfAddress start = binary_->FunctionAt(address).start;
  if (start == address) return false;
  const size_t length = OpeningStackMoveLength(architecture.arch, binary_->CodeAt(start, kOpeningBytes));
  const std::optional<FrameRule> after = length != 0 ? binary_->RuleAt(start + length) : std::nullopt;
  return after && DescribesNoFrame(architecture, *after);
}

bool FileModule::AddRule(uint64_t position, Site& site) {
  if (!environment().unwinds || !binary_ || site.compact.kind == CompactRule::Kind::kRoot) return false;
  const std::optional<ElfAddress> mapped = binary_->AddressOf(FileOffset{position});
  if (!mapped) return false;
  const ElfAddress address = *mapped;
  const Arch arch = binary_->arch();
  std::optional<FrameRule> rule = binary_->RuleAt(address);
  if (rule && IsUnkeptRule(*rule, address)) rule.reset();
  std::string code;
  if (!rule) {
    // A trampoline is reached by a return, so it is mostly looked up one byte early.
    code = binary_->CodeAt(address, 1 + kTrampolineBytes);
    rule = SignalReturnRule(arch, code);
    if (!rule && !code.empty()) rule = SignalReturnRule(arch, std::string_view(code).substr(1));
  }
  if (rule) {
    site.compact = CompactRule::Of(ArchitectureOf(arch), *rule);
    site.rule = rules_.Intern(*std::move(rule));
  } else if (!code.empty()) {
    const ElfAddress start = binary_->FunctionAt(address).start;
    site.leaf_shape =
        LeafShapeOf(arch, binary_->CodeAt(start, std::min(address - start, kMaxPrologueBytes)), code);
  }
  return true;
}

FrameId FileModule::DataFrameAt(uint64_t position, RuntimeAddress address) {
  const std::optional<FunctionRange> variable =
      binary_ ? binary_->DataAt(InstructionAt(position)) : std::nullopt;
  if (!variable) return NamedSite({.start = {address.value}}).frame;
  return NamedSite({.symbol = variable->symbol, .start = variable->start, .size = variable->size}).frame;
}

std::optional<CallShape> FileModule::CallBefore(uint64_t position) {
  const auto [call, is_new] = calls_.try_emplace(position);
  if (is_new) {
    const std::string code = binary_->CodeAt(InstructionAt(position - 1) + 1 - kCallBytes, kCallBytes);
    if (code.size() == kCallBytes) call->second = CallEnding(binary_->arch(), code);
  }
  return call->second;
}

uint64_t FileModule::OffsetInFunction(uint64_t position) {
  const Names& names = environment().store.names();
  return InstructionAt(position) - names[names[SiteAt(position).frame].function].start;
}

LibunwindStepper& FileModule::libunwind() {
  if (!libunwind_)
    libunwind_ = std::make_unique<LibunwindStepper>(binary_->arch(), binary_->unwind_sections());
  return *libunwind_;
}

DerivedRules& FileModule::derived_rules() {
  if (!derived_rules_) derived_rules_ = std::make_unique<DerivedRules>(*binary_);
  return *derived_rules_;
}

bool FileModule::derives_rules() const { return !derived_rules_ || derived_rules_->usable(); }

size_t FileModule::memory_bytes() const {
  return site_bytes() + rules_.bytes() + calls_.capacity() * sizeof(*calls_.begin()) +
         (derived_rules_ ? derived_rules_->memory_bytes() : 0) + (binary_ ? binary_->memory_bytes() : 0);
}

std::shared_ptr<CodeInspector> FileModule::Retire() {
  ForgetSites();
  calls_ = {};
  rules_ = {};
  libunwind_.reset();
  derived_rules_.reset();

  binary_.reset();
  retired_ = true;
  return std::move(inspector_);
}

}  // namespace ptop
