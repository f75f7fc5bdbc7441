#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ptop {

// An event that the kernel names in the same way on every machine.
struct GenericEvent {
  std::string name;
  uint32_t type = 0;
  uint64_t config = 0;
  std::string_view description;
};

// Hardware, software, then cache events, each under its usual name.
std::vector<GenericEvent> GenericEvents();
// By any of perf's spellings, in any letter case.
std::optional<GenericEvent> FindGenericEvent(std::string_view name);

}  // namespace ptop
