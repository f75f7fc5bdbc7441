#include <fmt/format.h>

#include "base/clock.h"
#include "base/safe_text.h"
#include "base/text.h"
#include "hists/query/key_values.h"
#include "hists/query/memory_access.h"

namespace ptop {
namespace {

using enum SortKey::Kind;

std::string TextOr(const Names& names, StringId id, std::string_view otherwise) {
  return SafeText(id == StringId{} ? otherwise : names[id]);
}

std::string TaskText(const Names& names, int32_t id, StringId name) {
  return fmt::format("{}:{}", id, TextOr(names, name, "[unknown]"));
}

std::string ModuleText(const Names& names, FrameId frame, const Query& query) {
  const Module& module = names[names.FunctionOf(frame).module];
  return SafeText(query.full_paths && !module.path.empty() ? module.path : module.name);
}

std::string SymbolText(const Names& names, FrameId frame, const Query& query) {
  std::string text = FunctionName(names, names[frame].function, query.name_style);
  if (names.FunctionOf(frame).inlined) text += " (inlined)";
  return text;
}

std::string SymbolWithOffset(const Names& names, const Frame& frame, const Query& query) {
  const Function& function = names[frame.function];
  if (frame.address.value == 0) return FunctionName(names, frame.function, query.name_style);
  if (function.symbol == StringId{})
    return fmt::format("{}+{:#x}", SafeText(names[function.module].name), frame.address.value);
  return fmt::format("{}+{:#x}", FunctionName(names, frame.function, query.name_style),
                     frame.address - function.start);
}

std::string FileText(const Names& names, const Frame& frame, const Query& query) {
  if (frame.file == StringId{}) return "[unknown]";
  return SafeText(query.full_paths ? names[frame.file] : BaseName(names[frame.file]));
}

std::string LineText(const Names& names, const Frame& frame, const Query& query) {
  if (frame.file == StringId{}) return SymbolWithOffset(names, frame, query);
  return fmt::format("{}:{}", FileText(names, frame, query), frame.line);
}

std::string DataText(const Names& names, const Frame& frame, const Query& query) {
  if (HasName(names, names[frame.function])) return SymbolWithOffset(names, frame, query);
  const ElfAddress address = frame.address.value != 0 ? frame.address : names[frame.function].start;
  return address.value == 0 ? "[unknown]" : fmt::format("{:#018x}", address.value);
}

std::string LevelText(Level level) {
  constexpr std::array kTexts{"user", "kernel", "hypervisor", "guest user", "guest kernel", "[unknown]"};
  return kTexts[IndexOf(level)];
}

std::string SizeText(uint64_t size) { return size == 0 ? "unknown" : std::to_string(size); }

}  // namespace

std::string FunctionName(const Names& names, FunctionId function, NameStyle style) {
  const Function& named = names[function];
  if (named.symbol != StringId{}) return DisplayName(names[named.symbol], style);
  const std::string module = SafeText(names[named.module].name);
  const bool nowhere = named.start.value == 0 && named.size == 0;
  return nowhere ? module : fmt::format("{}+{:#x}", module, named.start.value);
}

std::string KeyText(const Names& names, const SortKey& key, const Subject& subject, const Query& query) {
  const Context& context = names[subject.context];
  const FrameId frame = FrameFor(names, key.kind, subject);
  switch (key.kind) {
    case kComm:
      return TextOr(names, context.comm, "[unknown]");
    case kPid:
      return TaskText(names, context.pid, context.process != StringId{} ? context.process : context.comm);
    case kTid:
      return TaskText(names, context.tid, context.comm);
    case kCpu:
      return fmt::format("{:0{}}", context.cpu, context.cpu < 0 ? 4 : 3);
    case kCgroup:
      return TextOr(names, context.cgroup, "N/A");
    case kDso:
    case kDsoFrom:
    case kDsoTo:
    case kDsoData:
      return ModuleText(names, frame, query);
    case kSymbol:
    case kSymbolFrom:
    case kSymbolTo:
      return SymbolText(names, frame, query);
    case kParent:
      return frame == kUnknownFrame ? "[other]"
                                    : FunctionName(names, names[frame].function, query.name_style);
    case kSrcline:
    case kSrclineFrom:
    case kSrclineTo:
      return LineText(names, WithLine(names, frame), query);
    case kSrcfile:
      return FileText(names, WithLine(names, frame), query);
    case kAddress:
      return fmt::format("{:#x}", names[frame].address.value);
    case kAddressFrom:
    case kAddressTo:
      return SymbolWithOffset(names, names[frame], query);
    case kSymbolData:
      return DataText(names, names[frame], query);
    case kTime:
      return fmt::format("{}.{:06}", context.time_slice / kNanosPerSecond,
                         context.time_slice % kNanosPerSecond / 1000);
    case kSymbolSize:
      return SizeText(names.FunctionOf(frame).size);
    case kDsoSize:
      return SizeText(names[names.FunctionOf(frame).module].size);
    case kLevel:
      return LevelText(LevelOf(names, subject.context, frame));
    case kRegister:
      return fmt::format("{:#x}", context.registers[key.register_index]);
    case kMispredict:
      return std::array{"N/A", "N", "Y"}[IndexOf(context.prediction)];
    case kAbort:
      return context.aborted ? "A" : ".";
    case kInTransaction:
      return context.in_transaction ? "T" : ".";
    case kCycles:
      return context.weight == 0 ? "-" : std::to_string(context.weight);
    case kWeight:
    case kLocalWeight:
      return std::to_string(context.weight);
    case kLocked:
    case kTlb:
    case kMemoryLevel:
    case kSnoop:
      return MemoryAccessText(key.kind, context.data_source);
  }
  return "";
}

}  // namespace ptop
