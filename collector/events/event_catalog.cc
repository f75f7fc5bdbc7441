#include "collector/events/event_catalog.h"

#include "base/privilege_advice.h"
#include "base/text.h"
#include "collector/events/generic_events.h"
#include "collector/events/model_events.h"
#include "collector/events/tracepoints.h"
#include "collector/proc/kernel_files.h"

namespace ptop {
namespace {

std::optional<uint64_t> RawEventCode(std::string_view name) {
  if (!name.starts_with('r')) return std::nullopt;
  return ParseInteger<uint64_t>(name.substr(name.starts_with("r0x") ? 3 : 1), 16);
}

EventEncoding EncodingOf(uint32_t type, uint64_t config, const Pmu& pmu = {}) {
  EventEncoding encoding{.cpus = pmu.cpus, .listed_cores = pmu.listed_cores};
  encoding.attr.type = type;
  encoding.attr.config = config;
  return encoding;
}

// Generic events name their PMU in the upper half of config.
EventEncoding EncodingOnCore(const Pmu& core, uint32_t type, uint64_t config) {
  if (type == PERF_TYPE_RAW) return EncodingOf(core.type, config, core);
  return EncodingOf(type, config | uint64_t{core.type} << PERF_PMU_TYPE_SHIFT, core);
}

Status ApplyEventTerms(std::string_view terms, const Pmu& pmu, perf_event_attr& attr, std::string& name,
                       bool expand_aliases = true);

// A term with no value: an event's name, a raw code, or a flag.
Status ApplyBareTerm(std::string_view term, const Pmu& pmu, perf_event_attr& attr, std::string& name) {
  if (const std::optional<std::string> terms = pmu.AliasTerms(term)) {
    return ApplyEventTerms(*terms, pmu, attr, name, false);
  }
  if (const std::optional<uint64_t> code = RawEventCode(term)) return pmu.SetField("config", *code, attr);
  const std::optional<GenericEvent> generic = FindGenericEvent(term);
  if (!generic || generic->type == PERF_TYPE_SOFTWARE || (!pmu.of_cores && pmu.type != PERF_TYPE_RAW)) {
    return pmu.SetField(term, 1, attr);
  }
  attr.type = generic->type;
  attr.config =
      pmu.of_cores ? EncodingOnCore(pmu, generic->type, generic->config).attr.config : generic->config;
  return OkStatus();
}

Status ApplyValuedTerm(std::string_view key, std::string_view text, const Pmu& pmu, perf_event_attr& attr) {
  if (text == "?") return OkStatus();  // An alias leaves this one to the user.
  const std::optional<uint64_t> value = Lowercase(text).starts_with("0x")
                                            ? ParseInteger<uint64_t>(text.substr(2), 16)
                                            : ParseInteger<uint64_t>(text);
  if (!value) return UsageError("'{}' needs a number, not '{}'", key, text);
  if (key != "period" && key != "freq") return pmu.SetField(key, *value, attr);
  if (*value == 0) return UsageError("'{}' must be above zero", key);
  attr.freq = key == "freq";
  attr.sample_period = *value;
  return OkStatus();
}

Status ApplyEventTerms(std::string_view terms, const Pmu& pmu, perf_event_attr& attr, std::string& name,
                       bool expand_aliases) {
  for (const std::string_view term : Split(terms, ',')) {
    const size_t equals = term.find('=');
    const std::string_view key = Trim(term.substr(0, equals));
    const std::string_view value = Trim(term.substr(equals + 1));
    if (equals == term.npos) {
      RETURN_IF_ERROR(expand_aliases ? ApplyBareTerm(key, pmu, attr, name) : pmu.SetField(key, 1, attr));
    } else if (key == "name") {
      name = value;
    } else {
      RETURN_IF_ERROR(ApplyValuedTerm(key, value, pmu, attr));
    }
  }
  return OkStatus();
}

StatusOr<EventSpec> EventOfPmu(const Pmu& pmu, std::string_view terms) {
  EventSpec event{.encodings = {EncodingOf(pmu.type, 0, pmu)}};
  RETURN_IF_ERROR(ApplyEventTerms(terms, pmu, event.encodings[0].attr, event.name));
  return event;
}

}  // namespace

const std::vector<Pmu>& EventCatalog::pmus() {
  if (!pmus_) pmus_ = ReadPmus(directories_.pmus);
  return *pmus_;
}

StatusOr<std::vector<EventSpec>> EventCatalog::Find(std::string_view name,
                                                    std::optional<std::string_view> terms) {
  if (!terms) return FindNamed(name);
  for (const Pmu& pmu : pmus()) {
    if (pmu.name != name) continue;
    ASSIGN_OR_RETURN(EventSpec event, EventOfPmu(pmu, *terms));
    return std::vector{std::move(event)};
  }
  ASSIGN_OR_RETURN(std::vector<EventSpec> events, FindNamed(name));
  const Pmu formatless{.name = std::string(name)};
  for (EventSpec& event : events) {
    for (EventEncoding& encoding : event.encodings) {
      const Pmu* pmu = PmuOf(encoding.attr);
      RETURN_IF_ERROR(ApplyEventTerms(*terms, pmu ? *pmu : formatless, encoding.attr, event.name));
    }
  }
  return events;
}

StatusOr<std::vector<EventSpec>> EventCatalog::FindNamed(std::string_view name) {
  const auto only = [](std::vector<EventEncoding> encodings) {
    return std::vector{EventSpec{.encodings = std::move(encodings)}};
  };
  if (const std::optional<GenericEvent> generic = FindGenericEvent(name)) {
    if (generic->type == PERF_TYPE_SOFTWARE) return only({EncodingOf(generic->type, generic->config)});
    return only(OnEveryCore(generic->type, generic->config));
  }
  if (const std::optional<uint64_t> code = RawEventCode(name)) return only(OnEveryCore(PERF_TYPE_RAW, *code));
  ASSIGN_OR_RETURN(const EventSpec alias, FindAlias(name));
  if (!alias.encodings.empty()) return only(alias.encodings);

  StatusOr<std::vector<EventSpec>> tracepoints = absl::NotFoundError("");
  if (std::count(name.begin(), name.end(), ':') == 1) tracepoints = FindInTracefs(name);
  if (tracepoints.ok()) return tracepoints;
  const StatusOr<perf_event_attr> attr = EncodeModelEvent(std::string(name));
  if (!attr.ok()) return absl::IsNotFound(attr.status()) ? tracepoints.status() : attr.status();
  const Pmu* pmu = PmuOf(*attr);
  return only({pmu ? EventEncoding{*attr, pmu->cpus, pmu->listed_cores} : EventEncoding{*attr}});
}

StatusOr<std::vector<EventSpec>> EventCatalog::FindInTracefs(std::string_view pattern) const {
  ASSIGN_OR_RETURN(const std::vector<Tracepoint> tracepoints, FindTracepoints(directories_, pattern));
  if (tracepoints.empty()) return absl::NotFoundError("");
  std::vector<EventSpec> events;
  for (const Tracepoint& tracepoint : tracepoints) {
    const std::optional<int64_t> id = ReadKernelNumber(tracepoint.id_path);
    if (!id)
      return Failure("cannot read {}; {}", tracepoint.id_path, HowToGetPrivilege("CAP_DAC_READ_SEARCH"));
    events.push_back({.name = tracepoint.name == pattern ? "" : tracepoint.name,
                      .encodings = {EncodingOf(PERF_TYPE_TRACEPOINT, *id)}});
  }
  return events;
}

StatusOr<EventSpec> EventCatalog::FindAlias(std::string_view name) {
  EventSpec all;
  for (const Pmu& pmu : pmus()) {
    if (!pmu.AliasTerms(name) || (pmu.of_cores && pmu.cpus.empty())) continue;
    ASSIGN_OR_RETURN(const EventSpec event, EventOfPmu(pmu, name));
    all.encodings.push_back(event.encodings[0]);
  }
  return all;
}

std::vector<EventEncoding> EventCatalog::OnEveryCore(uint32_t type, uint64_t config) {
  std::vector<EventEncoding> encodings;
  for (const Pmu& pmu : pmus()) {
    if (pmu.of_cores && !pmu.cpus.empty()) encodings.push_back(EncodingOnCore(pmu, type, config));
  }
  if (encodings.size() < 2) return {EncodingOf(type, config)};
  return encodings;
}

const Pmu* EventCatalog::PmuOf(const perf_event_attr& attr) {
  for (const Pmu& pmu : pmus()) {
    if (pmu.type == attr.type) return &pmu;
  }
  return nullptr;
}

}  // namespace ptop
