#include "hists/query/key_values.h"

#include <algorithm>

#include "base/hash.h"
#include "hists/names/identity.h"
#include "hists/query/memory_access.h"
#include "hists/trees/call_tree.h"

namespace ptop {
namespace {

using enum SortKey::Kind;

uint64_t ModuleValue(const Names& names, ModuleId module, Matching matching) {
  if (matching == Matching::kExact) return names.HashOfName(module);
  std::string_view name = names[module].name;
  // These carry a thread id, or are spelt one way live and another in a recording.
  for (const std::string_view stem : {"[JIT]", "[kernel"}) {
    if (name.starts_with(stem)) name = stem;
  }
  return HashText(name.substr(0, name.rfind(" (deleted)")));
}

uint64_t SymbolValue(const Names& names, FunctionId id, Matching matching) {
  if (matching == Matching::kExact) return names.HashOf(id);
  const Function& function = names[id];
  const std::string_view symbol = names[function.symbol];
  if (symbol.empty()) return Mix(ModuleValue(names, function.module, matching), function.start.value);
  // Rust's symbols hold a hash that changes from build to build.
  const bool rust =
      symbol.starts_with("_R") || (symbol.starts_with("_ZN") && symbol.find("17h") != symbol.npos);
  return Mix(rust ? HashText(DisplayName(symbol)) : names.HashOf(function.symbol), function.inlined);
}

uint64_t LineValue(const Names& names, FrameId id, Matching matching) {
  const Frame& frame = WithLine(names, id);
  if (frame.file != StringId{}) return Mix(names.HashOf(frame.file), frame.line);
  const uint64_t offset = frame.address.value == 0 ? 0 : frame.address - names[frame.function].start;
  return Mix(SymbolValue(names, frame.function, matching), offset);
}

uint64_t NumberOf(const Names& names, const SortKey& key, const Subject& subject) {
  const Context& context = names[subject.context];
  switch (key.kind) {
    case kPid:
      return context.pid + int64_t{1};
    case kTid:
      return context.tid + int64_t{1};
    case kCpu:
      return context.cpu + int64_t{1};
    case kTime:
      return context.time_slice;
    case kRegister:
      return context.registers[key.register_index];
    case kSymbolSize:
      return names.FunctionOf(subject.frame).size;
    case kDsoSize:
      return names[names.FunctionOf(subject.frame).module].size;
    case kCycles:
    case kWeight:
    case kLocalWeight:
      return context.weight;
    default:
      return names[FrameFor(names, key.kind, subject)].address.value;
  }
}

}  // namespace

bool IsFrameKey(SortKey::Kind kind) {
  constexpr std::array kFrameKeys{kDso,     kSymbol, kSrcline, kSrcfile,  kAddress,   kSymbolSize,
                                  kDsoSize, kLevel,  kDsoTo,   kSymbolTo, kSrclineTo, kAddressTo};
  return std::find(kFrameKeys.begin(), kFrameKeys.end(), kind) != kFrameKeys.end();
}

bool IsLineKey(SortKey::Kind kind) {
  return kind == kSrcline || kind == kSrcfile || kind == kSrclineFrom || kind == kSrclineTo;
}

bool HasKey(std::span<const SortKey> keys, SortKey::Kind kind) {
  return std::any_of(keys.begin(), keys.end(), [kind](const SortKey& key) { return key.kind == kind; });
}

bool HasName(const Names& names, const Function& function) {
  return function.symbol != StringId{} && names[function.symbol] != names[ModuleId{}].name;
}

FrameId FrameFor(const Names& names, SortKey::Kind kind, const Subject& subject) {
  switch (kind) {
    case kDsoFrom:
    case kSymbolFrom:
    case kSrclineFrom:
    case kAddressFrom:
      return names[subject.context].branch_source;
    case kSymbolData:
    case kDsoData:
      return names[subject.context].data;
    case kParent:
      return subject.parent;
    default:
      return subject.frame;
  }
}

Level LevelOf(const Names& names, ContextId context, FrameId frame) {
  const Level level = names.FunctionOf(frame).level;
  return level == Level::kUnknown && frame != kTruncatedFrame ? names[context].level : level;
}

const Frame& WithLine(const Names& names, FrameId frame) {
  const std::span<const FrameId> sources = names.InlineFrames(frame);
  return names[sources.empty() ? frame : sources.front()];
}

uint64_t FunctionValue(const Names& names, FunctionId function) { return names.HashOf(function); }

uint64_t KeyValue(const Names& names, const SortKey& key, const Subject& subject, Matching matching) {
  const Context& context = names[subject.context];
  const FrameId frame = FrameFor(names, key.kind, subject);
  switch (key.kind) {
    case kComm:
      return names.HashOf(context.comm);
    case kCgroup:
      return names.HashOf(context.cgroup);
    case kDso:
    case kDsoFrom:
    case kDsoTo:
    case kDsoData:
      return ModuleValue(names, names.FunctionOf(frame).module, matching);
    case kSymbol:
    case kSymbolFrom:
    case kSymbolTo:
      return SymbolValue(names, names[frame].function, matching);
    case kParent:
      return names.HashOf(names.FunctionOf(frame).symbol);
    case kSrcline:
    case kSrclineFrom:
    case kSrclineTo:
      return LineValue(names, frame, matching);
    case kSrcfile:
      return names.HashOf(WithLine(names, frame).file);
    case kAddress:
    case kAddressFrom:
    case kAddressTo:
    case kSymbolData:
      return Mix(SymbolValue(names, names[frame].function, matching), names[frame].address.value);
    case kLevel:
      return IndexOf(LevelOf(names, subject.context, frame));
    case kMispredict:
      return IndexOf(context.prediction);
    case kAbort:
      return context.aborted;
    case kInTransaction:
      return context.in_transaction;
    case kLocked:
    case kTlb:
    case kMemoryLevel:
    case kSnoop:
      return HashText(MemoryAccessText(key.kind, context.data_source));
    default:
      return NumberOf(names, key, subject);
  }
}

std::optional<uint64_t> KeyRank(const Names& names, const SortKey& key, const Subject& subject) {
  switch (key.kind) {
    case kPid:
    case kTid:
    case kCpu:
    case kTime:
    case kRegister:
    case kAddress:
      return NumberOf(names, key, subject);
    case kSymbolSize:
    case kDsoSize:
    case kCycles:
    case kWeight:
    case kLocalWeight:
      return ~NumberOf(names, key, subject);
    default:
      return std::nullopt;
  }
}

std::vector<SortKey> DistinguishingKeys(std::span<const SortKey> keys, Matching matching) {
  std::vector<SortKey> telling(keys.begin(), keys.end());
  if (matching == Matching::kExact && HasKey(keys, kSymbol))
    std::erase_if(telling, [](const SortKey& key) { return key.kind == kDso || key.kind == kDsoSize; });
  std::stable_sort(telling.begin(), telling.end(),
                   [](const SortKey& a, const SortKey& b) { return a.kind < b.kind; });
  return telling;
}

uint64_t SamplePart(const Names& names, std::span<const SortKey> keys, const Subject& subject,
                    Matching matching) {
  uint64_t part = 0;
  for (const SortKey& key : keys) {
    if (!IsFrameKey(key.kind)) part = Mix(part, key.kind, KeyValue(names, key, subject, matching));
  }
  return part;
}

RowId RowIdOf(const Names& names, std::span<const SortKey> keys, const Subject& subject, Matching matching,
              uint64_t sample_part) {
  uint64_t id = sample_part;
  for (const SortKey& key : keys) {
    if (IsFrameKey(key.kind)) id = Mix(id, key.kind, KeyValue(names, key, subject, matching));
  }
  return RowId{id};
}

}  // namespace ptop
