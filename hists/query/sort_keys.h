#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "hists/names/identity.h"
#include "hists/names/names.h"
#include "hists/query/query.h"

namespace ptop {

// What a sort key can look at: one frame of one sample.
struct Subject {
  ContextId context{};
  FrameId frame{};
  FrameId parent{};  // The innermost frame that matches the parent pattern, if one does.
};

// A hash of a row's key values, so it is the same at every refresh and for every event.
enum class RowId : uint64_t {};

// With a baseline rows match kByName, which overlooks what differs between two runs of one program, such as
// the thread id in the name of generated code.
enum class Matching : uint8_t { kAsShown, kByName };

// What makes two cells the same: the part of a query that says how they are written.
struct Likeness {
  Likeness() = default;
  explicit Likeness(const Query& query, Matching how = Matching::kAsShown)
      : matching(how),
        name_style(query.name_style),
        full_paths(query.full_paths),
        level_marks(query.level_marks),
        split_namesakes(query.split_namesakes) {}
  bool operator==(const Likeness&) const = default;

  Matching matching = Matching::kAsShown;
  NameStyle name_style = NameStyle::kPlain;
  bool full_paths = false;
  bool level_marks = true;
  bool split_namesakes = false;
};

// One word of --sort or --fields, in any letter case. As in perf, the start of a name will do.
StatusOr<std::variant<Measure, SortKey>> ParseColumnName(std::string_view word, Mode mode);

// The member of Needs that the key depends on, or null if every sample can answer it.
bool Needs::*NeedOf(SortKey::Kind kind);
// Whether its value differs between the frames of one sample.
bool IsFrameKey(SortKey::Kind kind);
bool IsLineKey(SortKey::Kind kind);
bool HasKey(std::span<const SortKey> keys, SortKey::Kind kind);

// Code outside any module has no name, though its symbol reads `[unknown]`.
bool HasName(const Names& names, const Function& function);
// The frame that the key speaks of.
FrameId FrameFor(const Names& names, SortKey::Kind kind, const Subject& subject);
// The frame's own level, else the sample's.
Level LevelOf(const Names& names, ContextId context, FrameId frame);
// The frame with the innermost file and line at its address, if those are known.
const Frame& WithLine(const Names& names, FrameId frame);

// Equal for subjects that share a row, in any Names.
uint64_t KeyValue(const Names& names, const SortKey& key, const Subject& subject, const Likeness& likeness);
// For a key that ranks by number, a number that is smaller for the rows that come first.
std::optional<uint64_t> KeyRank(const Names& names, const SortKey& key, const Subject& subject);
// Equal for the frames that the query shows as one function: by name, and by module if that is a key.
uint64_t FunctionValue(const Names& names, FrameId frame, const Query& query,
                       Matching matching = Matching::kAsShown);
// Safe text.
std::string KeyText(const Names& names, const SortKey& key, const Subject& subject, const Query& query);

// Tables that differ only in the order of their keys have the same rows.
std::vector<SortKey> InFixedOrder(std::span<const SortKey> keys);

// A row's id has two parts, so that a sample's is worked out once for all its frames, and a frame's once for
// all its samples.
uint64_t SamplePart(const Names& names, std::span<const SortKey> keys, const Subject& subject,
                    const Likeness& likeness);
uint64_t FramePart(const Names& names, std::span<const SortKey> keys, const Subject& subject,
                   const Likeness& likeness);
inline RowId RowIdOf(uint64_t sample_part, uint64_t frame_part) {
  return RowId{Mix(sample_part, frame_part)};
}
inline RowId RowIdOf(const Names& names, std::span<const SortKey> keys, const Subject& subject,
                     const Likeness& likeness) {
  return RowIdOf(SamplePart(names, keys, subject, likeness), FramePart(names, keys, subject, likeness));
}

}  // namespace ptop
