#include "symbols/jit/jit_symbols.h"

#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <random>

#include "tests/support/cost_cap.h"
#include "tests/support/paths.h"

namespace ptop {
namespace {

class JitSymbolsTest : public testing::Test {
 protected:
  void SetUp() override { mkdir((folder_ / "tmp").c_str(), 0755); }
  void Append(const std::string& text, const std::string& name = "tmp/perf-7.map") {
    std::ofstream(folder_ / name, std::ios::app) << text;
  }
  std::string At(uint64_t address) const {
    const std::optional<JitSymbols::Symbol> symbol = symbols_.Find({address});
    return symbol ? std::string(symbol->name) : "none";
  }

  TempDir folder_;
  JitSymbols symbols_{*TargetRoot::Open(folder_.path()), 7, geteuid()};
};

TEST_F(JitSymbolsTest, TakesMapsAsRuntimesWriteThem) {
  EXPECT_FALSE(symbols_.Update());
  EXPECT_FALSE(symbols_.has_file());
  EXPECT_EQ(symbols_.refusal(), "");
  Append("1000 10 JS:*run app.js:1\r\n\nnonsense\n0x2000 0X1F void Main.go(int)\n3000 10 " +
         std::string(300'000, 'x') + "\n4000 10 hal");
  EXPECT_TRUE(symbols_.Update());
  EXPECT_EQ(At(0x100f), "JS:*run app.js:1");
  EXPECT_EQ(At(0x1010), "none");
  EXPECT_EQ(At(0x201e), "void Main.go(int)");
  EXPECT_EQ(At(0x3000).size(), 4096u);
  EXPECT_EQ(At(0x4000), "none");
  EXPECT_FALSE(symbols_.Update());
  Append("f\n");
  EXPECT_TRUE(symbols_.Update());
  EXPECT_EQ(At(0x4000), "half");
  unlink((folder_ / "tmp/perf-7.map").c_str());
  EXPECT_FALSE(symbols_.Update());
  EXPECT_EQ(At(0x4000), "half");
}

TEST_F(JitSymbolsTest, TheNewestEntryWinsByteByByte) {
  std::mt19937 random(1);
  std::vector<std::string> expected(1100, "none");
  for (int round = 0; round < 300; ++round) {
    const size_t start = random() % 1000;
    const size_t size = random() % 100;
    const std::string name = fmt::format("{}+{}#{}", start, size, round);
    std::fill_n(expected.begin() + start, size, name);
    Append(fmt::format("{:x} {:x} {}\n", start, size, name));
    if (round % 20 != 0) continue;
    symbols_.Update();
    for (size_t address = 0; address < expected.size(); ++address) {
      ASSERT_EQ(At(address), expected[address]);
      if (const auto symbol = symbols_.Find({address})) {
        ASSERT_TRUE(symbol->name.starts_with(fmt::format("{}+{}#", symbol->start.value, symbol->size)));
      }
    }
  }
}

TEST_F(JitSymbolsTest, StartsOverWhenAMapIsRewritten) {
  Append("1000 10 before\n");
  symbols_.Update();
  folder_.Write("tmp/perf-7.map", "2000 10 after the rewrite\n3000 10 more\n");
  EXPECT_EQ(At(0x1000), "none");
  EXPECT_TRUE(symbols_.Update());
  EXPECT_EQ(At(0x1000), "none");
  EXPECT_EQ(At(0x2000), "after the rewrite");
  folder_.Write("tmp/perf-7.map", "4000 10 longer than all that came before it in the file\n");
  EXPECT_TRUE(symbols_.Update());
  EXPECT_EQ(At(0x4000).substr(0, 6), "longer");
}

TEST_F(JitSymbolsTest, RefusesTheFileOfAnotherUser) {
  Append("1000 10 planted\n");
  JitSymbols others(*TargetRoot::Open(folder_.path()), 7, geteuid() + 1);
  EXPECT_FALSE(others.Update());
  EXPECT_FALSE(others.Find({0x1000}));
  EXPECT_THAT(others.refusal(), testing::HasSubstr("/tmp/perf-7.map belongs to user"));
}

TEST_F(JitSymbolsTest, ForgetsTheOldestPastItsLimit) {
  constexpr uint64_t kEntries = 1'600'000;
  std::string text;
  for (uint64_t number = 0; number < kEntries; ++number)
    fmt::format_to(std::back_inserter(text), "{:x} 1 f\n", number);
  Append(text);
  const CostCap cap(128);
  symbols_.Update();
  EXPECT_EQ(At(0), "none");
  EXPECT_EQ(At(kEntries / 2), "f");
  EXPECT_EQ(At(kEntries - 1), "f");
  EXPECT_LT(symbols_.memory_bytes(), 64u << 20);
}

TEST_F(JitSymbolsTest, ReadsOnlyTheEndOfAHugeMapAndCutsLongNames) {
  Append("10 1 early\n");
  if (truncate((folder_ / "tmp/perf-7.map").c_str(), int64_t{300} << 20) != 0) GTEST_SKIP() << "no room";
  Append("\n20 1 " + std::string(1 << 20, 'n') + "\n30 1 late\n");
  const CostCap cap(64);
  symbols_.Update();
  EXPECT_EQ(At(0x10), "none");
  EXPECT_EQ(At(0x20), std::string(4096, 'n'));
  EXPECT_EQ(At(0x30), "late");
}

TEST_F(JitSymbolsTest, GivesNoNamesWhileItCannotAffordToCatchUp) {
  Append("10 1 old\n");
  EXPECT_TRUE(symbols_.Update(100));
  Append(std::string(200, '\n') + "10 1 new\n");
  EXPECT_TRUE(symbols_.Update(100));
  EXPECT_TRUE(symbols_.behind());
  EXPECT_EQ(At(0x10), "none");
  EXPECT_TRUE(symbols_.Update());
  EXPECT_EQ(At(0x10), "new");
  symbols_.Forget();
  EXPECT_EQ(At(0x10), "none");
  symbols_.Update();
  EXPECT_EQ(At(0x10), "new");
}

std::string JitDumpWords(std::initializer_list<uint64_t> words) {
  return std::string(AsText(std::as_bytes(std::span(words))));
}

TEST_F(JitSymbolsTest, FollowsLoadsAndMovesInADump) {
  const auto load = [](uint64_t start, uint64_t size, const std::string& name) {
    return JitDumpWords({(56 + name.size() + 1 + size) << 32, 0, 0, start, start, size, 0}) + name +
           std::string(size + 1, '\0');
  };
  const std::string last = load(0x900000, 16, "last");
  Append(JitDumpWords({0x14a695444, 40, 0, 0, 0}) + load(0x1000, 200'000, "large") +
             JitDumpWords({24ull << 32 | 2, 0, 0}) + load(0x100000, 16, "moving") +
             JitDumpWords({64ull << 32 | 1, 0, 0, 0, 0x100000, 0x200000, 16, 0}) + last.substr(0, 58),
         "jit-7.dump");
  symbols_.AddDump("/jit-7.dump");
  EXPECT_TRUE(symbols_.Update());
  EXPECT_EQ(At(0x1000 + 199'999), "large");
  EXPECT_EQ(At(0x100000), "none");
  EXPECT_EQ(At(0x20000f), "moving");
  EXPECT_EQ(At(0x900000), "none");
  Append(last.substr(58), "jit-7.dump");
  EXPECT_TRUE(symbols_.Update());
  EXPECT_EQ(At(0x900000), "last");
}

std::string TimedJitLoad(uint64_t time, uint64_t start, const std::string& name) {
  return JitDumpWords({(56 + name.size() + 1) << 32, time, 0, start, start, 16, 0}) + name + '\0';
}

TEST_F(JitSymbolsTest, CodeKeepsItsNameForAsLongAsItIsThere) {
  Append(JitDumpWords({0x14a695444, 40, 0, 90, 0}) + TimedJitLoad(100, 0x1000, "first") +
             TimedJitLoad(200, 0x1000, "second") +
             JitDumpWords({64ull << 32 | 1, 300, 0, 0, 0x1000, 0x2000, 16, 0}) +
             TimedJitLoad(400, 0x1008, "third"),
         "jit-7.dump");
  // The samples' clock is the JIT's, or one that is 5,000 ahead.
  for (const uint64_t ahead : {0, 5000}) {
    symbols_ = {*TargetRoot::Open(folder_.path()), 7, geteuid()};
    symbols_.AddDump("/jit-7.dump", {.is_monotonic = ahead == 0, .dump_mapped_at = 90 + ahead});
    symbols_.AdvanceTo(ahead + 95);
    symbols_.Update();
    EXPECT_EQ(At(0x1008), "first") << "code may run before it is announced";
    EXPECT_FALSE(symbols_.AdvanceTo(ahead + 199));
    EXPECT_TRUE(symbols_.AdvanceTo(ahead + 200));
    EXPECT_EQ(At(0x1008), "second");
    symbols_.AdvanceTo(ahead + 400);
    EXPECT_EQ(At(0x1008), "third");
    EXPECT_EQ(At(0x2000), "second");
    EXPECT_FALSE(symbols_.mixes_lifetimes());
  }
  symbols_ = {*TargetRoot::Open(folder_.path()), 7, geteuid()};
  symbols_.AddDump("/jit-7.dump", {.is_monotonic = false});
  symbols_.Update();
  EXPECT_TRUE(symbols_.mixes_lifetimes());
}

TEST_F(JitSymbolsTest, ReadsALongDumpOnlyAsFarAheadAsItHasRoom) {
  std::string dump = JitDumpWords({0x14a695444, 40, 0, 0, 0});
  for (uint64_t time = 1; time <= 1000; ++time) dump += TimedJitLoad(time, 0x1000, std::to_string(time));
  Append(dump, "jit-7.dump");
  symbols_ = {*TargetRoot::Open(folder_.path()), 7, geteuid(), 0, {.functions = 80}};
  symbols_.AddDump("/jit-7.dump");
  for (uint64_t time = 1; time <= 1000; time += 37) {
    symbols_.AdvanceTo(time);
    if (time == 1 || symbols_.can_read_on()) symbols_.Update();
    EXPECT_EQ(At(0x1000), std::to_string(time));
    EXPECT_LT(symbols_.memory_bytes(), 2000U);
  }
}

}  // namespace
}  // namespace ptop
