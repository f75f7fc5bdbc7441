#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <protozero/pbf_message.hpp>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "hists/names/names.h"

namespace ptop::pprof {

// An entry of two bytes takes many more in memory, so their number has a limit too, as has that of stacks.
inline constexpr size_t kMaxEntries = size_t{32} << 20;
inline constexpr size_t kMaxEntryBytes = size_t{4} << 20;
// Of the names of events and mappings, which each keep a copy of a string that they may share.
inline constexpr size_t kMaxCopiedBytes = size_t{64} << 20;

// protozero reports bad input by throwing, so the reader does too. DecodePprof turns both into a status.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};
inline Refusal Malformed(const std::string& reason) {
  return Refusal("it is not a valid pprof profile: " + reason);
}
Refusal PastLimit(size_t limit, std::string_view what);

// Steps through a message. protozero only asserts that a field has the wire type asked for; this checks.
template <typename Field>
class Fields {
 public:
  explicit Fields(std::string_view bytes) : message_(bytes.data(), bytes.size()) {}

  bool Next() {
    if (unread_) message_.skip();
    return unread_ = message_.next();
  }
  Field field() const { return message_.tag(); }

  uint64_t Number() {
    Expect(protozero::pbf_wire_type::varint);
    return message_.get_uint64();
  }
  std::string_view Text() {
    Expect(protozero::pbf_wire_type::length_delimited);
    const protozero::data_view view = message_.get_view();
    return {view.data(), view.size()};
  }
  std::string_view Entry() {
    const std::string_view bytes = Text();
    if (bytes.size() > kMaxEntryBytes) throw PastLimit(kMaxEntryBytes, "bytes in one entry");
    return bytes;
  }
  // A repeated number comes packed or one at a time.
  void AppendNumbers(std::vector<uint64_t>& numbers) {
    if (message_.wire_type() == protozero::pbf_wire_type::varint) return numbers.push_back(Number());
    const std::string_view packed = Text();
    const char* const end = packed.data() + packed.size();
    for (const char* at = packed.data(); at != end;) numbers.push_back(protozero::decode_varint(&at, end));
  }

 private:
  void Expect(protozero::pbf_wire_type type) {
    if (message_.wire_type() != type) throw Malformed("a field has the wrong type");
    unread_ = false;
  }

  protozero::pbf_message<Field> message_;
  bool unread_ = false;
};

// A profile's top level, sorted by kind, since any entry may refer to a later one. It points into the input.
struct Sections {
  explicit Sections(std::string_view bytes);

  std::string_view String(uint64_t index) const;
  // Written by ptop, and not rewritten since by a tool that drops its fields.
  bool is_own() const { return !events.empty(); }

  std::vector<std::string_view> sample_types, samples, mappings, locations, functions, strings, events;
  std::string_view period_type, provenance;
  uint64_t time = 0, duration = 0, period = 0, default_sample_type = 0;
};

// Takes strings out of the input. Referring to a long one again and again costs no more than to a short one.
class Strings {
 public:
  Strings(const Sections& sections, Names& names)
      : sections_(sections), names_(names), ids_(sections.strings.size()) {}

  StringId IdOf(uint64_t index);
  std::string Copy(std::string_view text);

 private:
  const Sections& sections_;
  Names& names_;
  std::vector<StringId> ids_;
  size_t copied_bytes_ = 0;
};

Level LevelFrom(uint64_t number);

// Interns a profile's mappings, functions and locations.
class Locations {
 public:
  Locations(const Sections& sections, Strings& strings, Names& names);

  // Innermost first; never empty.
  std::span<const FrameId> FramesOf(uint64_t id) const {
    const Run& run = id - 1 < dense_.size() ? dense_[id - 1] : Sparse(id);
    return std::span(frames_).subspan(run.first, run.count);
  }
  // The file name of the first mapping that can be a program's. By convention that is the very first.
  StringId program() const { return program_; }
  bool has_bare_addresses() const { return has_bare_addresses_; }

 private:
  struct Run {
    size_t first = 0, count = 0;
  };
  struct MappingEntry {
    ModuleId module{};
    uint64_t start = 0, limit = 0, offset = 0;
    Level level = Level::kUser;

    // Some writers give an address as the ELF file has it, which shows by a mapping that does not hold it.
    bool Holds(uint64_t address) const {
      return (start != 0 || offset != 0) && address >= start && (address < limit || limit == 0);
    }
    uint64_t PlaceOf(uint64_t address) const { return Holds(address) ? address - start + offset : address; }
  };
  struct FunctionEntry {
    Function function;
    StringId file{};
    const FrameId* mark = nullptr;
  };

  void AddMapping(std::string_view bytes);
  void AddFunction(std::string_view bytes);
  void AddLocation(std::string_view bytes);
  FrameId FrameOfLine(std::string_view bytes, const MappingEntry& mapping, uint64_t address, bool is_last);
  MappingEntry MappingOf(uint64_t id) const;
  const Run& Sparse(uint64_t id) const;

  const Sections& sections_;
  Strings& strings_;
  Names& names_;
  StringId program_{};
  bool has_bare_addresses_ = false;
  absl::flat_hash_map<uint64_t, MappingEntry> mappings_;
  absl::flat_hash_map<uint64_t, FunctionEntry> functions_;
  std::vector<Run> dense_;  // Locations whose ids run 1..N, as nearly all do.
  absl::flat_hash_map<uint64_t, Run> sparse_;
  std::vector<FrameId> frames_;
  std::vector<std::string_view> lines_;
};

}  // namespace ptop::pprof
