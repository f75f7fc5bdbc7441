#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/addresses.h"

namespace ptop {

class CodeInspector;

// Dense indexes into one Names. Zero is always there and means none: the empty string, or `[unknown]`.
enum class StringId : uint32_t {};
enum class ModuleId : uint32_t {};
enum class FunctionId : uint32_t {};
enum class FrameId : uint32_t {};
enum class ContextId : uint32_t {};

enum class Level : uint8_t { kUser, kKernel, kHypervisor, kGuestUser, kGuestKernel, kUnknown };

struct Module {
  std::string name;  // As rows show it: `libc.so.6`, `[kernel]`, `[JIT] tid 7`.
  std::string path;
  std::string build_id;  // Hexadecimal, or empty.
  // Tells apart files of one name that have no build id. Zero where there is no need.
  uint64_t content_key = 0;
  uint64_t size = 0;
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

  Prediction prediction = Prediction::kUnknown;
  bool in_transaction = false;
  bool aborted = false;
  FrameId branch_source{};   // In branch mode the stack is the branch's target.
  FrameId data{};            // What a memory sample touched.
  uint64_t data_source = 0;  // A perf_mem_data_src.
  uint64_t weight = 0;       // A memory sample's cost, or a branch's cycles.
  uint64_t time_slice = 0;
  std::array<uint64_t, kMaxRegisterKeys> registers{};  // In the order of Needs::registers.

  bool operator==(const Context&) const = default;
};

// Interns what samples refer to. It only grows; Histograms::Compact replaces it with a smaller one.
// Any thread may add. Entries never move, and reading one takes no lock.
class Names {
 public:
  Names();
  ~Names();

  StringId Intern(std::string_view text);
  ModuleId Intern(const Module& module);
  FunctionId Intern(const Function& function);
  FrameId Intern(const Frame& frame);
  ContextId Intern(const Context& context);

  std::string_view operator[](StringId id) const;
  const Module& operator[](ModuleId id) const;
  const Function& operator[](FunctionId id) const;
  const Frame& operator[](FrameId id) const;
  const Context& operator[](ContextId id) const;
};

}  // namespace ptop
