#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "arch/architecture.h"
#include "base/status.h"
#include "collector/runtimes/copied_lists.h"
#include "collector/runtimes/process_memory.h"
#include "collector/unwind/stack_walk.h"

// The seam between the resolver and the runtimes of languages. A runtime lives in a folder of its own,
// depends on nothing but this header, and is listed in runtime_list.cc. Resolver thread only.
namespace ptop {

struct ProcessRange {
  bool Contains(uint64_t address) const { return address - start < size; }

  uint64_t start = 0;
  uint64_t size = 0;
};

// A function of the profiled program. A runtime keeps one for each that it has met.
class LanguageFunction {
 public:
  // `name` is as the language's own stack traces spell it. The texts are untrusted. The file may be empty,
  // and the line zero.
  LanguageFunction(std::string name, std::string file, uint32_t first_line)
      : name_(std::move(name)), file_(std::move(file)), first_line_(first_line) {}

  const std::string& name() const { return name_; }
  const std::string& file() const { return file_; }
  uint32_t first_line() const { return first_line_; }
  size_t bytes() const { return sizeof *this + name_.size() + file_.size(); }

 private:
  friend class LanguageNames;

  std::string name_, file_;
  uint32_t first_line_;
  // Its frames by line, in the Names of one generation.
  mutable uint64_t generation_ = 0;
  mutable absl::InlinedVector<std::pair<uint32_t, FrameId>, 2> frames_;
};

// One sample's user stack, for a runtime to put its own frames in.
class RuntimeStack {
 public:
  virtual ~RuntimeStack() = default;

  // Leaf first. Without -g there is only the leaf. A frame that was not unwound from the dump has only its
  // pc.
  virtual std::span<const WalkedFrame> frames() const = 0;
  virtual const StackDump& dump() const = 0;  // May be empty.
  virtual bool is_whole() const = 0;          // The frames reach the thread's root.
  // Still mangled. Empty for nameless and generated code.
  virtual std::string_view SymbolOf(size_t frame) const = 0;
  // What a register held when the sample stopped the leaf, by its DWARF number. Nothing without a dump.
  virtual std::optional<uint64_t> LeafRegister(int /*number*/) const { return std::nullopt; }
  // The path of the file whose code is mapped there, which is empty for generated code. Nothing if it is no
  // code.
  virtual std::optional<std::string_view> FileOfCodeAt(uint64_t /*address*/) const { return std::nullopt; }
  // What the runtime's CopyPlan gave at the moment of the sample. Null without BPF, and for the first
  // samples.
  virtual const CopiedLists* copied() const = 0;
  // A number that changes with each batch of samples. A check against the process's memory stays valid for
  // one batch.
  virtual uint64_t batch() const = 0;
  // Lines are wanted for the innermost function, and for callers only if this says so. Else any line will do.
  virtual bool wants_all_lines() const = 0;

  // Puts a function in at a frame. Call these from the leaf outwards, an inlined function before the one that
  // holds it. `frames().size()` stands for beyond the last frame, for functions whose place was cut off.
  // A frame of generated code that gets a function is replaced by it. Zero is an unknown line.
  virtual void Place(size_t frame, const LanguageFunction& function, uint32_t line) = 0;
  // For a frame of the program's that cannot be verified. It shows as [unknown], and is counted.
  virtual void PlaceUnknown(size_t frame) = 0;
  // The frame is the runtime's own dispatch or helper code. By default it is left out wherever one of the
  // program's functions is at or above it, so that Self goes to that function.
  virtual void MarkOwn(size_t frame) = 0;
  // The frame is left out in every mode, as it would only repeat a function that was placed.
  virtual void Drop(size_t frame) = 0;
  // Some of the program's outer frames are missing, though the native stack may be whole.
  virtual void MarkCut() = 0;
  // The native frames reach the start of their thread or fiber, though unwinding could not tell.
  virtual void MarkWhole() {}
};

// The process that a runtime lives in. It outlives the runtime.
class RuntimeHost {
 public:
  virtual ~RuntimeHost() = default;

  virtual ProcessMemory& memory() = 0;
  virtual Arch arch() const = 0;  // kX86_64 or kAarch64.
  // Has the plan carried out at each sample from a moment later on, in this process and its forks. False
  // without BPF or the privilege for it.
  virtual bool CopyAtEachSample(const CopyPlan& plan) = 0;
  // Whether that holds now. It ends if the program turns out not to attach.
  virtual bool copies_at_each_sample() const { return false; }
  // The present sample's thread, as the process itself numbers it.
  virtual int inner_tid() = 0;
  // An address in the `struct pthread` of the present sample's thread, or of the first thread, which is at
  // the same place in each. Zero if the C library has not told the kernel of it; nothing if the thread has
  // gone.
  virtual std::optional<uint64_t> PthreadAnchor(bool /*of_first_thread*/) { return std::nullopt; }
  // Nanoseconds since the present sample was taken.
  virtual uint64_t sample_age() const { return 0; }
  // The stand-in for BPF: carries out the plan now, for the thread of the present sample. Null if
  // the sample is too old for that to mean anything. The first call has ptop wake for each sample.
  virtual const CopiedLists* CopyNow(const CopyPlan& plan, uint64_t thread_pointer) = 0;
};

// The file that holds a runtime, as one process has it mapped.
class RuntimeImage {
 public:
  virtual ~RuntimeImage() = default;

  // An exported one, where the process has it. It searches the whole table, so ask once.
  virtual std::optional<ProcessRange> Symbol(std::string_view name) = 0;
  // Also one that is not exported, unless the file has been stripped.
  virtual std::optional<ProcessRange> AnySymbol(std::string_view name) { return Symbol(name); }
  // The blocks that the compiler moved out of a function. Empty if there are none.
  virtual ProcessRange ColdPartOf(ProcessRange /*function*/) { return {}; }
  // By its symbol or, in a stripped file, its unwind data.
  virtual ProcessRange FunctionAround(uint64_t /*address*/) { return {}; }
  // One pass, for all whose names start so.
  virtual void VisitSymbols(std::string_view prefix,
                            const std::function<void(std::string_view, ProcessRange)>& visit) = 0;
  virtual ProcessRange code() const = 0;  // Its executable mapping.
  virtual std::string_view path() const = 0;
  // What the file has at an address of the process, which may not have mapped that part yet. Empty if
  // nothing.
  virtual std::string BytesAt(uint64_t /*address*/, size_t /*size*/) { return ""; }
  template <typename Value>
  Value Constant(uint64_t address) {
    return ValueAt<Value>(BytesAt(address, sizeof(Value)), 0);
  }
};

// One process's runtime.
class Runtime : public FrameStepper {
 public:
  // Called from soon after the file was mapped, and again before samples, until it says true: the runtime may
  // not have started yet. Until then its process has native stacks. An error ends the tries, and becomes a
  // note that names the cause and the remedy.
  virtual StatusOr<bool> Start() = 0;
  // Called once it has started, to look up in its file what only the running process could point at.
  virtual void Revisit(RuntimeImage& /*image*/) {}
  virtual void Expand(RuntimeStack& stack) = 0;

  // All runtimes share a cap on what they cache. The largest is told to forget it.
  virtual size_t cached_bytes() const = 0;
  virtual void ForgetCaches() = 0;
};

struct RuntimeKind {
  std::string_view language;  // As the `language` key shows it.
  // A cheap test of a mapped file's name, without its folder.
  bool (*may_be_in)(std::string_view file_name);
  // A sample in a function of this name finds the runtime in a file of any other name. May be empty.
  std::string_view telltale_symbol;
  // Null if the file turns out not to hold the runtime. The image is valid only during the call.
  StatusOr<std::unique_ptr<Runtime>> (*make)(RuntimeHost& host, RuntimeImage& image);
};

std::span<const RuntimeKind* const> RuntimeKinds();

}  // namespace ptop
