#include "collector/modules/kernel_module.h"

#include <unistd.h>

#include <algorithm>

#include "base/privilege_advice.h"
#include "base/text.h"
#include "collector/modules/binary_inspector.h"

namespace ptop {
namespace {

constexpr std::string_view kRecordedKernel = "[kernel.kallsyms]";

// Where the idle loop halts or polls, and the callers that an interrupt is seen to arrive in. Whatever else
// the idle task runs, such as interrupts and their deferred work, is work.
bool IsIdleLoop(std::string_view symbol) {
  for (const std::string_view start : {"do_idle",
                                       "cpu_idle",
                                       "cpu_do_idle",
                                       "cpuidle_",
                                       "default_idle",
                                       "arch_cpu_idle",
                                       "intel_idle",
                                       "mwait_idle",
                                       "poll_idle",
                                       "io_idle",
                                       "amd_e400_idle",
                                       "acpi_idle",
                                       "acpi_processor_ffh_cstate_enter",
                                       "psci_enter_idle",
                                       "psci_cpu_suspend",
                                       "cpu_v7_do_idle",
                                       "xen_hypercall_sched_op",
                                       "cpu_startup_entry",
                                       "__tdx_hypercall",
                                       "tdx_halt"}) {
    if (symbol.starts_with(start)) return true;
  }
  return symbol.find("safe_halt") != symbol.npos;
}

}  // namespace

std::string KernelMappingName(std::string_view path) {
  if (path.starts_with(kRecordedKernel)) return std::string(kRecordedKernel);
  std::string name(BaseName(path));
  const size_t extension = name.rfind(".ko");
  if (extension == std::string::npos) return name;
  std::replace(name.begin(), name.end(), '-', '_');
  return "[" + name.substr(0, extension) + "]";
}

KernelModule::KernelModule(const ModuleEnvironment& environment, const ResolveOptions& options,
                           const RecordOrigin& origin)
    : CodeModule(environment, {.name = origin.live ? "[kernel]" : std::string(kRecordedKernel),
                               .path = std::string(kRecordedKernel),
                               .kind = Module::Kind::kKernel}),
      options_(options),
      origin_(origin) {
  const auto recorded = origin.build_ids.find(kRecordedKernel);
  if (recorded != origin.build_ids.end()) mutable_description().build_id = recorded->second;
  if (origin.live) mutable_description().build_id = RunningKernelBuildId();
}

void KernelModule::OnMmap(const MmapRecord& mmap) {
  if (mmap.path.starts_with(kRecordedKernel)) {
    if (!mmap.build_id.empty()) mutable_description().build_id = HexOf(mmap.build_id);
    if (reference_symbol_.empty()) {
      reference_symbol_ = mmap.path.substr(kRecordedKernel.size());
      reference_address_ = {mmap.offset.value};
    }
  }
  MmapRecord sized = mmap;
  // Old recordings give the image neither a start nor a length, and mean everything.
  if (mmap.start.value == 0 && mmap.length == 0) sized.length = UINT64_MAX;
  recorded_maps_.Insert(Mapping::Of(sized));
  ForgetSites();
}

void KernelModule::OnKsymbol(const KsymbolRecord& symbol) {
  if (!origin_.live) {
    // The program gets a mapping of its own, as it does in perf.
    if (!symbol.removed)
      OnMmap({.executable = false, .start = symbol.start, .length = symbol.length, .path = symbol.name});
    return;
  }
  ChooseSymbols();
  if (symbol.removed) {
    symbols_->Remove(symbol.start);
  } else {
    symbols_->Add(symbol.start, symbol.length, symbol.name);
  }
  ForgetSites();
}

bool KernelModule::Holds(RuntimeAddress address) {
  return origin_.live ? static_cast<intptr_t>(address.value) < 0 : recorded_maps_.Find(address) != nullptr;
}

void KernelModule::FollowModuleChanges() {
  if (origin_.live && symbols_ && symbols_->ModulesChanged()) ForgetSites();
}

void KernelModule::ChooseSymbols() {
  if (std::exchange(symbols_chosen_, true)) return;
  const std::string& build_id = description().build_id;
  const std::string cached =
      fmt::format("{}/{}/{}/kallsyms", options_.build_id_directory, kRecordedKernel, build_id);
  const bool same_kernel = build_id.empty() ? origin_.this_machine : build_id == RunningKernelBuildId();
  std::string path = options_.kallsyms;
  if (path.empty() && (origin_.live || same_kernel)) path = "/proc/kallsyms";
  if (path.empty() && !build_id.empty() && access(cached.c_str(), R_OK) == 0) path = cached;
  if (origin_.live) {
    symbols_ = std::make_shared<KernelSymbols>(path, /*live=*/options_.kallsyms.empty());
  } else if (!path.empty()) {
    std::shared_ptr<KernelSymbols>& shared = (*options_.kernel_lists)[path];
    if (!shared) shared = std::make_shared<KernelSymbols>(path, /*live=*/false);
    symbols_ = shared;
  }
  if (!options_.vmlinux.empty()) image_status_ = OpenImage();
  if (!symbols_ || reference_address_.value == 0) return;
  shift_ = symbols_->AddressOf(reference_symbol_).value_or(reference_address_) - reference_address_;
}

Status KernelModule::OpenImage() {
  ASSIGN_OR_RETURN(std::shared_ptr<TargetFile> file, TargetFile::Open(nullptr, options_.vmlinux));
  ASSIGN_OR_RETURN(std::shared_ptr<Binary> image, Binary::Open(std::move(file), {}));
  const std::string& build_id = description().build_id;
  if (!build_id.empty() && build_id != image->build_id()) {
    return Failure("it is of another build; the kernel's build id is {}", build_id);
  }
  const std::string reference = reference_symbol_.empty() ? "_stext" : reference_symbol_;
  const std::optional<ElfAddress> linked_at = image->AddressOfSymbol(reference);
  const std::optional<ElfAddress> end = image->AddressOfSymbol("_etext");
  if (!linked_at || !end) return Failure("it has no symbols; give the one from the kernel's debug package");
  const RuntimeAddress loaded_at =
      origin_.live ? symbols_->AddressOf(reference).value_or(RuntimeAddress()) : reference_address_;
  if (origin_.live && loaded_at.value == 0)
    return Failure("the kernel hides its addresses; {}", HowToSeeKernelAddresses());
  image_shift_ = loaded_at.value == 0 ? 0 : linked_at->value - loaded_at.value;
  image_start_ = *linked_at;
  image_end_ = *end;
  mutable_description().inspector = image_inspector_ = MakeInspector(*image);
  image_ = std::move(image);
  return OkStatus();
}

ElfAddress KernelModule::InstructionAt(uint64_t position) {
  const ElfAddress linked{position + image_shift_};
  return linked >= image_start_ && linked < image_end_ ? linked : ElfAddress{position};
}

std::optional<FunctionRange> KernelModule::FunctionInImage(uint64_t position) {
  if (options_.vmlinux.empty()) return std::nullopt;
  ChooseSymbols();
  const ElfAddress linked{position + image_shift_};
  if (linked < image_start_ || linked >= image_end_) return std::nullopt;
  return image_->FunctionAt(linked);
}

std::optional<KernelSymbols::Symbol> KernelModule::SymbolAt(RuntimeAddress address, bool in_image) {
  // Live, only the list tells which module an address is in.
  if (!origin_.live && !environment().needs.functions) return std::nullopt;
  ChooseSymbols();
  // Another boot put the modules elsewhere, each by a shift of its own.
  if (!symbols_ || (!in_image && shift_ != 0)) return std::nullopt;
  std::optional<KernelSymbols::Symbol> symbol = symbols_->Find(address + shift_);
  if (symbol) symbol->start = symbol->start - shift_;
  return symbol;
}

void KernelModule::ReadNames() {
  ChooseSymbols();
  if (symbols_) symbols_->AddressOf("_etext");
}

Site KernelModule::Describe(uint64_t position) {
  const RuntimeAddress address{position};
  NamedCode code{.start = {position}, .level = Level::kKernel};
  if (environment().needs.addresses) code.address = {position};
  const std::optional<FunctionRange> in_image = FunctionInImage(position);
  Module part = description();
  std::optional<KernelSymbols::Symbol> symbol;
  if (in_image) {
    symbol = {.name = in_image->symbol, .start = {in_image->start.value}, .size = in_image->size};
    if (environment().needs.call_sites || environment().needs.addresses)
      code.address = InstructionAt(position);
  } else if (origin_.live) {
    symbol = SymbolAt(address, /*in_image=*/true);
    if (symbol && !symbol->module.empty()) part = {.name = fmt::format("[{}]", symbol->module)};
  } else if (const Mapping* mapping = recorded_maps_.Find(address); mapping == nullptr) {
    return NamedSite({.symbol = "[unknown]", .address = code.address, .level = Level::kKernel},
                     &(part = {.name = "[unknown]"}));
  } else if (const MappedFile& file = *mapping->file; file.path.starts_with(kRecordedKernel)) {
    symbol = SymbolAt(address, /*in_image=*/true);
  } else if (!file.executable) {
    part = {.name = file.path};
    symbol = {.name = file.path, .start = mapping->start, .size = mapping->end - mapping->start};
  } else {
    part = {.name = KernelMappingName(file.path), .path = file.path};
    symbol = SymbolAt(address, /*in_image=*/false);
    if (symbol && fmt::format("[{}]", symbol->module) != part.name) symbol.reset();
  }

  if (symbol) code = {symbol->name, {symbol->start.value}, symbol->size, code.address, Level::kKernel};
  Site site = NamedSite(environment().needs.functions ? code : NamedCode{.level = Level::kKernel}, &part);
  site.is_idle = IsIdleLoop(code.symbol);
  site.nameless = !symbol;
  return site;
}

std::string KernelModule::WhyNameless() const {
  if (!symbols_)
    return "the recording is of another kernel; give a copy of its /proc/kallsyms with --kallsyms";
  return MessageOf(symbols_->status());
}

}  // namespace ptop
