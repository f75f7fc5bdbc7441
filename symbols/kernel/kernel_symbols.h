#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/addresses.h"
#include "base/status.h"

namespace ptop {

class Kallsyms;

// The kernel's functions, from kallsyms. Resolver thread only. It holds the part of the list that was needed.
class KernelSymbols {
 public:
  struct Symbol {
    std::string_view name;    // Valid until the next Add, Remove or ModulesChanged.
    std::string_view module;  // Empty for the kernel proper; `bpf` for BPF programs.
    RuntimeAddress start;
    uint64_t size = 0;
  };

  // Reads nothing yet. A `live` list is the running kernel's, and is read again when modules have changed.
  KernelSymbols(std::string kallsyms_path, bool live);
  ~KernelSymbols();

  std::optional<Symbol> Find(RuntimeAddress address);
  // For comparing with a recording's `_text` or `_stext`.
  std::optional<RuntimeAddress> AddressOf(std::string_view name);
  // From KSYMBOL records.
  void Add(RuntimeAddress start, uint64_t size, std::string_view name);
  void Remove(RuntimeAddress start);
  // Whether modules were loaded or unloaded since the last call, which voids earlier answers. Cheap enough
  // to call every second.
  bool ModulesChanged();
  // Why there are no names, with the remedy. Known after the first Find.
  Status status() const;

 private:
  struct Announced {
    uint64_t size = 0;
    std::string name;
  };

  std::string ModulesNow() const;

  std::string path_;
  bool live_;
  std::unique_ptr<Kallsyms> list_;
  std::optional<std::string> modules_;  // As they were when the list's end was read.
  std::map<RuntimeAddress, Announced> announced_;
};

// Hexadecimal, or empty.
std::string RunningKernelBuildId();

}  // namespace ptop
