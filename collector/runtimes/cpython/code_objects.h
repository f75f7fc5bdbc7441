#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <optional>
#include <string>

#include "collector/runtimes/cpython/layouts.h"
#include "collector/runtimes/cpython/line_table.h"
#include "collector/runtimes/runtime.h"

namespace ptop::cpython {

// Words of a code object that never change, copied at the sample. If they differ when the object is read
// later, its address has been reused.
struct CodeIdentity {
  uint64_t first_line_word = 0;  // The aligned word that holds the first line.
  uint64_t file = 0, name = 0, lines = 0;

  bool operator==(const CodeIdentity&) const = default;
};

struct Code {
  uint64_t address;
  CodeIdentity identity;
  LanguageFunction function;
  LineTable lines;
  uint64_t instruction_bytes = 0;
  std::vector<uint64_t> thread_copies;

  // The interpreter's own glue, which Python's stack traces leave out too.
  bool is_shim() const { return function.first_line() == 0 && function.name() == function.file(); }
};

// Reads one process's code objects, and remembers them.
class CodeObjects {
 public:
  CodeObjects(ProcessMemory& memory, const Layout& layout) : memory_(memory), layout_(layout) {}

  // Null if the object has gone, or is not what it should be. Valid until the next call.
  Code* Find(uint64_t address, const CodeIdentity& identity, uint64_t batch);
  // `instruction` is as a frame holds it.
  uint32_t LineOf(Code& code, uint64_t instruction);

  size_t bytes() const { return bytes_; }
  void Forget();

 private:
  std::unique_ptr<Code> Read(uint64_t address, const CodeIdentity& identity);
  bool HasType(std::string_view object, std::string_view name);
  std::optional<std::string> ReadString(uint64_t address);
  std::string ReadBytes(uint64_t address);
  void ReadThreadCopies(Code& code);

  struct Entry {
    std::unique_ptr<Code> code;
    uint64_t failed_in_batch = 0;
  };

  ProcessMemory& memory_;
  const Layout& layout_;
  absl::flat_hash_map<uint64_t, Entry> by_address_;
  absl::flat_hash_map<uint64_t, std::string> type_names_;
  size_t bytes_ = 0;
};

}  // namespace ptop::cpython
