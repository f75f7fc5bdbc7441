#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <protozero/pbf_builder.hpp>
#include <span>
#include <string>
#include <string_view>

#include "formats/pprof.h"
#include "hists/names/names.h"

namespace ptop::pprof {

template <typename Field>
using Builder = protozero::pbf_builder<Field>;

// Zero is what a reader assumes.
template <typename Field>
void Put(Builder<Field>& message, Field field, uint64_t value) {
  if (value != 0) message.add_uint64(field, value);
}

// Gives out the ids of a profile's strings, mappings and locations.
// Each table has a buffer of its own, so that an entry is written when it is first needed and ids run 1..N
// in table order, which Parca demands.
class TableWriter {
 public:
  TableWriter(const Names& names, const PprofStyle& style) : names_(names), style_(style) { String(""); }

  uint32_t String(std::string_view text);
  uint32_t String(StringId id);
  uint32_t MappingId(ModuleId id);
  uint32_t LocationOf(FrameId frame);
  // Takes one location's frames from the front of a stack, which must outlive this object.
  uint32_t TakeLocation(std::span<const FrameId>& stack);
  void AppendTo(std::string& profile) const;

 private:
  uint32_t AppendString(std::string_view text);
  uint32_t FunctionIdOf(FrameId frame_id);
  uint32_t AppendLocation(std::span<const FrameId> frames);

  const Names& names_;
  const PprofStyle& style_;
  std::string mappings_, locations_, functions_, strings_;
  uint32_t string_count_ = 0;
  uint32_t location_count_ = 0;
  absl::flat_hash_map<std::string, uint32_t> text_ids_;
  absl::flat_hash_map<StringId, uint32_t> string_ids_;
  absl::flat_hash_map<ModuleId, uint32_t> mapping_ids_;
  absl::flat_hash_map<std::pair<FunctionId, StringId>, uint32_t> function_ids_;
  absl::flat_hash_map<FrameId, uint32_t> lone_locations_;
  absl::flat_hash_map<FrameId, uint32_t> plain_locations_;  // Those of them that are not inlined.
  absl::flat_hash_map<std::string_view, uint32_t> inlined_locations_;
};

}  // namespace ptop::pprof
