#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/addresses.h"
#include "base/cut_reason.h"
#include "base/demangle.h"
#include "base/stable_array.h"
#include "hists/names/thread_state.h"

namespace ptop {

class CodeInspector;
class Overloads;

// Dense indexes into one Names. Zero is always there and means none: the empty string, or `[unknown]`.
enum class StringId : uint32_t {};
enum class ModuleId : uint32_t {};
enum class FunctionId : uint32_t {};
enum class FrameId : uint32_t {};
enum class ContextId : uint32_t {};

template <typename Id>
constexpr uint32_t IndexOf(Id id) {
  return static_cast<uint32_t>(id);
}

enum class Level : uint8_t { kUser, kKernel, kHypervisor, kGuestUser, kGuestKernel, kUnknown };

struct Module {
  // Saved profiles hold these numbers: add at the end.
  enum class Kind : uint8_t { kFile, kKernel, kGenerated, kSource };

  std::string name;  // As rows show it: `libc.so.6`, `[kernel]`, `[JIT] tid 7`.
  std::string path;
  std::string build_id;  // Hexadecimal, or empty.
  // Tells apart files of one name that have no build id. Zero where there is no need.
  uint64_t content_key = 0;
  uint64_t size = 0;
  Kind kind = Kind::kFile;  // A loadable kernel module is a file.
  // Of kSource, which is one source file of an interpreted or JIT-compiled program: `python`, `java`.
  // Of a file, `ada` if its symbols are to be read so.
  std::string language;
  // Expires when the source lets go of the module's files.
  std::weak_ptr<CodeInspector> inspector;
};

struct Function {
  ModuleId module{};
  // Untrusted and still mangled. Empty for nameless code, which is shown as MODULE+0xSTART.
  StringId symbol{};
  // A kernel or JIT function has its runtime address here. Zero if it is not known.
  ElfAddress start;
  uint64_t size = 0;
  Level level = Level::kUser;
  bool inlined = false;
};

struct Frame {
  FunctionId function{};
  // The instruction, or for a caller a byte inside its call. Zero when the frame is the whole function.
  ElfAddress address;
  StringId file{};
  uint32_t line = 0;
};

// Frames that every Names has, and that stand for something other than code.
inline constexpr FrameId kUnknownFrame{0};
inline constexpr FrameId kTruncatedFrame{1};  // The root of a stack that did not reach its thread's root.
inline constexpr FrameId kPrunedFrame{2};     // What the stack store left out.

enum class Prediction : uint8_t { kUnknown, kRight, kWrong };
inline constexpr size_t kMaxRegisterKeys = 4;

// Of a sample of elapsed time: the thread's state, and if it waited, for what.
struct Wait {
  ThreadState state = ThreadState::kNone;
  // How many waits each sample stands for. Zero for a later part of one that has been counted.
  uint32_t count = 0;
  uint32_t micros = 0;     // Its length so far, from RoundedWaitMicros; zero if that is of no interest.
  StringId waker{};        // Who ended it.
  StringId waker_stack{};  // That thread's name and functions, outermost first, with semicolons between.
  StringId lock{};

  bool operator==(const Wait&) const = default;
};

// To two digits, since each distinct length splits stacks.
uint32_t RoundedWaitMicros(uint64_t nanos);

// All that a sort key can ask about a sample, other than its stack. Each distinct value splits stacks in
// the store, so a source fills the second group only when Needs asks for it.
struct Context {
  int32_t pid = -1;
  int32_t tid = -1;
  int32_t cpu = -1;
  StringId comm{};     // The thread's name.
  StringId process{};  // Its main thread's.
  StringId cgroup{};
  Level level = Level::kUser;
  CutReason cut = CutReason::kNotCut;

  Prediction prediction = Prediction::kUnknown;
  bool in_transaction = false;
  bool aborted = false;
  uint8_t known_registers = 0;  // A bit for each of `registers` that the sample had.
  StringId command_line{};
  FrameId branch_source{};             // In branch mode the stack is the branch's target.
  FrameId data{};                      // What a memory sample touched.
  uint64_t data_source = 0;            // A perf_mem_data_src.
  uint64_t weight = 0;                 // A memory sample's cost, or a branch's cycles.
  std::optional<uint64_t> time_slice;  // Where the sample's slice of time starts, in nanoseconds.
  std::array<uint64_t, kMaxRegisterKeys> registers{};  // In the order of Needs::registers.
  Wait wait;

  bool operator==(const Context&) const = default;
};

// Interns what samples refer to. It only grows; ProfileStore::Compact replaces it with a smaller one.
// Any thread may add. Entries never move, and reading one takes no lock.
class Names {
 public:
  Names();
  ~Names();

  StringId Intern(std::string_view text);
  // A module that is already there takes over the new inspector, if its own has expired.
  ModuleId Intern(const Module& module);
  FunctionId Intern(const Function& function);
  FrameId Intern(const Frame& frame);
  ContextId Intern(const Context& context);

  std::string_view operator[](StringId id) const { return strings_[IndexOf(id)].text; }
  const Module& operator[](ModuleId id) const { return *modules_[IndexOf(id)].module; }
  const Function& operator[](FunctionId id) const { return functions_[IndexOf(id)].function; }
  const Frame& operator[](FrameId id) const { return frames_[IndexOf(id)].frame; }
  const Context& operator[](ContextId id) const { return contexts_[IndexOf(id)]; }
  const Function& FunctionOf(FrameId id) const { return (*this)[(*this)[id].function]; }

  // Hashes of content, which are the same in every Names.
  uint64_t HashOf(StringId id) const { return strings_[IndexOf(id)].hash; }
  uint64_t HashOf(FunctionId id) const { return functions_[IndexOf(id)].hash; }
  uint64_t HashOfName(ModuleId id) const { return modules_[IndexOf(id)].name_hash; }
  // Of the name in exactly that style. A name is demangled for this once, and only if a row asks.
  uint64_t HashOfName(FunctionId id, NameStyle style) const;
  // Whether a function here differs from it only in its parameters.
  bool IsOverloaded(FunctionId id) const;
  // The same, within one binary, here or in the Names that this is compared with. Otherwise a comparison
  // goes by the plain name, which outlasts a change of parameters.
  bool IsComparedByParameters(FunctionId id) const;
  void CompareWith(std::vector<std::weak_ptr<const Names>> others);

  // Records what debug info says is at a frame's address: frames with lines, innermost first, of which all
  // but the last are inlined. Empty if it says nothing.
  void SetInlineFrames(FrameId id, std::span<const FrameId> frames);
  std::span<const FrameId> InlineFrames(FrameId id) const;
  // Whether the frame has an address that debug info has yet to be asked about.
  bool AwaitsDebugInfo(FrameId id) const { return frames_[IndexOf(id)].source == nullptr; }

  // Frees what interning needs, for a Names that is about to be replaced. Later entries may be duplicates.
  void DropIndexes();

  // Source files do not count: one program has thousands.
  size_t module_count() const { return modules_.size() - source_modules_; }
  size_t function_count() const { return functions_.size(); }
  size_t frame_count() const { return frames_.size(); }
  size_t context_count() const { return contexts_.size(); }
  // Whether any frame is inlined, or may turn out to have inlined frames.
  bool may_have_inlined() const { return may_have_inlined_; }
  size_t bytes() const { return bytes_; }

 private:
  struct StringEntry {
    std::string_view text;
    uint64_t hash;
  };
  struct ModuleEntry {
    std::atomic<const Module*> module;
    uint64_t hash;
    uint64_t name_hash;
  };
  struct FunctionEntry {
    Function function;
    uint64_t hash;
    std::atomic<uint64_t> plain_name_hash, full_name_hash, signature_hash;  // Zero until asked for.
  };
  struct FrameEntry {
    Frame frame;
    std::atomic<const std::span<const FrameId>*> source;
  };
  struct Writer;

  StableArray<StringEntry> strings_;
  StableArray<ModuleEntry> modules_;
  StableArray<FunctionEntry> functions_;
  StableArray<FrameEntry> frames_;
  StableArray<Context> contexts_;
  std::atomic<bool> may_have_inlined_ = false;
  std::atomic<size_t> bytes_ = 0;
  std::atomic<size_t> source_modules_ = 0;
  std::unique_ptr<Writer> writer_;
  std::unique_ptr<Overloads> overloads_;
};

// All generated code that has no name, however many functions it is.
inline constexpr std::string_view kUnnamedJitCode = "[unnamed JIT code]";

// Safe text: the demangled symbol, or MODULE+0xSTART. A plain name has its parameters if it is overloaded.
std::string FunctionName(const Names& names, FunctionId function, NameStyle style = NameStyle::kPlain);
// Never with parameters, for patterns.
std::string BareFunctionName(const Names& names, FunctionId function);
// All that a user may call it: its symbol, its name in each style, and those of the functions folded into it.
std::vector<std::string> SpellingsOf(const Names& names, FunctionId function);

}  // namespace ptop
