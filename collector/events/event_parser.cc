#include "collector/events/event_parser.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"

namespace ptop {
namespace {

constexpr std::string_view kEventModifiers = "ukhIGHpPSDWe";

bool AreEventModifiers(std::string_view text) { return text.find_first_not_of(kEventModifiers) == text.npos; }

// At the commas that are outside braces and slashes.
StatusOr<std::vector<std::string_view>> SplitEventList(std::string_view list) {
  std::vector<std::string_view> items;
  bool in_terms = false;
  int depth = 0;
  size_t start = 0;
  for (size_t at = 0; at <= list.size() && depth >= 0 && depth <= 1; ++at) {
    const char letter = at < list.size() ? list[at] : ',';
    in_terms ^= letter == '/';
    depth += (letter == '{') - (letter == '}');
    if (letter != ',' || in_terms || depth != 0) continue;
    items.push_back(Trim(list.substr(start, at - start)));
    if (items.back().empty()) return UsageError("an event's name is missing in '{}'", list);
    start = at + 1;
  }
  if (in_terms) return UsageError("'{}' lacks a closing slash, as in cpu/event=0x3c/", list);
  if (depth != 0) return UsageError("the braces in '{}' must come in pairs, and groups do not nest", list);
  return items;
}

Status ApplyEventModifiers(std::string_view modifiers, EventSpec& event) {
  const auto has = [&](char letter) { return modifiers.find(letter) != modifiers.npos; };
  const auto precision = std::count(modifiers.begin(), modifiers.end(), 'p');
  if (!AreEventModifiers(modifiers) || precision > 3) {
    return UsageError("'{}' are no modifiers: use the letters {}, with p up to three times", modifiers,
                      kEventModifiers);
  }
  event.leader_sampling |= has('S');
  event.most_precise |= has('P');
  event.asks_for_kernel |= has('k');
  for (EventEncoding& encoding : event.encodings) {
    perf_event_attr& attr = encoding.attr;
    if (has('u') || has('k') || has('h')) {
      attr.exclude_user = !has('u');
      attr.exclude_kernel = !has('k');
      attr.exclude_hv = !has('h');
    }
    if (has('G') || has('H')) {
      event.names_guests = true;
      attr.exclude_guest = !has('G');
      attr.exclude_host = !has('H');
    }
    if (precision > 0) attr.precise_ip = precision;
    attr.exclude_idle |= has('I');
    attr.pinned |= has('D');
    attr.exclusive |= has('e');
  }
  return OkStatus();
}

struct EventText {
  std::string_view name;
  std::optional<std::string_view> terms;
  std::string_view modifiers;
};

EventText CutEventText(std::string_view text) {
  if (const size_t open = text.find('/'); open != text.npos) {
    const size_t close = text.rfind('/');
    std::string_view modifiers = text.substr(close + 1);
    if (modifiers.starts_with(':')) modifiers.remove_prefix(1);
    return {text.substr(0, open), text.substr(open + 1, close - open - 1), modifiers};
  }
  const size_t colon = text.rfind(':');
  if (colon == text.npos || !AreEventModifiers(text.substr(colon + 1))) return {text};
  return {text.substr(0, colon), std::nullopt, text.substr(colon + 1)};
}

Status ExplainEventText(std::string_view text, const Status& status) {
  if (absl::IsNotFound(status)) {
    return UsageError("unknown event '{}'; `ptop list` shows the events of this machine", text);
  }
  return {status.code(), fmt::format("event '{}': {}", text, MessageOf(status))};
}

StatusOr<std::vector<EventSpec>> ParseOneEvent(std::string_view text, std::string_view group_modifiers,
                                               EventCatalog& catalog) {
  const EventText parts = CutEventText(text);
  StatusOr<std::vector<EventSpec>> events = catalog.Find(parts.name, parts.terms);
  if (!events.ok()) {
    // A known event with a mistyped modifier looks like a tracepoint.
    const size_t colon = text.find(':');
    StatusOr<std::vector<EventSpec>> stem = catalog.Find(text.substr(0, colon), std::nullopt);
    const bool mistyped =
        colon != text.npos && stem.ok() && stem->front().encodings[0].attr.type < PERF_TYPE_RAW;
    const Status fault = mistyped ? ApplyEventModifiers(text.substr(colon + 1), stem->front()) : OkStatus();
    return ExplainEventText(text, fault.ok() ? events.status() : fault);
  }
  for (EventSpec& event : *events) {
    if (event.name.empty()) event.name = text;
    const Status status = ApplyEventModifiers(fmt::format("{}{}", parts.modifiers, group_modifiers), event);
    if (!status.ok()) return ExplainEventText(text, status);
  }
  return events;
}

// From `leader` to the end.
void FormEventGroup(std::vector<EventSpec>& events, size_t leader, std::string_view name) {
  if (events.size() - leader < 2) return;
  for (size_t member = leader; member < events.size(); ++member) {
    events[member].group = static_cast<int>(leader);
    events[member].group_name = name.empty() ? "anon group" : name;
    events[member].leader_sampling = events[leader].leader_sampling;
  }
}

// `EVENT` or `NAME{EVENT,...}:MODIFIERS`.
Status AppendEventItem(std::string_view item, EventCatalog& catalog, std::vector<EventSpec>& events) {
  const size_t open = item.find('{');
  std::vector<std::string_view> members = {item};
  std::string_view modifiers;
  if (open != item.npos) {
    const size_t close = item.find('}');
    ASSIGN_OR_RETURN(members, SplitEventList(item.substr(open + 1, close - open - 1)));
    modifiers = item.substr(close + 1);
    if (modifiers.starts_with(':')) modifiers.remove_prefix(1);
  }
  const size_t leader = events.size();
  for (const std::string_view member : members) {
    ASSIGN_OR_RETURN(const std::vector<EventSpec> parsed, ParseOneEvent(member, modifiers, catalog));
    events.insert(events.end(), parsed.begin(), parsed.end());
    if (events.size() > kMaxEvents)
      return UsageError("'{}' makes more than {} events; choose fewer from `ptop list`", member, kMaxEvents);
  }
  if (open != item.npos) FormEventGroup(events, leader, item.substr(0, open));
  return OkStatus();
}

}  // namespace

StatusOr<std::vector<EventSpec>> ParseEvents(const std::vector<std::string>& lists, bool one_group,
                                             EventCatalog& catalog) {
  std::vector<EventSpec> events;
  for (const std::string& list : lists) {
    ASSIGN_OR_RETURN(const std::vector<std::string_view> items, SplitEventList(list));
    for (const std::string_view item : items) RETURN_IF_ERROR(AppendEventItem(item, catalog, events));
  }
  if (one_group) FormEventGroup(events, 0, "");
  return events;
}

StatusOr<uint64_t> ParseBranchFilter(std::string_view filter) {
  // By bit number.
  static constexpr std::string_view kWords[] = {
      "u",    "k",     "hv",      "any",  "any_call", "any_ret",   "ind_call",  "abort_tx", "in_tx", "no_tx",
      "cond", "stack", "ind_jmp", "call", "no_flags", "no_cycles", "save_type", "hw_index", "priv"};
  uint64_t mask = 0;
  for (const std::string_view word : Split(filter, ',')) {
    const auto* found = std::find(std::begin(kWords), std::end(kWords), Lowercase(Trim(word)));
    if (found == std::end(kWords)) {
      return UsageError("unknown branch filter '{}'; choose from {}", word, fmt::join(kWords, ", "));
    }
    mask |= uint64_t{1} << (found - kWords);
  }
  if ((mask & ~uint64_t{PERF_SAMPLE_BRANCH_PLM_ALL}) == 0) mask |= PERF_SAMPLE_BRANCH_ANY;
  return mask;
}

}  // namespace ptop
