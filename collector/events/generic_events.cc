#include "collector/events/generic_events.h"

#include <linux/perf_event.h>

#include <array>
#include <span>

#include "base/text.h"

namespace ptop {
namespace {

// Spellings are separated by spaces, the usual one first.
struct NamedCounter {
  std::string_view spellings;
  uint32_t type;
  uint64_t config;
  std::string_view description;
};

constexpr NamedCounter kNamedCounters[] = {
    {"cycles cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, "CPU cycles"},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, "Retired instructions"},
    {"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES, "Last-level cache accesses"},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, "Last-level cache misses"},
    {"branches branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
     "Retired branches"},
    {"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, "Mispredicted branches"},
    {"bus-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES, "Bus cycles"},
    {"stalled-cycles-frontend idle-cycles-frontend", PERF_TYPE_HARDWARE,
     PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, "Cycles spent waiting for instructions"},
    {"stalled-cycles-backend idle-cycles-backend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND,
     "Cycles spent waiting for data or execution units"},
    {"ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES, "Cycles at the nominal frequency"},
    {"cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, "Time on a CPU, by timer"},
    {"task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, "A task's running time, by timer"},
    {"page-faults faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, "All page faults"},
    {"minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN, "Page faults served from memory"},
    {"major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ, "Page faults that waited for I/O"},
    {"context-switches cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, "A task left its CPU"},
    {"cpu-migrations migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS, "A task changed CPU"},
    {"alignment-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS, "Unaligned accesses fixed up"},
    {"emulation-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS, "Instructions emulated"},
    {"cgroup-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CGROUP_SWITCHES, "A CPU changed cgroup"},
};

// Each by the kernel's number.
constexpr std::array<std::string_view, 7> kCacheSpellings = {"L1-dcache l1-d l1d l1-data",
                                                             "L1-icache l1-i l1i l1-instruction",
                                                             "LLC l2",
                                                             "dTLB d-tlb data-tlb",
                                                             "iTLB i-tlb instruction-tlb",
                                                             "branch bpu btb bpc",
                                                             "node"};
constexpr std::array<std::string_view, 3> kCacheOperationSpellings = {
    "load loads read", "store stores write", "prefetch prefetches speculative-read speculative-load"};
constexpr std::array<std::string_view, 2> kCacheResultSpellings = {"refs reference ops access",
                                                                   "misses miss"};

// Takes one of the spellings, and the dash after it, off the front of `text`.
std::optional<uint64_t> TakeCacheWord(std::string_view& text, std::span<const std::string_view> choices) {
  for (size_t number = 0; number < choices.size(); ++number) {
    for (const std::string_view word : Split(choices[number], ' ')) {
      if (!text.starts_with(Lowercase(word)) || (text.size() > word.size() && text[word.size()] != '-'))
        continue;
      text.remove_prefix(std::min(text.size(), word.size() + 1));
      return number;
    }
  }
  return std::nullopt;
}

GenericEvent CacheEvent(uint64_t cache, uint64_t operation, uint64_t result) {
  const std::vector<std::string_view> verbs = Split(kCacheOperationSpellings[operation], ' ');
  std::string name = std::string(Split(kCacheSpellings[cache], ' ')[0]) + "-";
  name +=
      result == PERF_COUNT_HW_CACHE_RESULT_MISS ? std::string(verbs[0]) + "-misses" : std::string(verbs[1]);
  return {name, PERF_TYPE_HW_CACHE, cache | operation << 8 | result << 16, {}};
}

std::optional<GenericEvent> FindCacheEvent(std::string_view text) {
  const std::optional<uint64_t> cache = TakeCacheWord(text, kCacheSpellings);
  const uint64_t operation = TakeCacheWord(text, kCacheOperationSpellings).value_or(0);
  const uint64_t result = TakeCacheWord(text, kCacheResultSpellings).value_or(0);
  if (!cache || !text.empty()) return std::nullopt;
  return CacheEvent(*cache, operation, result);
}

GenericEvent EventOfCounter(const NamedCounter& counter) {
  return {std::string(Split(counter.spellings, ' ')[0]), counter.type, counter.config, counter.description};
}

}  // namespace

std::vector<GenericEvent> GenericEvents() {
  std::vector<GenericEvent> events;
  for (const NamedCounter& counter : kNamedCounters) events.push_back(EventOfCounter(counter));
  for (uint64_t cache = 0; cache < kCacheSpellings.size(); ++cache) {
    for (uint64_t operation = 0; operation < kCacheOperationSpellings.size(); ++operation) {
      events.push_back(CacheEvent(cache, operation, PERF_COUNT_HW_CACHE_RESULT_ACCESS));
      events.push_back(CacheEvent(cache, operation, PERF_COUNT_HW_CACHE_RESULT_MISS));
    }
  }
  return events;
}

std::optional<GenericEvent> FindGenericEvent(std::string_view name) {
  const std::string wanted = Lowercase(name);
  for (const NamedCounter& counter : kNamedCounters) {
    for (const std::string_view spelling : Split(counter.spellings, ' ')) {
      if (spelling == wanted) return EventOfCounter(counter);
    }
  }
  return FindCacheEvent(wanted);
}

}  // namespace ptop
