#include "formats/pprof_table_writer.h"

#include "base/byte_reader.h"
#include "base/safe_text.h"
#include "formats/pprof_schema.h"
#include "hists/query/sort_keys.h"

namespace ptop::pprof {

// Servers reject a profile with invalid UTF-8 in any string, and pprof prints strings to a terminal.
uint32_t TableWriter::AppendString(std::string_view text) {
  Builder<ProfileField> table(strings_);
  const std::string safe = SafeText(text);
  table.add_string(ProfileField::kString, safe);
  if (safe != text) {
    Builder<RawStringField> raw(table, ProfileField::kRawString);
    raw.add_uint64(RawStringField::kIndex, string_count_);
    raw.add_bytes(RawStringField::kBytes, text.data(), text.size());
  }
  return string_count_++;
}

uint32_t TableWriter::String(std::string_view text) {
  const auto [entry, added] = text_ids_.try_emplace(std::string(text));
  if (added) entry->second = AppendString(text);
  return entry->second;
}

uint32_t TableWriter::String(StringId id) {
  if (id == StringId{}) return 0;
  const auto [entry, added] = string_ids_.try_emplace(id);
  if (added) entry->second = AppendString(names_[id]);
  return entry->second;
}

uint32_t TableWriter::MappingId(ModuleId id) {
  if (id == ModuleId{}) return 0;
  const auto [entry, added] = mapping_ids_.try_emplace(id, mapping_ids_.size() + 1);
  if (!added) return entry->second;
  const Module& module = names_[id];
  Builder<ProfileField> table(mappings_);
  Builder<MappingField> message(table, ProfileField::kMapping);
  Put(message, MappingField::kId, entry->second);
  // A mapping of the whole address space tells pprof that addresses are already the file's own.
  Put(message, MappingField::kLimit, UINT64_MAX);
  Put(message, MappingField::kPath, String(module.path));
  Put(message, MappingField::kBuildId, String(module.build_id));
  Put(message, MappingField::kHasFunctions, true);
  Put(message, MappingField::kHasInlineFrames, true);
  Put(message, MappingField::kName, String(module.name));
  Put(message, MappingField::kContentKey, module.content_key);
  Put(message, MappingField::kSize, module.size);
  Put(message, MappingField::kKind, IndexOf(module.kind));
  Put(message, MappingField::kLanguage, String(module.language));
  return entry->second;
}

// pprof keeps the file with the function, where ptop keeps it with the frame.
uint32_t TableWriter::FunctionIdOf(FrameId frame_id) {
  const Frame& frame = names_[frame_id];
  const StringId file = frame_id <= kPrunedFrame ? StringId{UINT32_MAX} : frame.file;  // Marks stand apart.
  const auto [entry, added] = function_ids_.try_emplace({frame.function, file}, function_ids_.size() + 1);
  if (!added) return entry->second;
  Builder<ProfileField> table(functions_);
  Builder<FunctionField> message(table, ProfileField::kFunction);
  Put(message, FunctionField::kId, entry->second);
  for (const auto& [mark, name] : kMarks) {
    if (frame_id != mark) continue;
    Put(message, FunctionField::kName, String(name));
    return entry->second;
  }
  const Function& function = names_[frame.function];
  const uint32_t symbol = String(function.symbol);
  uint32_t name = symbol;
  if (style_.for_people) {
    const std::string shown =
        style_.for_server ? BareFunctionName(names_, frame.function) : FunctionName(names_, frame.function);
    if (shown != names_[function.symbol]) name = String(shown);
  }
  Put(message, FunctionField::kName, name);
  Put(message, FunctionField::kSystemName, symbol);
  Put(message, FunctionField::kFile, String(frame.file));
  Put(message, FunctionField::kMapping, MappingId(function.module));
  Put(message, FunctionField::kStart, function.start.value);
  Put(message, FunctionField::kSize, function.size);
  // Even zero, which tells it from a mark.
  message.add_uint64(FunctionField::kLevel, static_cast<uint64_t>(function.level));
  Put(message, FunctionField::kInlined, function.inlined);
  return entry->second;
}

// `frames` are inlined ones, then the one that holds them.
uint32_t TableWriter::AppendLocation(std::span<const FrameId> frames) {
  const Frame& outer = names_[frames.back()];
  Builder<ProfileField> table(locations_);
  Builder<LocationField> message(table, ProfileField::kLocation);
  Put(message, LocationField::kId, ++location_count_);
  Put(message, LocationField::kMapping, MappingId(names_[outer.function].module));
  Put(message, LocationField::kAddress, outer.address.value);
  for (const FrameId frame : frames) {
    Builder<LineField> line(message, LocationField::kLine);
    Put(line, LineField::kFunction, FunctionIdOf(frame));
    Put(line, LineField::kLine, names_[frame].line);
    Put(line, LineField::kAddressChange, names_[frame].address.value ^ outer.address.value);
  }
  return location_count_;
}

uint32_t TableWriter::LocationOf(FrameId frame) {
  const auto [entry, added] = lone_locations_.try_emplace(frame);
  if (added) entry->second = AppendLocation({&frame, 1});
  return entry->second;
}

uint32_t TableWriter::TakeLocation(std::span<const FrameId>& stack) {
  if (const auto known = plain_locations_.find(stack[0]); known != plain_locations_.end()) {
    stack = stack.subspan(1);
    return known->second;
  }
  size_t count = 1;
  const auto inlined = [&](FrameId frame) { return names_.FunctionOf(frame).inlined; };
  while (count < stack.size() && inlined(stack[count - 1]) && stack[count] > kPrunedFrame) ++count;
  const std::span<const FrameId> frames = stack.first(count);
  stack = stack.subspan(count);
  if (!inlined(frames[0])) return plain_locations_[frames[0]] = LocationOf(frames[0]);
  const auto [entry, added] = inlined_locations_.try_emplace(AsText(std::as_bytes(frames)));
  if (added) entry->second = AppendLocation(frames);
  return entry->second;
}

void TableWriter::AppendTo(std::string& profile) const {
  for (const std::string* table : {&mappings_, &locations_, &functions_, &strings_}) profile += *table;
}

}  // namespace ptop::pprof
