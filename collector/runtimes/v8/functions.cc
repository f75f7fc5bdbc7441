#include "collector/runtimes/v8/functions.h"

#include <string>
#include <utility>

#include "collector/runtimes/v8/scope_info.h"

namespace ptop::v8 {
namespace {

constexpr int kSharedData = 8;
constexpr int kDebugInfoScript = 24;
constexpr int kInterpreterDataBytecode = 8;
constexpr int kBytecodeLength = 8;
// Classes and the constructors of promises and arrays have types of their own.
constexpr int kClosureTypes = 16;
constexpr size_t kMostClosures = 1 << 14;

}  // namespace

void Functions::BeginBatch(uint64_t batch) {
  if (std::exchange(batch_, batch) != batch || closures_.size() > kMostClosures) closures_.clear();
}

std::optional<Object> Functions::ReadSharedInfo(Tagged shared_info) {
  return heap_.Read(shared_info, heap_.types().shared_info, heap_.offsets().shared_flags + sizeof(Tagged));
}

FunctionKey Functions::KeyOf(Tagged shared_info, const Object& object) const {
  return {shared_info, object.At(heap_.offsets().shared_script),
          IntegerOf(object.At(heap_.offsets().shared_flags))};
}

std::optional<JsFunction> Functions::ReadFunction(const FunctionKey& key, const Object& object) {
  const std::optional<Object> holder = heap_.ReadAny(key.script, kDebugInfoScript + sizeof(Tagged));
  if (!holder) return std::nullopt;
  if (holder->type == heap_.types().oddball) return JsFunction{key, nullptr, {"", "", 0}, {}};

  const Script* const script =
      scripts_.At(holder->type == heap_.types().debug_info ? holder->At(kDebugInfoScript) : key.script);
  const std::optional<FunctionScope> scope =
      ReadFunctionScope(heap_, object.At(heap_.offsets().shared_scope_info));
  if (script == nullptr || !scope) return std::nullopt;
  return JsFunction{
      key,
      script,
      {scope->name.empty() ? "<anonymous>" : scope->name, script->file, script->LineAt(scope->start)},
      {}};
}

const JsFunction* Functions::OfSharedInfo(Tagged shared_info) {
  const std::optional<Object> object = ReadSharedInfo(shared_info);
  if (!object) return nullptr;
  const FunctionKey key = KeyOf(shared_info, *object);
  if (const auto known = functions_.find(key); known != functions_.end()) return &known->second;
  std::optional<JsFunction> function = ReadFunction(key, *object);
  if (!function) return nullptr;
  bytes_ += sizeof *function + function->shown.bytes();
  return &functions_.emplace(key, *std::move(function)).first->second;
}

const JsFunction* Functions::Of(const FunctionKey& key) {
  if (const auto known = functions_.find(key); known != functions_.end()) return &known->second;
  const JsFunction* const now = OfSharedInfo(key.shared_info);
  return now != nullptr && now->key == key ? now : nullptr;
}

const JsFunction* Functions::OfClosure(Tagged closure) {
  const auto [entry, is_new] = closures_.try_emplace(closure);
  if (!is_new || !IsObject(closure)) return entry->second;
  // One that has just been moved starts with its new address, untagged.
  if (const uint64_t moved_to = heap_.memory().Get(AddressOf(closure)).value_or(0); IsObject(moved_to + 1))
    closure = moved_to + 1;
  const int shared_info = heap_.offsets().closure_shared_info;
  const std::optional<Object> object = heap_.ReadAny(closure, shared_info + sizeof(Tagged));
  if (object && object->type >= heap_.types().first_closure &&
      object->type - kClosureTypes < heap_.types().first_closure)
    entry->second = OfSharedInfo(object->At(shared_info));
  return entry->second;
}

Tagged Functions::BytecodeOf(const JsFunction& function) {
  const std::optional<Object> object = ReadSharedInfo(function.key.shared_info);
  if (!object || KeyOf(function.key.shared_info, *object) != function.key) return 0;
  return BytecodeBehind(object->At(kSharedData));
}

Tagged Functions::BytecodeBehind(Tagged data) {
  for (int step = 0; step < 3; ++step) {
    const std::optional<Object> holder = heap_.ReadAny(data, heap_.offsets().code_data + sizeof(Tagged));
    if (!holder) break;
    if (holder->type == heap_.types().bytecode_array) return data;
    if (holder->type != heap_.types().code && holder->type != heap_.types().interpreter_data) break;
    data =
        holder->At(holder->type == heap_.types().code ? heap_.offsets().code_data : kInterpreterDataBytecode);
  }
  return 0;
}

const JsFunction* Functions::KnownOwnerOf(Tagged bytecode) {
  const auto known = owners_.find(bytecode);
  if (known == owners_.end()) return nullptr;
  const JsFunction* const function = known->second.function;
  if (known->second.check.HoldsIn(batch_) || LearnIfOwner(bytecode, function)) return function;
  owners_.erase(bytecode);
  return nullptr;
}

bool Functions::LearnIfOwner(Tagged bytecode, const JsFunction* candidate) {
  if (candidate == nullptr || candidate->is_builtin() || !IsObject(bytecode) ||
      BytecodeOf(*candidate) != bytecode)
    return false;
  owners_.insert_or_assign(bytecode, Owner{candidate, LastCheck(batch_)});
  return true;
}

const LineTable& Functions::BytecodeLines(const JsFunction& function) {
  static const LineTable kNoLines;
  if (function.bytecode_lines) return *function.bytecode_lines;
  const int positions = heap_.offsets().bytecode_positions;
  const std::optional<Object> bytecode =
      heap_.Read(BytecodeOf(function), heap_.types().bytecode_array, positions + sizeof(Tagged));
  const std::optional<std::string> table =
      bytecode ? heap_.ReadBytes(bytecode->At(positions), kLargestPositionTable) : std::nullopt;
  if (!table) return kNoLines;
  const LineTable& lines = function.bytecode_lines.emplace(LineTable::Decode(
      *table, [&](SourcePosition position) { return SourceLine{function.LineAt(position)}; }));
  bytes_ += lines.bytes();
  return lines;
}

std::optional<LineTable> Functions::BaselineLines(const JsFunction& function, std::string_view lengths) {
  const LineTable& lines = BytecodeLines(function);
  const Tagged bytecode = function.bytecode_lines ? BytecodeOf(function) : 0;
  const std::optional<Object> header =
      heap_.Read(bytecode, heap_.types().bytecode_array, kBytecodeLength + sizeof(Tagged));
  if (!header) return std::nullopt;
  const std::optional<std::string> bytecodes =
      heap_.memory().Text(AddressOf(bytecode) + heap_.layout().bytecode_header_size,
                          header->At(kBytecodeLength) >> 32, kLargestPositionTable);
  if (!bytecodes) return std::nullopt;
  return lines.ForBaseline(lengths, *bytecodes, heap_.layout().bytecode_sizes);
}

}  // namespace ptop::v8
