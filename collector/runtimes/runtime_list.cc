#include "collector/runtimes/runtime.h"

// One line for each runtime. Its folder defines `const RuntimeKind NAME`.
#define PTOP_RUNTIMES(ENTRY) \
  ENTRY(kCPython)            \
  ENTRY(kHotSpot)            \
  ENTRY(kPerl)               \
  ENTRY(kPhp)                \
  ENTRY(kRuby)               \
  ENTRY(kV8)                 \
  /* The end. */

namespace ptop {

#define PTOP_DECLARE_RUNTIME(name) extern const RuntimeKind name;
PTOP_RUNTIMES(PTOP_DECLARE_RUNTIME)

std::span<const RuntimeKind* const> RuntimeKinds() {
#define PTOP_POINT_AT_RUNTIME(name) &(name),
  static constexpr const RuntimeKind* kKinds[] = {PTOP_RUNTIMES(PTOP_POINT_AT_RUNTIME)};
  return kKinds;
}

}  // namespace ptop
