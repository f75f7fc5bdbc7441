// Every kind of file that people bring, other than perf.data.
#include "formats/profile_file.h"

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include <cmath>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "formats/folded.h"
#include "formats/pprof.h"
#include "formats/sample_weight.h"
#include "hists/regressions.h"
#include "tests/support/foreign_pprof.h"
#include "tests/support/from_pprof.h"

namespace ptop {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

// Its stacks in the folded format, or the error.
std::string Refolded(const std::string& bytes, size_t event = 0) {
  const StatusOr<ProfileFile> file = ReadProfileFile(bytes, "in");
  return file.ok() ? ToFolded(file->profile, event) : MessageOf(file.status());
}

ProfileFile FileFrom(const std::string& bytes) { return ReadProfileFile(bytes, "in").value(); }

std::vector<std::string> AsPeopleSaveIt(const std::string& text) {
  const auto with = [&text](const char* from, const char* to) {
    return absl::StrReplaceAll(text, {{from, to}});
  };
  return {text,
          with("\n", "\r\n"),
          with("\n", "\r"),
          with("\n", "\n\n"),
          with("\n", "  \n"),
          with("\t", "        "),
          "\xef\xbb\xbf" + text,
          "\n# From Tuesday\n" + text,
          text.substr(0, text.size() - 1),
          Gzip(text)};
}

constexpr char kOwnFolded[] = "my app;[truncated];f(int, char) 2\nmy app;main;mix_[i];read_[k] 7\n";

TEST(FoldedInput, ComesBackAsItWasHoweverItIsSaved) {
  for (const std::string& saved : AsPeopleSaveIt(kOwnFolded)) EXPECT_EQ(Refolded(saved), kOwnFolded) << saved;
  const ProfileFile file = FileFrom(kOwnFolded);
  EXPECT_EQ(file.profile.events[0].counts.samples, 9);
  EXPECT_EQ(file.profile.events[0].counts.truncated, 2);
  EXPECT_THAT(file.notes, testing::IsEmpty());
}

TEST(FoldedInput, TakesOtherToolsHabits) {
  EXPECT_EQ(Refolded("main;work\t7\nmain;work 1\nmain;never 0\nmain;run_[j] 2.0\n"),
            "main;run 2\nmain;work 8\n");
  EXPECT_EQ(Refolded("<module> (a.py:1);f (a.py:9) 3\n 2\n"),
            "<module> (a.py:1);f (a.py:9) 3\n[unknown] 2\n");
  EXPECT_EQ(Refolded("#<Class:Cart>;total 4\nmain;f 1\n"), "#<Class:Cart>;total 4\nmain;f 1\n");
  EXPECT_EQ(Refolded("main;f 0.25\nmain;g 1.5\n"), "main;f 250\nmain;g 1500\n");
  EXPECT_EQ(Refolded("work 7\nidle 3\n"), "idle 3\nwork 7\n");
}

TEST(FoldedInput, CountsTheLinesThatItLeavesOut) {
  EXPECT_THAT(
      FileFrom("Sampling... Hit Ctrl-C to end.\nmain;f 3\nmain;cut sho").notes,
      ElementsAre(HasSubstr("left out 2 lines that are not a stack and its count; the first is line 1")));
  std::string commas = "main;f 3\n";
  for (int i = 0; i < 9; ++i) commas += "main;g 1,234\n";
  EXPECT_THAT(Refolded(commas),
              HasSubstr("9 lines are not a stack and its count; the first is line 2, `main;g 1,234`"));
  EXPECT_THAT(Refolded("main;f 3 4\nmain;g 0 9\n"), HasSubstr("difffolded.pl"));
  EXPECT_THAT(Refolded("main;f 1e30\n"), HasSubstr("63 bits"));
}

TEST(FoldedInput, TellsWeightsFromCounts) {
  EXPECT_EQ(GuessSampleWeight({500, 300}), 1);
  EXPECT_EQ(GuessSampleWeight({1, 2, 900'000}), 1);
  EXPECT_EQ(GuessSampleWeight({3 * 1'001'001, 70 * 1'001'001}), 1'001'001);
  EXPECT_EQ(GuessSampleWeight({10, 20, 10, 50, 30, 10, 70, 10, 20, 990}), 10);
  EXPECT_EQ(GuessSampleWeight({984'000, 1'023'001, 500'000'000}), 984'000);
  EXPECT_EQ(FileFrom("a;f 250000\na;g 1000000\n").profile.events[0].counts.samples, 5);
}

constexpr char kScriptText[] =
    "Web Content 2  7/8 [001] 10.000000:  1000 cpu-clock:pppH: \n"
    "\tffffffff81000010 read+0x1 ([kernel.kallsyms])\n"
    "\t            1010 mix+0x10 (inlined)\n"
    "\t            1010 (anonymous namespace)::f(int)+0x20 (/bin/my app (deleted))\n"
    "\t            7f00 JS:*run file.js:1 (/tmp/perf-7.map)\n"
    "\t               0 [unknown] ([unknown])\n"
    "\n"
    "dd  9/9 [000] 12.500000:  3000 cpu-clock:pppH: \n"
    "\t            2000 add+0x2 (/bin/dd)\n";

TEST(ScriptInput, ReadsCallchainsHoweverTheyAreSaved) {
  for (const std::string& saved : AsPeopleSaveIt(kScriptText)) {
    EXPECT_EQ(
        Refolded(saved),
        "Web Content 2;[unknown];JS:*run file.js:1;(anonymous namespace)::f(int);mix_[i];read_[k] 1000\n"
        "dd;add 3000\n")
        << saved;
  }
  const Profile profile = FileFrom("# hostname : web-1\n"s + kScriptText).profile;
  const Profile::Event& event = profile.events.at(0);
  EXPECT_EQ(event.description.unit, Unit::kCpuNanoseconds);
  EXPECT_EQ(profile.duration_nanos, 2'500'000'000);
  EXPECT_EQ(profile.provenance.host, "web-1");
  const Names& names = *profile.names;
  const Context& context = names[event.stacks[0].context];
  EXPECT_EQ(std::tuple(context.pid, context.tid, context.cpu), std::tuple(7, 8, 1));
  std::vector<std::string> modules;
  for (const FrameId frame : event.FramesOf(event.stacks[0]).first(4))
    modules.push_back(names[names.FunctionOf(frame).module].name);
  EXPECT_THAT(modules,
              ElementsAre("[kernel.kallsyms]", "my app (deleted)", "my app (deleted)", "[JIT] tid 7"));
}

TEST(ScriptInput, TakesAnyChoiceOfFields) {
  const std::pair<const char*, const char*> kCases[] = {
      {"   dd 9 1.5: 250 cycles: 401000 add+0x1 (/bin/dd)\n   dd 9 1.6: 250 cycles: 401000 add (/bin/dd)\n",
       "dd;add 500\n"},
      {"   dd 9 [002] U 1.5: cycles: 401000 add\n", "dd;add 1\n"},
      {"   dd 9 250 cycles: 401000 add (/bin/dd)\n", "dd;add 250\n"},
      {"   dd 9/9 401000 work (/bin/dd)\n", "dd;work 1\n"},
      {"tmux: server 9 1.5: \n\t401000 work\n\t402000 main\n", "tmux: server;main;work 1\n"},
      {"dd 9\n\t401000 work (/bin/dd)\n\ndd 9\n\t401000 work (/bin/dd)\n", "dd;work 2\n"},
      {"\n\t401000 work (/bin/dd)\n\t402000 main (/bin/dd)\n\n\t402000 main (/bin/dd)\n",
       "[unknown];main 1\n[unknown];main;work 1\n"},
      {"dd 9 [000] 1.5: sched:sched_switch: prev_comm=dd prev_pid=9\n\t401000 work (/bin/dd)\n  dd.c:3\n",
       "dd;work 1\n"},
      {"dd 9 1.4: PERF_RECORD_COMM exec: dd:9/9\ndd 9 1.5: 2 cycles:\n\t401000 work (/bin/dd+0x1000)\n",
       "dd;work 2\n"},
  };
  for (const auto& [text, folded] : kCases) EXPECT_EQ(Refolded(text), folded) << text;
}

TEST(ScriptInput, KeepsEventsApartAndCountsLosses) {
  const ProfileFile file = FileFrom(
      "Warning: 3 out of order events\n a 1 1.0: 5 cycles: 10 f (/a)\n a 1 1.1: 2 faults: 10 g (/a)\n"
      " a 1 1.2: PERF_RECORD_LOST lost 40\n");
  EXPECT_EQ(ToFolded(file.profile, 0) + ToFolded(file.profile, 1), "a;f 5\na;g 2\n");
  EXPECT_EQ(file.profile.events[0].counts.lost, 40);
  EXPECT_FALSE(file.profile.events[0].description.has_stacks);
  EXPECT_THAT(file.notes, ElementsAre(HasSubstr("line 1, `Warning")));
}

ForeignPprof GoHeapProfile() {
  return ForeignPprof({{"alloc_objects", "count"},
                       {"alloc_space", "bytes"},
                       {"inuse_objects", "count"},
                       {"inuse_space", "bytes"}},
                      {"space", "bytes"}, 512 << 10);
}

TEST(PprofInput, ADifferenceKeepsWhatGrewAndWhatShrank) {
  ForeignPprof delta = GoHeapProfile();
  delta.Sample({delta.Named("churn")}, {30, 3000, 1, 100});
  delta.Sample({delta.Named("early")}, {0, 0, -30, -3000});
  const ProfileFile file = FileFrom(delta.bytes());
  std::vector<std::string> events;
  for (size_t i = 0; i < file.profile.events.size(); ++i)
    events.push_back(file.profile.events[i].description.name + ": " + ToFolded(file.profile, i));
  EXPECT_THAT(events, ElementsAre("inuse_space: [unknown];churn 100\n", "alloc_space: [unknown];churn 3000\n",
                                  "inuse_space_decrease: [unknown];early 3000\n"));
  EXPECT_THAT(file.notes, ElementsAre(HasSubstr("inuse_space_decrease those that shrank")));
}

TEST(PprofInput, AScaledHeapProfileCountsByItsRealSamples) {
  std::mt19937 random(5);
  // Objects of 32 bytes, of which Go samples one in 16,384.
  const auto heap = [&random](double objects_of_c) {
    ForeignPprof pprof = GoHeapProfile();
    for (const auto& [function, objects] : {std::pair("c", objects_of_c), std::pair("d", 400'000.0)}) {
      const int64_t scaled = std::poisson_distribution<int64_t>(objects / 16'384)(random) * 16'384;
      pprof.Sample({pprof.Named(function)}, {scaled, scaled * 32, scaled, scaled * 32});
    }
    return FromPprof(ToPprof(FileFrom(pprof.bytes()).profile)).value();  // Saving it again keeps the scale.
  };
  const auto flagged_pairs = [&heap](double objects_of_c) {
    int flagged = 0;
    for (int pair = 0; pair < 100; ++pair) {
      const Profile after = heap(objects_of_c);
      ProfileStore store(DescriptionsOf(after), {});
      store.Add(after);
      store.EndInterval(0);
      store.SetBaseline(std::make_shared<Profile>(heap(400'000)));
      flagged += FindRegressions(store, {}, 0).value().empty() ? 0 : 1;
    }
    return flagged;
  };
  EXPECT_LE(flagged_pairs(400'000), 2);
  EXPECT_GE(flagged_pairs(1'600'000), 98);
}

TEST(PprofInput, TheCommandIsNeverTheVdsoOrALibrary) {
  ForeignPprof pprof(std::vector<ForeignPprof::ValueType>{{"samples", "count"}});
  for (const char* path : {"[vdso]", "[kernel.kallsyms]", "/lib/libc.so.6"}) pprof.Mapping(path);
  pprof.Sample({pprof.Named("work", pprof.Mapping("/bin/server"))}, {10});
  EXPECT_EQ(Refolded(pprof.bytes()), "server;work 10\n");
}

TEST(OtherFormats, AreNamedWithTheirConversionAndNeverCalledDamaged) {
  const std::pair<std::string, const char*> kCases[] = {
      {"\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0\0\0\0\0"s,
       "gperftools CPU profile, which ptop does not read; convert it: go tool pprof -proto"},
      {"heap profile: 1: 8 [1: 8] @ heap/1048576\n1: 8 [1: 8] @ 0x1\n", "-proto"},
      {"heap_v2/524288\n  t*: 1: 8 [0: 0]\n", "jeprof"},
      {"FLR\0\0\2\0\1"s, "jfrconv -o collapsed 'my file'"},
      {"\xef\xbb\xbf\r\n{\"nodes\":[{\"id\":1,\"callFrame\":{}}]}", "V8 CPU profile"},
      {R"({"$schema":"https://www.speedscope.app/file-format-schema.json"})", "speedscope"},
      {Gzip(R"({"meta":{"interval":1}})"), "Firefox Profiler"},
      {"Attaching 1 probe...\n\n@[\n    work+1\n]: 5\n", "stackcollapse-bpftrace.pl"},
      {"# callgrind format\nevents: Ir\n1 20\n", "Callgrind"},
      {"# Total Lost Samples: 0\n#\n# Samples: 1K of event 'cycles'\n 50.00% a [.] f\n", "text report"},
      {"<?xml version=\"1.0\"?>\n<svg>", "SVG"},
      {"\xff\xfem\0a\0"s, "iconv -f UTF-16"},
      {Gzip("PERFILE2h\0\0\0"s), "zcat"},
      {"\x28\xb5\x2f\xfd\x04", "zstd -dc"},
      {"\177ELF\2\1", "a program"},
      {"Dear diary,\nit was slow.\n", "no format that ptop knows"},
      {"\x89PNG\r\n\x1a\n\0\0"s, "no format that ptop knows"},
  };
  for (const auto& [bytes, words] : kCases) {
    const Status status = ReadProfileFile(bytes, "my file").status();
    EXPECT_TRUE(IsOtherFormat(status)) << words;
    EXPECT_THAT(MessageOf(status), testing::AllOf(HasSubstr(words), testing::Not(HasSubstr("damaged"))));
  }
  const Status cut = ReadProfileFile(Gzip(GoHeapProfile().bytes()).substr(0, 30), "in").status();
  EXPECT_FALSE(IsOtherFormat(cut));
  EXPECT_THAT(MessageOf(cut), HasSubstr("cut short"));
}

}  // namespace
}  // namespace ptop
