#pragma once

#include <optional>
#include <string>

#include "collector/runtimes/process_memory.h"
#include "collector/runtimes/ruby/layouts.h"

namespace ptop::ruby {

// Reads one process's strings, arrays, classes and symbols. Each gives nothing for an object of another type.
class Objects {
 public:
  Objects(ProcessMemory& memory, const Layout& layout) : memory_(memory), layout_(layout) {}

  std::optional<std::string> String(uint64_t address);
  std::optional<uint64_t> Element(uint64_t array, uint64_t index);
  // What goes before a method's name: `Page#`, or `Page.` for a class's own. Empty if it has no name.
  std::string PrefixOf(uint64_t owner);

  // The table of symbols has no exported name, so it is searched for among the variables before `variable`.
  // False until Ruby has made it.
  bool FindSymbols(uint64_t variable);
  std::optional<std::string> NameOf(uint64_t id) { return NameIn(symbols_, id); }

 private:
  std::optional<std::string> NameIn(uint64_t symbols, uint64_t id);
  std::string NameOfClass(uint64_t address);

  ProcessMemory& memory_;
  const Layout& layout_;
  uint64_t symbols_ = 0;  // The address of the variable that points at the array.
};

}  // namespace ptop::ruby
