#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "arch/architecture.h"
#include "arch/frame_rule.h"
#include "base/addresses.h"
#include "base/byte_reader.h"
#include "base/status.h"
#include "symbols/target_file.h"

namespace ptop {

// Where a binary's separate debug file may be.
struct DebugSearch {
  // The binary's path under the first root, for debug links.
  std::string path;
  // The target's root first, then others whose /usr/lib/debug may serve.
  std::vector<std::shared_ptr<const TargetRoot>> roots;
  std::shared_ptr<const TargetRoot> build_id_cache;  // perf's ~/.debug. May be null.
};

struct FunctionRange {
  std::string_view symbol;  // Still mangled; empty for nameless code. It lives as long as the Binary.
  ElfAddress start;
  uint64_t size = 0;
};

// What libunwind needs to find a binary's unwind data.
struct UnwindSections {
  struct Section {
    ElfAddress address;
    Bytes bytes;
  };
  Section eh_frame_hdr, eh_frame, arm_exidx, arm_extab;
};

// Names and unwind rules of one ELF file, of any architecture. Open reads only the headers; the rest is read
// when it is first needed, and never mapped, so a file that changes under ptop gives no answers, not wrong
// ones. Resolver thread only.
class Binary {
 public:
  static StatusOr<std::shared_ptr<Binary>> Open(std::shared_ptr<TargetFile> file, DebugSearch search);
  // For the vdso, which has no file.
  static StatusOr<std::shared_ptr<Binary>> FromImage(std::string image, DebugSearch search);

  Arch arch() const;
  const std::string& build_id() const;  // Hexadecimal, or empty.
  ElfAddress entry_point() const;
  // Through the loadable segment that holds it, an executable one first.
  std::optional<ElfAddress> AddressOf(FileOffset offset) const;

  // A symbol, or else the unwind range around the address, or else the stretch between its neighbours.
  FunctionRange FunctionAt(ElfAddress address);
  // A variable, for memory samples.
  std::optional<FunctionRange> DataAt(ElfAddress address);
  // From .eh_frame, .debug_frame, Go's tables, .ARM.exidx, or the known shape of a PLT stub.
  std::optional<FrameRule> RuleAt(ElfAddress address);
  // Up to `size` bytes of code.
  std::string CodeAt(ElfAddress address, size_t size);
  const UnwindSections& unwind_sections();

  bool is_go();
  // More names than the dynamic symbols.
  bool has_symbol_table();
  bool has_debug_info();
  // Takes a downloaded debug file, if its build id matches.
  Status AddDebugFile(std::shared_ptr<TargetFile> file);
  // What it holds in memory now.
  size_t memory_bytes() const;
};

}  // namespace ptop
