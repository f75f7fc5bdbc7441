#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "arch/architecture.h"
#include "collector/runtimes/v8/functions.h"
#include "collector/runtimes/v8/heap.h"
#include "collector/runtimes/v8/positions.h"

namespace ptop::v8 {

// Machine code that V8 generated.
struct Code {
  enum class Kind { kBaseline, kOptimized, kBuiltin, kOther };
  struct InlinedCall {
    const JsFunction* callee = nullptr;  // Null if it is unknown.
    SourceLine site;
  };

  ProcessRange instructions;
  Kind kind = Kind::kOther;
  bool is_maglev = false;
  uint32_t frame_set_up_size = 0;
  Tagged object = 0;
  Tagged data = 0;  // See Layout::Offsets::code_data.
  // Baseline code does not lead to its function, so has none until a frame shows it.
  const JsFunction* function = nullptr;
  std::vector<InlinedCall> inlined_calls;
  std::optional<LineTable> lines;
  // The exits for deoptimization follow the code, with no lines of their own. Zero where they have.
  uint32_t exits_start = 0;
  bool is_complete = true;  // Else it is read again at the next check.
  LastCheck check;
};

// Still encoded.
std::optional<std::string> ReadPositionTable(Heap& heap, const Code& code);

// Finds code by an address inside it. Code is moved and freed like any other object.
class CodeObjects {
 public:
  CodeObjects(Heap& heap, Functions& functions, Arch arch)
      : heap_(heap), functions_(functions), arch_(arch) {}

  void BeginBatch(uint64_t batch) { batch_ = batch; }
  // Null for code that is not in the heap, such as WebAssembly's. Valid until the next call.
  // `copied` is the function that BPF found in the frame, or null.
  Code* At(uint64_t address, const JsFunction* copied);

  // Of baseline code whose function is known.
  uint32_t BaselineLine(Code& code, uint64_t address);
  size_t bytes() const { return bytes_; }

 private:
  uint64_t HeaderBefore(uint64_t address);
  std::optional<Code> ReadHeader(uint64_t header);

  Code* Keep(Code code);

  Heap& heap_;
  Functions& functions_;
  const Arch arch_;
  uint64_t batch_ = 0;
  std::map<uint64_t, Code> by_end_;
  // Pages with no header before them, and the batch in which to look again.
  absl::flat_hash_map<uint64_t, uint64_t> foreign_pages_;
  size_t bytes_ = 0;
};

}  // namespace ptop::v8
