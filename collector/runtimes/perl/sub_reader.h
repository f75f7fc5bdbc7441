#pragma once

#include <optional>
#include <string>

#include "collector/runtimes/perl/layouts.h"
#include "collector/runtimes/runtime.h"

namespace ptop::perl {

// A sub, as it was at the sample.
struct CopiedSub {
  uint64_t body = 0, name = 0, start = 0;
  uint32_t flags = 0;
};

// A statement, as it was at the sample.
struct CopiedStatement {
  uint64_t address = 0, file = 0;
  uint32_t line = 0;
};

// Reads the names and files of one process's subs. A file is empty if the code has been freed since.
class SubReader {
 public:
  SubReader(ProcessMemory& memory, const Layout& layout, bool is_threaded)
      : memory_(memory), layout_(layout), is_threaded_(is_threaded) {}

  std::optional<LanguageFunction> Read(const CopiedSub& sub);
  std::string FileOf(const CopiedStatement& statement);
  // The body of a value of this type, or zero.
  uint64_t BodyOf(uint64_t value, int type);

 private:
  std::optional<std::string> ReadKey(uint64_t address);
  std::optional<std::string> NameOfPackage(uint64_t package);
  std::optional<CopiedStatement> FirstStatement(uint64_t operation);

  ProcessMemory& memory_;
  const Layout& layout_;
  const bool is_threaded_;
};

}  // namespace ptop::perl
