#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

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

// What makes two functions the same. By name, those of two builds are.
enum class Matching : uint8_t { kExact, kByName };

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
uint64_t KeyValue(const Names& names, const SortKey& key, const Subject& subject,
                  Matching matching = Matching::kExact);
// For a key that ranks by number, a number that is smaller for the rows that come first.
std::optional<uint64_t> KeyRank(const Names& names, const SortKey& key, const Subject& subject);
// Table::ValueOf for the symbol key.
inline uint64_t FunctionValue(const Names& names, FunctionId function) { return names.HashOf(function); }
// Safe text: the demangled symbol, or MODULE+0xSTART.
std::string FunctionName(const Names& names, FunctionId function, NameStyle style = NameStyle::kPlain);
// Safe text.
std::string KeyText(const Names& names, const SortKey& key, const Subject& subject, const Query& query);

// The keys that tell rows apart, in a fixed order: tables that differ only in the others have the same rows.
std::vector<SortKey> DistinguishingKeys(std::span<const SortKey> keys, Matching matching);

// A row's id has two parts, so that a sample's is worked out once for all its frames.
uint64_t SamplePart(const Names& names, std::span<const SortKey> keys, const Subject& subject,
                    Matching matching);
RowId RowIdOf(const Names& names, std::span<const SortKey> keys, const Subject& subject, Matching matching,
              uint64_t sample_part);
inline RowId RowIdOf(const Names& names, std::span<const SortKey> keys, const Subject& subject,
                     Matching matching) {
  return RowIdOf(names, keys, subject, matching, SamplePart(names, keys, subject, matching));
}

}  // namespace ptop
