// Usage: ring_replay CPUS SAMPLES_PER_SECOND SECONDS RESOLVER_NICENESS
// Plays the kernel for that many CPUs, with samples of this program's own stacks, and prints what the reader
// and the resolver made of them.
#include <dlfcn.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <deque>
#include <random>
#include <thread>
#include <utility>

#include "arch/registers.h"
#include "base/clock.h"
#include "base/text.h"
#include "collector/live/live_source.h"
#include "collector/live/resolver_thread.h"
#include "collector/rings/buffer_sizes.h"
#include "collector/rings/record_reader.h"
#include "tests/support/fake_ring.h"
#include "tests/support/record_builder.h"

extern "C" void* __libc_stack_end;

namespace ptop {
namespace {

constexpr size_t kFunctions = 200;
constexpr size_t kStacks = 4096;
constexpr int kRandomFrames = 22;  // The frames above and below them make it thirty.
constexpr size_t kTimeOffset = 32;
constexpr size_t kCpuOffset = 40;

struct Capture {
  void (*chain_top)(void (*)(uint64_t, const uintptr_t*, void*), void*);
  std::mt19937 random;
  perf_event_attr attr = FakeAttr(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
  std::vector<std::string> records;
};

void Descend(Capture& capture, int depth);

// Every fourth sample has another leaf.
void SaveSample(uint64_t mask, const uintptr_t* values, void* argument) {
  Capture& capture = *static_cast<Capture*>(argument);
  const Architecture& host = ArchitectureOf(HostArch());
  FakeSample sample{.pid = getpid(), .user_registers = {values, values + std::popcount(mask)}};
  const Registers registers = Registers::FromPerf(host, mask, sample.user_registers);
  const bool rare = capture.records.size() % 4 == 0;
  sample.ip = rare ? reinterpret_cast<uintptr_t>(&Descend) : registers.Get(host.program_counter).value_or(0);
  sample.stack.assign(reinterpret_cast<const char*>(registers.Get(host.stack_pointer).value_or(0)),
                      static_cast<const char*>(__libc_stack_end));
  capture.attr.sample_regs_user = mask;
  capture.attr.sample_stack_user = 8192;
  capture.records.push_back(RecordBuilder(capture.attr).Sample(sample));
}

template <size_t kNumber>
__attribute__((noinline)) void Step(Capture& capture, int depth) {
  volatile size_t locals[8 + kNumber % 16];
  locals[0] = kNumber;
  Descend(capture, depth - 1);
  locals[1] = locals[0];
}

template <size_t... kNumbers>
constexpr auto Steps(std::index_sequence<kNumbers...>) {
  return std::array{&Step<kNumbers>...};
}

// Its calls are jumps, so it adds no frames.
void Descend(Capture& capture, int depth) {
  static constexpr auto kSteps = Steps(std::make_index_sequence<kFunctions>());
  if (depth == 0) return capture.chain_top(SaveSample, &capture);
  kSteps[capture.random() % kFunctions](capture, depth);
}

double ThreadSeconds() { return static_cast<double>(NowNanos(CLOCK_THREAD_CPUTIME_ID)) / kNanosPerSecond; }

struct Replayed {
  uint64_t written = 0;
  double seconds = 0;
  double reader_seconds = 0;
};

Replayed Play(Capture& capture, size_t cpus, uint64_t rate, uint64_t seconds, RecordReader& reader,
              RecordQueue& queue) {
  std::deque<FakeRing> rings;
  for (size_t cpu = 0; cpu < cpus; ++cpu) {
    FakeRing& ring = rings.emplace_back(256 << 10);
    reader.AddRing(Ring(&ring.control, ring.data, RingKind::kSamples));
  }
  Replayed replayed;
  const uint64_t start = NowNanos();
  for (uint64_t elapsed = 0; elapsed < seconds * kNanosPerSecond; usleep(1000)) {
    elapsed = NowNanos() - start;
    for (; replayed.written < rate * elapsed / kNanosPerSecond; ++replayed.written) {
      std::string& record = capture.records[capture.random() % kStacks];
      const uint64_t time = NowNanos();
      std::memcpy(&record[kTimeOffset], &time, sizeof time);
      // Stacks are stored by CPU, so most samples are new to the store, and it is pruned again and again.
      const uint32_t cpu = replayed.written % cpus;
      std::memcpy(&record[kCpuOffset], &cpu, sizeof cpu);
      if (!rings[cpu].Write(record)) break;
    }
    const double before = ThreadSeconds();
    reader.Read();
    queue.Publish();
    replayed.reader_seconds += ThreadSeconds() - before;
  }
  replayed.seconds = static_cast<double>(NowNanos() - start) / kNanosPerSecond;
  return replayed;
}

void Replay(Capture& capture, size_t cpus, uint64_t rate, uint64_t seconds, int niceness) {
  StoreOptions options;
  ChooseColumns({}, options.query).IgnoreError();
  options.query.children = true;
  const EventDescription event{.name = "replay", .has_stacks = true};
  ProfileStore store({event}, options);
  const LiveOptions defaults{.sampling = {.stacks = StackCollection::kUnwind}};
  const BufferSizer sizer(defaults.sampling, rate / cpus, cpus, defaults.buffer_bytes);
  ResolverThread stage({{event, capture.attr, {1}}}, Measurement::Of(Measured::kEvents),
                       {.needs = {.stacks = true}}, store, sizer.QueueCapacity());
  RecordReader reader({capture.attr}, stage.queue());
  reader.AddId(1, 0);
  double resolver_seconds = 0;
  std::thread resolver([&] {
    setpriority(PRIO_PROCESS, gettid(), niceness);
    stage.Run();
    resolver_seconds = ThreadSeconds();
  });
  const Replayed replayed = Play(capture, cpus, rate, seconds, reader, stage.queue());
  stage.Report({.lost = {0}, .dropped = {reader.tallies()[0].dropped}, .ending = "done"});
  stage.queue().Close();
  resolver.join();

  store.EndInterval(replayed.seconds);
  const Table table = store.Snapshot(0, options.query);
  const EventCounts& counts = table.events[0].counts;
  fmt::print(
      R"({{"written": {}, "counted": {}, "dropped": {}, "trimmed": {}, "truncated": {}, "rare_percent": {}, )"
      R"("seconds": {}, "reader_seconds": {}, "resolver_seconds": {}}})"
      "\n",
      replayed.written, counts.samples, counts.dropped, counts.trimmed, counts.truncated,
      100 * table.FiguresOf(table.rows.at(1)).samples / table.events[0].samples, replayed.seconds,
      replayed.reader_seconds, resolver_seconds);
}

}  // namespace
}  // namespace ptop

int main(int count, char** words) {
  void* const library = dlopen(OWN_STACK_LIBRARY, RTLD_NOW);
  if (count != 5 || !library) return 2;
  static ptop::Capture capture{reinterpret_cast<decltype(capture.chain_top)>(dlsym(library, "chain_top"))};
  while (capture.records.size() < ptop::kStacks) ptop::Descend(capture, ptop::kRandomFrames);
  const auto number = [&](int word) { return ptop::ParseInteger<uint64_t>(words[word]).value_or(1); };
  ptop::Replay(capture, number(1), number(2), number(3), static_cast<int>(number(4)));
}
