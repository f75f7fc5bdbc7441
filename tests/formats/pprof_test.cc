#include "formats/pprof.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <protozero/pbf_writer.hpp>
#include <random>

#include "base/files.h"
#include "formats/pprof_gzip.h"
#include "tests/support/from_pprof.h"
#include "tests/support/paths.h"
#include "tests/support/pprof_rules.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

std::string SpelledOutFrame(const Names& names, FrameId id) {
  const Frame& frame = names[id];
  const Function& function = names[frame.function];
  const Module& module = names[function.module];
  return fmt::format("<{} {} {} {} {} {}|{} {:x} {} {} {}|{:x} {} {}>", std::min(IndexOf(id), 3U),
                     module.name, module.path, module.build_id, module.content_key, module.size,
                     names[function.symbol], function.start.value, function.size,
                     static_cast<int>(function.level), function.inlined, frame.address.value,
                     names[frame.file], frame.line);
}

// All that a profile says, without its ids.
std::vector<std::string> SpelledOutProfile(const Profile& profile) {
  const Names& names = *profile.names;
  std::vector<std::string> lines = {fmt::format("{} {}", profile.start_epoch_nanos, profile.duration_nanos)};
  for (const Profile::Event& event : profile.events) {
    const EventDescription& d = event.description;
    lines.push_back(fmt::format("{} {} {} {} {} {} {}", d.name, IndexOf(d.unit), d.has_stacks, d.frequency,
                                d.fixed_period, d.group, d.group_name));
    for (const auto count : kEventCounts) lines.push_back(std::to_string(event.counts.*count));
    for (const Profile::Stack& stack : event.stacks) {
      const Context& c = names[stack.context];
      std::string line =
          fmt::format("{} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {}", stack.samples, stack.period,
                      c.pid, c.tid, c.cpu, names[c.comm], names[c.process], names[c.cgroup],
                      static_cast<int>(c.level), static_cast<int>(c.prediction), c.in_transaction, c.aborted,
                      SpelledOutFrame(names, c.branch_source), SpelledOutFrame(names, c.data), c.data_source,
                      c.weight, c.time_slice.value_or(0), fmt::join(c.registers, ","));
      line += fmt::format("{} {} {} {} {} {}", IndexOf(c.wait.state), c.wait.count, c.wait.micros,
                          names[c.wait.waker], names[c.wait.waker_stack], names[c.wait.lock]);
      line += kCutReasons[IndexOf(c.cut)].name;
      for (const FrameId frame : event.FramesOf(stack)) line += SpelledOutFrame(names, frame);
      lines.push_back(line);
    }
  }
  return lines;
}

void AddPprofStack(Profile::Event& event, ContextId context, const std::vector<FrameId>& frames,
                   uint64_t samples) {
  event.stacks.push_back({context, static_cast<uint32_t>(event.frames.size()),
                          static_cast<uint32_t>(frames.size()), samples, samples * 1'000'000});
  event.frames.insert(event.frames.end(), frames.begin(), frames.end());
  event.counts.samples += samples;
  event.counts.period += samples * 1'000'000;
}

Profile RandomPprofProfile(unsigned seed) {
  std::mt19937_64 random(seed);
  const auto names = std::make_shared<Names>();
  const auto text = [&] {
    static const std::vector<std::string> kTexts = {"",         "main",     "_ZN3foo3barEi", "bad\xff",
                                                    "bad\\xff", "\x1b[31m", "[pruned]",      "[truncated]",
                                                    "pid",      "é"};
    return kTexts[random() % kTexts.size()];
  };
  const auto number = [&] { return random() % 2 == 0 ? 0 : random(); };
  std::vector<FrameId> frames = {kUnknownFrame, kTruncatedFrame, kPrunedFrame,
                                 names->Intern(Frame{.address = {7}})};
  for (int i = 0; i < 30; ++i) {
    const ModuleId module =
        i % 7 == 0 ? ModuleId{} : names->Intern(Module{text(), text(), text(), number(), number()});
    const FunctionId function = names->Intern(Function{
        module, names->Intern(text()), {number()}, number(), static_cast<Level>(random() % 6), i % 3 == 0});
    for (int site = 0; site < 2; ++site) {
      frames.push_back(
          names->Intern(Frame{function, {number()}, names->Intern(text()), static_cast<uint32_t>(number())}));
    }
  }
  const auto frame = [&] { return frames[random() % frames.size()]; };
  Profile profile{names, {}, 1'800'000'000'000'000'000, 1 + random() % 1000};
  for (const char* name : {"cpu-clock", "cache-misses", "cache-misses", "task-clock"}) {
    Profile::Event& event = profile.events.emplace_back();
    event.description = {name,
                         static_cast<Unit>(random() % 4),
                         random() % 2 == 0,
                         random() % 2 * 49,
                         number(),
                         static_cast<int>(random() % 3) - 1,
                         text()};
    for (int i = 0; i < 20; ++i) {
      Context context{static_cast<int32_t>(random() % 3) - 1,
                      static_cast<int32_t>(random() % 3) - 1,
                      static_cast<int32_t>(random() % 3) - 1,
                      names->Intern(text()),
                      names->Intern(text()),
                      names->Intern(text()),
                      static_cast<Level>(random() % 6),
                      static_cast<CutReason>(random() % kCutReasons.size())};
      if (i % 4 == 0) {
        context = {.prediction = Prediction::kWrong,
                   .aborted = true,
                   .branch_source = frame(),
                   .data = frame(),
                   .data_source = number(),
                   .weight = number(),
                   .time_slice = number(),
                   .registers = {0, number()}};
      }
      if (i % 3 == 0) {
        context.wait = {static_cast<ThreadState>(random() % kThreadStateNames.size()),
                        static_cast<uint32_t>(number()),
                        static_cast<uint32_t>(number()),
                        names->Intern(text()),
                        names->Intern(text()),
                        names->Intern(text())};
      }
      std::vector<FrameId> stack(1 + random() % 8);
      std::generate(stack.begin(), stack.end(), frame);
      AddPprofStack(event, names->Intern(context), stack, 1 + random() % 100);
    }
    for (const auto count : kEventCounts) event.counts.*count = number();
  }
  return profile;
}

TEST(Pprof, ReadsBackExactlyWhatItWrote) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    const Profile profile = RandomPprofProfile(seed);
    for (const std::string& bytes : {ToPprof(profile), EncodePprof(profile, {.for_people = false})}) {
      const StatusOr<Profile> read = FromPprof(bytes);
      ASSERT_TRUE(read.ok()) << read.status();
      ASSERT_EQ(SpelledOutProfile(*read), SpelledOutProfile(profile)) << seed;
    }
    EXPECT_EQ(ServerObjectionTo(EncodePprof(profile)), "") << seed;
  }
}

TEST(Pprof, DamageGivesAStatus) {
  const std::string plain = EncodePprof(RandomPprofProfile(1));
  std::mt19937 random(2);
  int refused = 0;
  for (int round = 0; round < 1500; ++round) {
    std::string damaged = plain.substr(0, round % 5 == 0 ? 1 + random() % plain.size() : plain.size());
    for (int i = 0; i < 3; ++i) damaged[random() % damaged.size()] = static_cast<char>(random());
    const StatusOr<Profile> read = FromPprof(damaged);
    refused += !read.ok();
    ASSERT_TRUE(!read.ok() || FromPprof(EncodePprof(*read)).ok());
  }
  EXPECT_GT(refused, 500);
  const std::string zipped = Gzip(plain);
  EXPECT_THAT(MessageOf(FromPprof(zipped.substr(0, zipped.size() - 9)).status()), HasSubstr("cut short"));
  EXPECT_THAT(MessageOf(FromPprof(zipped + zipped).status()), HasSubstr("one profile"));
  EXPECT_FALSE(FromPprof("").ok());
  EXPECT_FALSE(FromPprof("main;work 12\n").ok());
}

TEST(Pprof, DecompressionStopsAtItsLimit) {
  const std::string zipped = Gzip(std::string(3 << 20, 'x'));
  EXPECT_TRUE(Gunzip(zipped, 3 << 20).ok());
  EXPECT_THAT(MessageOf(Gunzip(zipped, 2 << 20).status()), HasSubstr("limit of 2 MiB"));
}

// Milliseconds, numbers that are not packed, sparse ids, and a location that has no name.
std::string OtherToolsPprof(int64_t value) {
  std::string bytes;
  protozero::pbf_writer profile(bytes);
  const auto add = [&](uint32_t field, std::initializer_list<std::pair<uint32_t, int64_t>> numbers) {
    protozero::pbf_writer message(profile, field);
    for (const auto& [number, content] : numbers) message.add_int64(number, content);
  };
  add(1, {{1, 1}, {2, 2}});
  add(2, {{1, 77}, {2, value}});
  add(3, {{1, 5}, {2, 0x7000}, {4, 0x1000}, {5, 3}});
  add(4, {{1, 77}, {2, 5}, {3, 0x7040}});
  for (const char* text : {"", "wall", "milliseconds", "/bin/app"}) profile.add_string(6, text);
  return bytes;
}

TEST(Pprof, ReadsAnotherToolsHabits) {
  const Profile profile = FromPprof(OtherToolsPprof(30)).value();
  EXPECT_EQ(profile.events[0].description.unit, Unit::kElapsedNanoseconds);
  EXPECT_EQ(profile.events[0].counts.period, 30'000'000);
  EXPECT_EQ(profile.names->FunctionOf(profile.events[0].frames[0]).start.value, 0x1040);
  EXPECT_EQ((*profile.names)[(*profile.names)[profile.events[0].stacks[0].context].comm], "app");
  EXPECT_EQ(FromPprof(OtherToolsPprof(-30)).value().events.back().counts.period, 30'000'000);
}

TEST(Pprof, AnotherToolsTypesAndUnitsComeOutAsTheyWentIn) {
  SKIP_WITHOUT_TOOL("go");
  std::string bytes;
  protozero::pbf_writer profile(bytes);
  profile.add_string(6, "");
  uint64_t strings = 0;
  for (const auto& [type, unit] : {std::pair("contentions", "count"),
                                   {"delay", "nanoseconds"},
                                   {"energy", "joules"},
                                   {"inuse_objects", "count"},
                                   {"inuse_space", "bytes"}}) {
    profile.add_string(6, type);
    profile.add_string(6, unit);
    protozero::pbf_writer sample_type(profile, 1);
    sample_type.add_uint64(1, ++strings);
    sample_type.add_uint64(2, ++strings);
  }
  const TempDir directory;
  const std::string twice = ToPprof(FromPprof(ToPprof(FromPprof(bytes).value())).value());
  EXPECT_THAT(RunCommand({"go", "tool", "pprof", "-raw", directory.Write("p.pb.gz", twice)}).out,
              testing::AllOf(HasSubstr("inuse_objects/count inuse_space/bytes"),
                             HasSubstr("contentions/count delay/nanoseconds"), HasSubstr("energy/joules")));
}

TEST(Pprof, GoToolPprofAgrees) {
  const auto names = std::make_shared<Names>();
  const ModuleId library = names->Intern(Module{"libz.so.1", "/lib/libz.so.1", "beef"});
  const ModuleId program = names->Intern(Module{"app", "/bin/app", "c0ffee"});
  const auto frame = [&](ModuleId module, const char* symbol, uint64_t start, bool inlined = false) {
    return names->Intern(
        Frame{names->Intern(Function{module, names->Intern(symbol), {start}, 8, Level::kUser, inlined})});
  };
  Profile profile{names,
                  {{.description = {"cpu-clock", Unit::kCpuNanoseconds, true, 1000}}},
                  1'800'000'000'000'000'000,
                  1'000'000'000};
  const ContextId context =
      names->Intern(Context{.pid = 42, .process = names->Intern("app"), .cgroup = names->Intern("/web")});
  const FrameId root = frame(program, "main", 0x10);
  AddPprofStack(profile.events[0], context, {frame(library, "", 0x1a0), root}, 70);
  AddPprofStack(profile.events[0], context, {frame(program, "_ZN3foo3barEi", 0, true), root}, 25);
  AddPprofStack(profile.events[0], context, {root, kPrunedFrame, kTruncatedFrame}, 5);
  const TempDir directory;
  const std::string path = directory.Write("p.pb.gz", ToPprof(profile));

  const std::string top = RunCommand({"go", "tool", "pprof", "-top", "-unit=ms", path}).out;
  EXPECT_THAT(top, HasSubstr("File: app\nBuild ID: c0ffee\nType: cpu"));
  EXPECT_THAT(top, HasSubstr("of 100ms total"));
  EXPECT_THAT(top, ContainsRegex("70ms 70.00%[^\n]*libz.so.1\\+0x1a0\n"));
  EXPECT_THAT(top, ContainsRegex("25ms 25.00%[^\n]*foo::bar \\(inline\\)\n"));
  const std::string raw = RunCommand({"go", "tool", "pprof", "-raw", path}).out;
  EXPECT_THAT(raw, HasSubstr("(_ZN3foo3barEi)"));
  EXPECT_THAT(raw, HasSubstr("cgroup:[/web] process:[app]"));
  EXPECT_THAT(raw, HasSubstr("pid:[42]"));

  // pprof drops ptop's own fields when it writes.
  const Profile rewritten = FromPprof(RunCommand({"go", "tool", "pprof", "-proto", path}).out).value();
  EXPECT_EQ(rewritten.events[0].counts.samples, 100);
  EXPECT_EQ(rewritten.events[0].counts.truncated, 5);
}

uint64_t PprofPeriodUnder(const Profile& profile, size_t index, std::string_view symbol,
                          bool inlined = false) {
  const Profile::Event& event = profile.events[index];
  uint64_t period = 0;
  for (const Profile::Stack& stack : event.stacks) {
    const std::span<const FrameId> frames = event.FramesOf(stack);
    const bool found = std::any_of(frames.begin(), frames.end(), [&](FrameId frame) {
      const Function& function = profile.names->FunctionOf(frame);
      return (*profile.names)[function.symbol] == symbol && function.inlined == inlined;
    });
    if (found) period += stack.period;
  }
  return period;
}

TEST(Pprof, ReadsGosProfiles) {
  const TempDir directory;
  const Outcome run = RunCommand(
      {"env", "GOCACHE=" + directory / "cache", "go", "run", SourcePath("tests/programs/go_profiles.go")},
      directory.path());
  ASSERT_EQ(run.status, 0) << run.err;

  const Profile cpu = FromPprof(ReadFile(directory / "cpu.pb.gz").value()).value();
  ASSERT_EQ(cpu.events.size(), 1);
  const EventCounts& counts = cpu.events[0].counts;
  EXPECT_EQ(counts.period, counts.samples * 10'000'000);
  EXPECT_GT(PprofPeriodUnder(cpu, 0, "main.burn"), counts.period / 2);
  EXPECT_GT(PprofPeriodUnder(cpu, 0, "main.mix", true), 0);
  EXPECT_THAT(RunCommand({"go", "tool", "pprof", "-top", "-unit=ms", directory / "cpu.pb.gz"}).out,
              HasSubstr(fmt::format("of {}ms total", counts.period / 1'000'000)));

  const Profile heap = FromPprof(ReadFile(directory / "heap.pb.gz").value()).value();
  ASSERT_EQ(heap.events.size(), 2);
  EXPECT_EQ(heap.events[0].description.name, "inuse_space");
  EXPECT_NEAR(PprofPeriodUnder(heap, 0, "main.hoard"), 8 << 20, 64 << 10);
}

}  // namespace
}  // namespace ptop
