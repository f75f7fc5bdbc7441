#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "collector/events/event_spec.h"
#include "collector/events/pmu.h"

namespace ptop {

// Turns an event's name and terms into its encodings. It reads sysfs, tracefs and libpfm4's tables only for
// a name that needs them.
class EventCatalog {
 public:
  explicit EventCatalog(EventDirectories directories = {}) : directories_(std::move(directories)) {}

  // `NAME`, `NAME/TERMS/` or `PMU/TERMS/`, as `name` and `terms`. A glob of tracepoints gives several.
  // NotFound if nothing has that name.
  StatusOr<std::vector<EventSpec>> Find(std::string_view name, std::optional<std::string_view> terms);

  const std::vector<Pmu>& pmus();
  // Null for a generic event.
  const Pmu* PmuOf(const perf_event_attr& attr);

 private:
  StatusOr<std::vector<EventSpec>> FindNamed(std::string_view name);
  StatusOr<std::vector<EventSpec>> FindInTracefs(std::string_view pattern) const;
  StatusOr<EventSpec> FindAlias(std::string_view name);
  std::vector<EventEncoding> OnEveryCore(uint32_t type, uint64_t config);

  EventDirectories directories_;
  std::optional<std::vector<Pmu>> pmus_;
};

}  // namespace ptop
