#include "hists/query/query.h"

#include <algorithm>

#include "base/pattern.h"
#include "base/text.h"
#include "hists/query/sort_keys.h"

namespace ptop {
namespace {

using enum SortKey::Kind;

std::string_view DefaultKeys(const ColumnChoices& choices) {
  if (choices.mode == Mode::kBranch) return "comm,dso_from,symbol_from,symbol_to,cycles";
  if (choices.mode == Mode::kMemory)
    return "local_weight,mem,symbol,dso,symbol_daddr,dso_daddr,snoop,tlb,locked";
  return choices.live ? "dso,symbol" : "comm,dso,symbol";
}

// The place of `item`, which is appended if it is new.
template <typename Item>
size_t PlaceAmong(std::vector<Item>& items, const Item& item) {
  const size_t place = std::find(items.begin(), items.end(), item) - items.begin();
  if (place == items.size()) items.push_back(item);
  return place;
}

void AppendNewFields(std::vector<Field>& fields, const std::vector<Field>& more) {
  for (const Field& field : more) PlaceAmong(fields, field);
}

// Keys that are new are appended to `keys`.
StatusOr<std::vector<Field>> ParseColumns(std::string_view list, Mode mode, std::vector<SortKey>& keys) {
  std::string words(list);
  std::replace_if(
      words.begin(), words.end(), [](char c) { return c == ' ' || c == '\t' || c == '+'; }, ',');
  std::vector<Field> fields;
  for (const std::string_view word : Split(words, ',')) {
    ASSIGN_OR_RETURN(const auto column, ParseColumnName(word, mode));
    const SortKey* const key = std::get_if<SortKey>(&column);
    PlaceAmong(fields, key != nullptr ? Field{.is_key = true, .key = PlaceAmong(keys, *key)}
                                      : Field{.measure = std::get<Measure>(column)});
  }
  return fields;
}

Status NumberRegisters(std::vector<SortKey>& keys) {
  uint8_t count = 0;
  for (SortKey& key : keys) {
    if (key.kind != kRegister) continue;
    if (count == kMaxRegisterKeys)
      return UsageError("at most {} registers can be sort keys", kMaxRegisterKeys);
    key.register_index = count++;
  }
  return OkStatus();
}

std::vector<Field> AutomaticMeasures(const ColumnChoices& choices) {
  std::vector<Field> fields;
  const auto add = [&fields](bool wanted, Measure measure) {
    if (wanted) fields.push_back({.measure = measure});
  };
  add(choices.children && choices.mode == Mode::kNormal, Measure::kChildren);
  add(true, Measure::kOverhead);
  add(choices.show_cpu_utilization, Measure::kSystem);
  add(choices.show_cpu_utilization, Measure::kUser);
  add(choices.show_samples, Measure::kSamples);
  add(choices.show_period, Measure::kPeriod);
  return fields;
}

// Overhead ranks the rows, unless --sort starts with a measure or gives a share a place of its own.
std::vector<Field> AutomaticOrder(const std::vector<Field>& sort, Field overhead) {
  const bool has_share = std::any_of(
      sort.begin(), sort.end(), [](const Field& field) { return !field.is_key && IsShare(field.measure); });
  if (has_share || (!sort.empty() && !sort.front().is_key)) return sort;
  return {overhead};
}

// A column that a filter holds to one value says nothing.
void DropConstantColumns(Query& query) {
  const Filter& filter = query.filter;
  const auto is_constant = [&](const Field& field) {
    if (!field.is_key) return false;
    const SortKey::Kind kind = query.keys[field.key].kind;
    return (kind == kComm && filter.comms.size() == 1) || (kind == kDso && filter.dsos.size() == 1) ||
           (kind == kSymbol && filter.symbols.size() == 1);
  };
  const size_t constant = std::count_if(query.fields.begin(), query.fields.end(), is_constant);
  if (constant < query.keys.size()) std::erase_if(query.fields, is_constant);
}

}  // namespace

Status ChooseColumns(const ColumnChoices& choices, Query& query) {
  RETURN_IF_ERROR(Pattern(query.parent_pattern).Check("--parent"));
  RETURN_IF_ERROR(Pattern(query.ignore_callees_pattern).Check("--ignore-callees"));
  const std::string_view sort_words = Trim(choices.sort);
  const std::string_view field_words = Trim(choices.fields);
  const bool fields_are_all = !field_words.empty() && !field_words.starts_with('+');

  std::string all_sort_words(sort_words);
  if (sort_words.starts_with('+') || (sort_words.empty() && !fields_are_all))
    all_sort_words.insert(0, DefaultKeys(choices));
  if (query.parent_pattern != Query().parent_pattern && !fields_are_all) all_sort_words += ",parent";

  std::vector<SortKey> keys;
  ASSIGN_OR_RETURN(const std::vector<Field> sort, ParseColumns(all_sort_words, choices.mode, keys));
  ASSIGN_OR_RETURN(const std::vector<Field> fields, ParseColumns(field_words, choices.mode, keys));
  RETURN_IF_ERROR(NumberRegisters(keys));
  if (sort.empty() && fields.empty()) return UsageError("name at least one sort key, as in --sort symbol");

  query.keys = std::move(keys);
  query.fields = fields_are_all ? std::vector<Field>() : AutomaticMeasures(choices);
  query.order = fields_are_all ? sort : AutomaticOrder(sort, query.fields.front());
  if (fields_are_all) AppendNewFields(query.order, fields);
  AppendNewFields(query.fields, fields);
  AppendNewFields(query.fields, sort);
  query.children = (choices.children && choices.mode == Mode::kNormal) || query.Shows(Measure::kChildren);
  if (!fields_are_all && !query.hierarchy) DropConstantColumns(query);
  return OkStatus();
}

bool Query::Shows(Measure measure) const {
  return std::find(fields.begin(), fields.end(), Field{.measure = measure}) != fields.end();
}

std::vector<SortKey> KeysAskedBy(const Query& query) {
  std::vector<SortKey> keys = query.keys;
  for (const Zoom& zoom : query.filter.zooms) keys.push_back(zoom.key);
  if (!query.filter.tids.empty()) keys.push_back({.kind = kTid});
  if (!query.filter.cpus.empty()) keys.push_back({.kind = kCpu});
  return keys;
}

void AddNeeds(const SortKey& key, Needs& needs) {
  if (bool Needs::*const need = NeedOf(key.kind)) needs.*need = true;
  if (key.kind == kRegister) PlaceAmong(needs.registers, key.register_name);
}

void AddNeeds(const Query& query, Needs& needs) {
  for (const SortKey& key : KeysAskedBy(query)) AddNeeds(key, needs);
  needs.stacks |= query.children || query.filter.exclude_other || !query.ignore_callees_pattern.empty();
  needs.call_sites |= query.inline_frames && (query.children || !query.ignore_callees_pattern.empty());
  needs.functions |= needs.stacks || needs.call_sites || needs.addresses || needs.mode != Mode::kNormal ||
                     query.filter.hide_unresolved || !query.filter.symbols.empty() ||
                     !query.filter.symbol_substring.empty();
}

}  // namespace ptop
