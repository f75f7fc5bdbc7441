#pragma once

#include <set>
#include <string>
#include <string_view>

#include "base/safe_text.h"
#include "formats/pprof_schema.h"
#include "formats/pprof_tables.h"

namespace ptop {

// The value of the last field of this number, in a message whose fields of that number are numbers.
inline uint64_t PprofNumberIn(std::string_view message, uint32_t number) {
  uint64_t value = 0;
  for (pprof::Fields<pprof::ProfileField> fields(message); fields.Next();) {
    if (static_cast<uint32_t>(fields.field()) == number) value = fields.Number();
  }
  return value;
}

// Why Parca or Pyroscope would reject this plain pprof, whatever its size; empty if neither would.
inline std::string ServerObjectionTo(std::string_view plain) {
  for (pprof::Fields<pprof::ProfileField> fields(plain); fields.Next();) {
    if (fields.field() != pprof::ProfileField::kString) continue;
    if (const std::string_view text = fields.Text(); SafeText(text) != text)
      return "a string is not clean UTF-8";
  }
  const pprof::Sections sections(plain);
  for (const auto* table : {&sections.mappings, &sections.functions, &sections.locations}) {
    for (size_t i = 0; i < table->size(); ++i) {
      if (PprofNumberIn((*table)[i], 1) != i + 1) return "ids do not run 1..N";
    }
  }
  std::set<std::string_view> types;
  for (const std::string_view type : sections.sample_types) {
    const std::string_view name = sections.String(PprofNumberIn(type, 1));
    if (name.find('-') != std::string_view::npos) return "a sample type has a hyphen";
    if (!types.insert(name).second) return "a sample type is repeated";
  }
  const bool timed = sections.time != 0 && sections.duration != 0;
  return timed && sections.period != 0 && !sections.period_type.empty() ? "" : "it lacks a time or a period";
}

}  // namespace ptop
