#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <cstdint>
#include <optional>
#include <tuple>

#include "collector/runtimes/runtime.h"
#include "collector/runtimes/v8/heap.h"
#include "collector/runtimes/v8/positions.h"
#include "collector/runtimes/v8/scripts.h"

namespace ptop::v8 {

// A SharedFunctionInfo, which all closures of a function share, with enough of its contents to tell it from
// another that gets its address.
struct FunctionKey {
  bool operator==(const FunctionKey&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const FunctionKey& key) {
    return Hash::combine(std::move(hash), key.shared_info, key.script, key.number);
  }

  Tagged shared_info = 0;
  Tagged script = 0;
  int32_t number = 0;  // In the script.
};

struct JsFunction {
  bool is_builtin() const { return script == nullptr; }
  // Also if it has moved between the two reads.
  bool IsSameAs(const JsFunction& other) const {
    return key.number == other.key.number && script != nullptr && other.script != nullptr &&
           script->id == other.script->id;
  }
  uint32_t LineAt(SourcePosition position) const {
    return is_builtin() ? 0 : script->LineAt(position.in_script());
  }

  FunctionKey key;
  const Script* script = nullptr;
  LanguageFunction shown;
  mutable std::optional<LineTable> bytecode_lines;
};

// The functions that have been met. Each look-up gives null for one that cannot be verified.
class Functions {
 public:
  explicit Functions(Heap& heap) : heap_(heap), scripts_(heap) {}

  void BeginBatch(uint64_t batch);
  // From words that were copied at the sample. A known function costs no read.
  const JsFunction* Of(const FunctionKey& key);
  const JsFunction* OfSharedInfo(Tagged shared_info);
  // A closure is often young, so by now another may have its address.
  const JsFunction* OfClosure(Tagged closure);

  // The function that this bytecode was seen to belong to. Bytecode has no pointer to its function, but it
  // seldom moves, so the pair can be remembered.
  const JsFunction* KnownOwnerOf(Tagged bytecode);
  bool LearnIfOwner(Tagged bytecode, const JsFunction* candidate);

  // A function may point to baseline code or to a trampoline, which in turn point to its bytecode. Zero if
  // there is none.
  Tagged BytecodeBehind(Tagged data);

  // Empty while they cannot be read.
  const LineTable& BytecodeLines(const JsFunction& function);
  std::optional<LineTable> BaselineLines(const JsFunction& function, std::string_view lengths);

  size_t bytes() const { return bytes_ + scripts_.bytes() + owners_.size() * sizeof(*owners_.begin()); }

 private:
  struct Owner {
    const JsFunction* function;
    LastCheck check;
  };

  std::optional<Object> ReadSharedInfo(Tagged shared_info);
  FunctionKey KeyOf(Tagged shared_info, const Object& object) const;
  std::optional<JsFunction> ReadFunction(const FunctionKey& key, const Object& object);
  Tagged BytecodeOf(const JsFunction& function);

  Heap& heap_;
  Scripts scripts_;
  uint64_t batch_ = 0;
  absl::node_hash_map<FunctionKey, JsFunction> functions_;
  absl::flat_hash_map<Tagged, const JsFunction*> closures_;  // Of this batch.
  absl::flat_hash_map<Tagged, Owner> owners_;
  size_t bytes_ = 0;
};

}  // namespace ptop::v8
