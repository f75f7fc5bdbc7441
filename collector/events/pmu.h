#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace ptop {

// A source of events, as sysfs describes it.
struct Pmu {
  std::string name;
  std::string directory;
  uint32_t type = 0;
  std::vector<int> cpus;  // Empty for all.
  bool of_cores = false;  // It is the PMU of one kind of core.

  // For such a PMU, the CPUs of all kinds.
  std::vector<int> listed_cores;

  // The events that it has names for.
  std::vector<std::string> Aliases() const;
  // The terms that such a name stands for.
  std::optional<std::string> AliasTerms(std::string_view alias) const;
  // Sets the bits that the PMU's format gives the field.
  Status SetField(std::string_view field, uint64_t value, perf_event_attr& attr) const;
};

std::vector<Pmu> ReadPmus(const std::string& directory);

}  // namespace ptop
