#include "collector/plan/event_listing.h"

#include <fnmatch.h>

#include "base/text.h"
#include "collector/events/event_catalog.h"
#include "collector/events/generic_events.h"
#include "collector/events/model_events.h"
#include "collector/events/tracepoints.h"
#include "collector/plan/counter_probe.h"
#include "collector/plan/planner.h"
#include "collector/proc/online_cpus.h"

namespace ptop {
namespace {

std::string KindOfGenericEvent(uint32_t type) {
  if (type == PERF_TYPE_HARDWARE) return "hardware";
  return type == PERF_TYPE_SOFTWARE ? "software" : "cache";
}

class EventLister {
 public:
  EventLister(std::string_view pattern, const EventOpener& open_event, const EventDirectories& directories)
      : pattern_(Lowercase(pattern)),
        open_event_(open_event),
        directories_(directories),
        catalog_(directories),
        cpus_(OnlineCpus().Read()),
        access_(
            ProbeKernelAccess(open_event_, cpus_.front(), PerfPolicy::OfThisProcess(directories.sysctls))) {
    if (pattern_ == "hw") pattern_ = "hardware";
    if (pattern_ == "sw") pattern_ = "software";
  }

  EventListing List() && {
    const bool has_counters = CanSample("cycles");
    if (!access_.ok()) {
      listing_.notes.push_back("these events are not tried out: " + MessageOf(access_.status()));
    } else if (!has_counters) {
      listing_.notes.emplace_back(
          "this machine has no hardware counters that can sample, as in most virtual machines");
    } else if (CountersAreSilent(Context())) {
      listing_.notes.emplace_back(
          "this machine's hardware counters open but never fire, so only software events and tracepoints "
          "give samples");
    }
    for (const GenericEvent& event : GenericEvents()) {
      AddIfUsable({event.name, KindOfGenericEvent(event.type), std::string(event.description)});
    }
    for (const Pmu& pmu : catalog_.pmus()) {
      for (const std::string& alias : pmu.Aliases()) {
        AddIfUsable({fmt::format("{}/{}/", pmu.name, alias), "pmu", pmu.AliasTerms(alias).value_or("")});
      }
    }
    if (has_counters) {
      for (const ModelEvent& event : ModelEvents()) Add({event.name, "model", event.description});
    }
    AddTracepoints();
    return std::move(listing_);
  }

 private:
  bool Matches(const ListedEvent& event) const {
    const std::string name = Lowercase(event.name);
    return event.kind == pattern_ || name.find(pattern_) != name.npos ||
           fnmatch(pattern_.c_str(), name.c_str(), 0) == 0;
  }

  PlanningContext Context() {
    return {.access = *access_,
            .open_event = open_event_,
            .catalog = catalog_,
            .cpus = cpus_,
            .follows_tasks = false};
  }

  bool CanSample(const std::string& name) {
    return !access_.ok() || ChooseEvents({.events = {name}}, {}, Context()).ok();
  }

  void Add(ListedEvent event) {
    if (Matches(event)) listing_.events.push_back(std::move(event));
  }

  void AddIfUsable(ListedEvent event) {
    if (Matches(event) && CanSample(event.name)) listing_.events.push_back(std::move(event));
  }

  void AddTracepoints() {
    const StatusOr<std::vector<std::string>> tracepoints = TracepointNames(directories_);
    if (!tracepoints.ok()) return listing_.notes.push_back(MessageOf(tracepoints.status()));
    for (const std::string& name : *tracepoints) Add({name, "tracepoint"});
  }

  std::string pattern_;
  const EventOpener& open_event_;
  const EventDirectories& directories_;
  EventCatalog catalog_;
  const std::vector<int> cpus_;
  const StatusOr<KernelAccess> access_;
  EventListing listing_;
};

}  // namespace

EventListing ListEvents(std::string_view pattern, const EventOpener& open_event,
                        const EventDirectories& directories) {
  return EventLister(pattern, open_event, directories).List();
}

}  // namespace ptop
