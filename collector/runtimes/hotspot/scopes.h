#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "collector/runtimes/hotspot/code_cache.h"
#include "collector/runtimes/hotspot/frame_shapes.h"
#include "collector/runtimes/hotspot/methods.h"

namespace ptop::hotspot {

// A place in the program's source.
struct Scope {
  const Method* method = nullptr;  // Null if it is unknown.
  uint32_t line = 0;
  const Scope* outer = nullptr;  // Where the method was inlined, if it was.
};

// Reads the compilers' notes on which methods a compiled one is running at an address. They keep these only
// for calls and safepoints, unless the JVM runs with -XX:+DebugNonSafepoints. Each blob must be live.
class Scopes {
 public:
  Scopes(ProcessMemory& memory, const VmLayout& layout, Methods& methods, const FrameConventions& conventions)
      : memory_(memory), layout_(layout), methods_(methods), conventions_(conventions) {}

  // Whether there is a note for exactly this address.
  bool Has(const Blob& blob, uint64_t return_address);
  // Between two notes these give the innermost scope that both are in, unless the address is in a loop.
  Scope AtCall(const Blob& blob, uint64_t return_address);
  Scope AtInstruction(const Blob& blob, uint64_t pc);
  // The compiled method itself.
  Scope Entry(const Blob& blob);
  size_t bytes() const { return bytes_; }

 private:
  // A poll is a loop's test for a safepoint. Telling a call from the others takes a read of the code.
  enum class Purpose : uint32_t { kCallOrOther, kCallOrPoll, kCall, kPoll, kOther };
  struct PcDesc {
    uint32_t pc_offset;  // Of the end of the code that it describes.
    uint32_t scope_offset : 29;
    Purpose purpose : 3;
  };
  struct Notes {
    std::vector<PcDesc> pc_descs;
    std::string metadata;
    const Method* method = nullptr;
    absl::flat_hash_map<uint32_t, const Scope*> scopes;  // By offset.
  };

  Notes& NotesOf(const Blob& blob);
  // The notes on either side of the instruction that holds the address. Either may be null.
  static std::pair<PcDesc*, PcDesc*> Beside(const Blob& blob, Notes& notes, uint64_t address);
  Scope At(const Blob& blob, Notes& notes, const PcDesc& desc);
  Scope Between(const Blob& blob, Notes& notes, const PcDesc* previous, const PcDesc* next);
  bool Is(const Blob& blob, PcDesc* desc, Purpose purpose);
  const Scope* Decode(const Blob& blob, Notes& notes, uint32_t offset, int depth = 0);

  ProcessMemory& memory_;
  const VmLayout& layout_;
  Methods& methods_;
  const FrameConventions& conventions_;
  absl::flat_hash_map<const Blob*, Notes> notes_;
  std::deque<Scope> scopes_;
  size_t bytes_ = 0;
};

}  // namespace ptop::hotspot
