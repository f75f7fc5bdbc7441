#include "symbols/kernel/kernel_symbols.h"

#include "base/files.h"
#include "base/text.h"
#include "symbols/elf/build_id.h"
#include "symbols/kernel/kallsyms.h"

namespace ptop {
namespace {

constexpr size_t kMostAnnouncedSymbols = 1 << 18;

}  // namespace

KernelSymbols::KernelSymbols(std::string kallsyms_path, bool live)
    : path_(std::move(kallsyms_path)),
      live_(live),
      list_(std::make_unique<Kallsyms>(path_, live || path_ == "/proc/kallsyms")) {}
KernelSymbols::~KernelSymbols() = default;

std::optional<KernelSymbols::Symbol> KernelSymbols::Find(RuntimeAddress address) {
  std::optional<RuntimeAddress> announced_end;
  if (auto entry = announced_.upper_bound(address); entry != announced_.begin()) {
    const auto& [start, symbol] = *--entry;
    if (address - start < symbol.size)
      return Symbol{symbol.name, symbol.name.starts_with("bpf_") ? "bpf" : "", start, symbol.size};
    announced_end = start + symbol.size;
  }
  const std::optional<Symbol> symbol = list_->Find(address);
  if (live_ && !modules_ && list_->is_complete()) modules_ = ModulesNow();
  // The list has no sizes, but a function cannot reach across one that came later.
  if (symbol && announced_end && *announced_end > symbol->start) return std::nullopt;
  return symbol;
}

std::optional<RuntimeAddress> KernelSymbols::AddressOf(std::string_view name) {
  return list_->AddressOf(name);
}

void KernelSymbols::Add(RuntimeAddress start, uint64_t size, std::string_view name) {
  // Whatever was there is gone, even if the record that said so was lost.
  auto first = announced_.lower_bound(start);
  if (first != announced_.begin() && start - std::prev(first)->first < std::prev(first)->second.size) --first;
  announced_.erase(first, announced_.lower_bound(std::max(start, start + size)));
  if (announced_.size() < kMostAnnouncedSymbols) announced_[start] = {size, std::string(name)};
}

void KernelSymbols::Remove(RuntimeAddress start) {
  announced_.erase(start);
  list_->Forget(start);
}

// Names and addresses only, as the other columns change all the time.
std::string KernelSymbols::ModulesNow() const {
  const std::string listing = ReadFile(path_.substr(0, path_.rfind('/') + 1) + "modules").value_or("");
  std::string modules;
  for (const std::string_view line : Split(listing, '\n')) {
    modules += line.substr(0, line.find(' '));
    modules += line.substr(std::min(line.rfind(" 0x"), line.size()));
  }
  return modules;
}

bool KernelSymbols::ModulesChanged() {
  if (!modules_ || *modules_ == ModulesNow()) return false;
  modules_.reset();
  list_ = std::make_unique<Kallsyms>(path_, live_);
  return true;
}

Status KernelSymbols::status() const { return list_->status(); }

std::string RunningKernelBuildId() {
  return BuildIdInNotes(AsBytes(ReadFile("/sys/kernel/notes").value_or("")), 4);
}

}  // namespace ptop
