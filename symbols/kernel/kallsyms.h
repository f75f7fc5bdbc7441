#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/sparse_memory.h"
#include "base/unique_fd.h"
#include "symbols/kernel/kernel_symbols.h"

namespace ptop {

// One reading of a list in the form of /proc/kallsyms. Printing it costs the kernel far more than parsing it
// costs ptop, so a list that is known to be `ordered` is read only as far as the addresses asked for. It
// holds 16 bytes and the name of each function, up to a limit. One thread at a time.
class Kallsyms {
 public:
  Kallsyms(std::string path, bool ordered) : path_(std::move(path)), ordered_(ordered) {}

  std::optional<KernelSymbols::Symbol> Find(RuntimeAddress address);
  std::optional<RuntimeAddress> AddressOf(std::string_view name);
  // Takes the name from a function outside the kernel proper.
  void Forget(RuntimeAddress start);
  bool is_complete() const { return complete_; }
  const Status& status() const { return status_; }

 private:
  struct Entry {
    uint64_t start;
    uint32_t name;
    uint16_t name_size : 15;
    uint16_t is_function : 1;  // The others only end the function before them.
    uint16_t module;
  };

  void ReadMore();
  void ParseLine(std::string_view line);
  uint16_t ModuleNumber(std::string_view name);
  void Finish(Status status);
  std::string_view NameOf(const Entry& entry) const;
  std::optional<KernelSymbols::Symbol> FindIn(const std::vector<Entry>& entries,
                                              RuntimeAddress address) const;

  std::string path_;
  bool ordered_;
  UniqueFd fd_;
  bool complete_ = false;
  Status status_;
  std::vector<char> buffer_;
  size_t buffered_ = 0;
  uint64_t bytes_read_ = 0;
  SparseMemory names_;  // It never moves, so names stay valid while more are read.
  size_t names_size_ = 0;
  std::vector<Entry> kernel_;
  std::vector<Entry> loaded_;  // Modules, BPF programs and trampolines.
  std::deque<std::string> modules_{1};
};

}  // namespace ptop
