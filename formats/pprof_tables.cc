#include "formats/pprof_tables.h"

#include <fmt/format.h>

#include "base/text.h"
#include "formats/pprof.h"
#include "formats/pprof_schema.h"

namespace ptop::pprof {

Refusal PastLimit(size_t limit, std::string_view what) {
  return Refusal(
      fmt::format("it has more than the limit of {} {}; profile less, or a shorter time", limit, what));
}

Sections::Sections(std::string_view bytes) {
  if (bytes.size() > 2 * kMaxEntries) {
    size_t entries = 0;
    for (protozero::pbf_reader reader(bytes.data(), bytes.size()); reader.next(); reader.skip()) {
      if (++entries > kMaxEntries) throw PastLimit(kMaxEntries, "entries");
    }
  }
  std::vector<std::string_view> raw_strings;
  for (Fields<ProfileField> fields(bytes); fields.Next();) {
    switch (fields.field()) {
      case ProfileField::kSampleType:
        sample_types.push_back(fields.Entry());
        break;
      case ProfileField::kSample:
        samples.push_back(fields.Entry());
        break;
      case ProfileField::kMapping:
        mappings.push_back(fields.Entry());
        break;
      case ProfileField::kLocation:
        locations.push_back(fields.Entry());
        break;
      case ProfileField::kFunction:
        functions.push_back(fields.Entry());
        break;
      case ProfileField::kString:
        strings.push_back(fields.Text());
        break;
      case ProfileField::kTime:
        time = fields.Number();
        break;
      case ProfileField::kDuration:
        duration = fields.Number();
        break;
      case ProfileField::kPeriodType:
        period_type = fields.Text();
        break;
      case ProfileField::kPeriod:
        period = fields.Number();
        break;
      case ProfileField::kDefaultSampleType:
        default_sample_type = fields.Number();
        break;
      case ProfileField::kComment:  // For other readers: the events hold the same caveats as counts.
        break;
      case ProfileField::kEvent:
        events.push_back(fields.Entry());
        break;
      case ProfileField::kProvenance:
        provenance = fields.Entry();
        break;
      case ProfileField::kRawString:
        raw_strings.push_back(fields.Entry());
        break;
    }
  }
  if (strings.empty() || !strings[0].empty()) throw Malformed("it has no string table");
  for (const std::string_view raw : raw_strings) {
    uint64_t index = 0;
    for (Fields<RawStringField> fields(raw); fields.Next();) {
      if (fields.field() == RawStringField::kIndex) index = fields.Number();
      if (fields.field() == RawStringField::kBytes && !String(index).empty()) strings[index] = fields.Text();
    }
  }
}

std::string_view Sections::String(uint64_t index) const {
  if (index >= strings.size()) throw Malformed("it refers to a string that it lacks");
  return strings[index].substr(0, kMaxNameBytes);
}

StringId Strings::IdOf(uint64_t index) {
  const std::string_view text = sections_.String(index);
  if (ids_[index] == StringId{} && !text.empty()) ids_[index] = names_.Intern(text);
  return ids_[index];
}

std::string Strings::Copy(std::string_view text) {
  copied_bytes_ += sizeof(std::string) + text.size();
  if (copied_bytes_ > kMaxCopiedBytes)
    throw PastLimit(kMaxCopiedBytes, "bytes of names of mappings and events");
  return std::string(text);
}

Level LevelFrom(uint64_t number) {
  return static_cast<Level>(std::min(number, static_cast<uint64_t>(Level::kUnknown)));
}

Locations::Locations(const Sections& sections, Strings& strings, Names& names)
    : sections_(sections), strings_(strings), names_(names) {
  for (const std::string_view mapping : sections.mappings) AddMapping(mapping);
  for (const std::string_view function : sections.functions) AddFunction(function);
  for (const std::string_view location : sections.locations) AddLocation(location);
}

void Locations::AddMapping(std::string_view bytes) {
  uint64_t id = 0;
  std::string_view name, path, build_id;
  Module module;
  MappingEntry entry;
  for (Fields<MappingField> fields(bytes); fields.Next();) {
    switch (fields.field()) {
      case MappingField::kId:
        id = fields.Number();
        break;
      case MappingField::kStart:
        entry.start = fields.Number();
        break;
      case MappingField::kLimit:
        entry.limit = fields.Number();
        break;
      case MappingField::kOffset:
        entry.offset = fields.Number();
        break;
      case MappingField::kPath:
        path = sections_.String(fields.Number());
        break;
      case MappingField::kBuildId:
        build_id = sections_.String(fields.Number());
        break;
      case MappingField::kName:
        name = sections_.String(fields.Number());
        break;
      case MappingField::kContentKey:
        module.content_key = fields.Number();
        break;
      case MappingField::kKind:
        module.kind =
            static_cast<Module::Kind>(std::min<uint64_t>(fields.Number(), IndexOf(Module::Kind::kSource)));
        break;
      case MappingField::kLanguage:
        module.language = strings_.Copy(sections_.String(fields.Number()));
        break;
      case MappingField::kSize:
        module.size = fields.Number();
        break;
      default:
        break;
    }
  }
  module.name = strings_.Copy(sections_.is_own() ? name : BaseName(path));
  module.path = strings_.Copy(path);
  module.build_id = strings_.Copy(build_id);
  // Other tools, and ptop's first release, tell the kind only by the name.
  if (module.name.starts_with("[kernel")) module.kind = Module::Kind::kKernel;
  if (module.name.starts_with("[JIT]")) module.kind = Module::Kind::kGenerated;
  if (module.kind == Module::Kind::kKernel) entry.level = Level::kKernel;
  if (sections_.is_own() || !module.name.empty()) entry.module = names_.Intern(module);
  // Parca and others may list the vdso, the kernel or a library first.
  const bool can_be_program = !module.name.starts_with('[') && !module.name.starts_with("vmlinu") &&
                              !module.name.ends_with(".so") && module.name.find(".so.") == std::string::npos;
  if (program_ == StringId{} && can_be_program) program_ = names_.Intern(module.name);
  if (!mappings_.try_emplace(id, entry).second) throw Malformed("two mappings have one id");
}

void Locations::AddFunction(std::string_view bytes) {
  uint64_t id = 0, name_index = 0, symbol_index = 0;
  bool has_level = false;
  FunctionEntry entry;
  for (Fields<FunctionField> fields(bytes); fields.Next();) {
    switch (fields.field()) {
      case FunctionField::kId:
        id = fields.Number();
        break;
      case FunctionField::kName:
        name_index = fields.Number();
        break;
      case FunctionField::kSystemName:
        symbol_index = fields.Number();
        break;
      case FunctionField::kFile:
        entry.file = strings_.IdOf(fields.Number());
        break;
      case FunctionField::kMapping:
        entry.function.module = MappingOf(fields.Number()).module;
        break;
      case FunctionField::kStart:
        entry.function.start.value = fields.Number();
        break;
      case FunctionField::kSize:
        entry.function.size = fields.Number();
        break;
      case FunctionField::kLevel:
        entry.function.level = LevelFrom(fields.Number());
        has_level = true;
        break;
      case FunctionField::kInlined:
        entry.function.inlined = fields.Number() != 0;
        break;
    }
  }
  const std::string_view name = sections_.String(name_index), symbol = sections_.String(symbol_index);
  for (const auto& mark : kMarks) {
    if (!has_level && symbol.empty() && name == mark.second) entry.mark = &mark.first;
  }
  // Another tool's system name is of use only if ptop can demangle it.
  const bool mangled = symbol.starts_with("_Z") || symbol.starts_with("_R");
  entry.function.symbol =
      strings_.IdOf(sections_.is_own() || mangled || name.empty() ? symbol_index : name_index);
  if (!functions_.try_emplace(id, entry).second) throw Malformed("two functions have one id");
}

void Locations::AddLocation(std::string_view bytes) {
  uint64_t id = 0, address = 0;
  MappingEntry mapping;
  lines_.clear();
  for (Fields<LocationField> fields(bytes); fields.Next();) {
    switch (fields.field()) {
      case LocationField::kId:
        id = fields.Number();
        break;
      case LocationField::kMapping:
        mapping = MappingOf(fields.Number());
        break;
      case LocationField::kAddress:
        address = fields.Number();
        break;
      case LocationField::kLine:
        lines_.push_back(fields.Text());
        break;
    }
  }
  const Run run{frames_.size(), std::max<size_t>(lines_.size(), 1)};
  for (const std::string_view& line : lines_) {
    frames_.push_back(FrameOfLine(line, mapping, address, &line == &lines_.back()));
  }
  if (lines_.empty()) {
    const Function nameless{
        .module = mapping.module, .start = {mapping.PlaceOf(address)}, .level = mapping.level};
    frames_.push_back(names_.Intern(
        Frame{.function = names_.Intern(nameless), .address = {mapping.Holds(address) ? 0 : address}}));
    has_bare_addresses_ |= !sections_.is_own();
  }
  if (id == dense_.size() + 1 && !sparse_.contains(id)) return dense_.push_back(run);
  if (id <= dense_.size() || !sparse_.try_emplace(id, run).second)
    throw Malformed("two locations have one id");
}

FrameId Locations::FrameOfLine(std::string_view bytes, const MappingEntry& mapping, uint64_t address,
                               bool is_last) {
  uint64_t function_id = 0;
  Frame frame{.address = {address}};
  for (Fields<LineField> fields(bytes); fields.Next();) {
    switch (fields.field()) {
      case LineField::kFunction:
        function_id = fields.Number();
        break;
      case LineField::kLine:
        frame.line = fields.Number();
        break;
      case LineField::kAddressChange:
        frame.address.value ^= fields.Number();
        break;
    }
  }
  const auto entry = functions_.find(function_id);
  if (entry == functions_.end()) throw Malformed("it refers to a function that it lacks");
  if (entry->second.mark) return *entry->second.mark;
  Function function = entry->second.function;
  if (!sections_.is_own()) {
    function = {
        .module = mapping.module, .symbol = function.symbol, .level = mapping.level, .inlined = !is_last};
    if (function.symbol == StringId{}) {
      function.start.value = mapping.PlaceOf(address);
      if (mapping.Holds(address)) frame.address = {};
      has_bare_addresses_ = true;
    }
  }
  frame.function = names_.Intern(function);
  frame.file = entry->second.file;
  return names_.Intern(frame);
}

// Some tools refer to mappings that they never wrote, and pprof lets that pass.
Locations::MappingEntry Locations::MappingOf(uint64_t id) const {
  const auto entry = mappings_.find(id);
  return entry == mappings_.end() ? MappingEntry() : entry->second;
}

const Locations::Run& Locations::Sparse(uint64_t id) const {
  const auto entry = sparse_.find(id);
  if (entry == sparse_.end()) throw Malformed("it refers to a location that it lacks");
  return entry->second;
}

}  // namespace ptop::pprof
