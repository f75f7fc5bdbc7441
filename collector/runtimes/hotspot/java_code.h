#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <optional>
#include <string>

#include "collector/runtimes/hotspot/code_cache.h"
#include "collector/runtimes/hotspot/frame_shapes.h"
#include "collector/runtimes/hotspot/methods.h"
#include "collector/runtimes/hotspot/scopes.h"

namespace ptop::hotspot {

// An address in generated code that a call returns to.
struct ReturnSite {
  bool is_deoptimized() const { return pc == blob->deopt_handler || pc == blob->deopt_method_handle_handler; }

  uint64_t pc;
  Blob* blob;
  Scope scope;  // In a compiled method.
};

// An instruction of a compiled method that a thread was stopped at.
struct StoppedSite {
  Scope scope;
  FrameShape shape;
};

// All that is known about one JVM's generated code and methods.
// Every pointer that it gives lives as long as it does.
class JavaCode {
 public:
  JavaCode(ProcessMemory& memory, const VmLayout& layout, Arch arch)
      : memory_(memory),
        conventions_(ConventionsOf(arch)),
        cache_(memory, layout, freshness_),
        methods_(memory, layout, freshness_),
        scopes_(memory, layout, methods_, conventions_) {}
  JavaCode(const JavaCode&) = delete;

  void BeginSample(const SampleTimes& times) { freshness_.BeginSample(times); }

  bool Contains(uint64_t pc) const { return cache_.Contains(pc); }
  const Blob* BlobAt(uint64_t pc) { return cache_.BlobAt(pc); }
  std::optional<ReturnSite> ReturnSiteAt(uint64_t pc);
  // For a frame that does not fit its cached site: reads the code again, and returns whether it has been
  // replaced.
  bool WasReplaced(const ReturnSite& site) { return !cache_.IsLive(*site.blob, freshness_.sample()); }
  StoppedSite StoppedAt(const Blob& method, uint64_t pc);
  // Its method is null unless the frame's bytecode pointer lies in the frame's method. For a leaf,
  // `in_register` is the register that usually holds a newer bytecode pointer; it is used if it is valid.
  Scope Interpreted(uint64_t method_address, uint64_t bytecode_pointer, std::optional<uint64_t> in_register);
  // Also for native code.
  bool FollowsCall(uint64_t pc) { return conventions_.FollowsCall(memory_, pc); }

  const FrameConventions& conventions() const { return conventions_; }
  size_t bytes() const;

 private:
  std::optional<FrameShape> PartialFrameAt(const Blob& method, uint64_t pc);
  std::string CodeAt(uint64_t address, size_t size) { return memory_.Text(address, size, size).value_or(""); }

  ProcessMemory& memory_;
  const FrameConventions& conventions_;
  Freshness freshness_;
  CodeCache cache_;
  Methods methods_;
  Scopes scopes_;
  absl::flat_hash_map<uint64_t, ReturnSite> return_sites_;
};

}  // namespace ptop::hotspot
