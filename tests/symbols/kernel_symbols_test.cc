#include "symbols/kernel/kernel_symbols.h"

#include <gmock/gmock.h>

#include <fstream>

#include "base/files.h"
#include "base/text.h"
#include "tests/support/paths.h"

namespace ptop {
namespace {

constexpr char kSmallKallsyms[] =
    "0000000000000000 A fixed_percpu_data\n"
    "ffffffff81000000 T _stext\n"
    "ffffffff81000000 T _text\n"
    "ffffffff81000100 t first_alias\n"
    "ffffffff81000100 T last_alias\n"
    "ffffffff81000200 W weak\n"
    "ffffffff81000300 T _etext\n"
    "ffffffff82000000 D jiffies\n"
    "ffffffffc0002000 t disk_write\t[disk]\n"
    "ffffffffc0001000 t disk_read\t[disk]\n"
    "ffffffffc0002100 d disk_table\t[disk]\n"
    "ffffffffa0000000 t bpf_prog_1234_filter\t[bpf]\n";

std::string KernelNameAt(KernelSymbols& symbols, uint64_t address) {
  const std::optional<KernelSymbols::Symbol> symbol = symbols.Find({address});
  return symbol ? fmt::format("{} {}", symbol->name, symbol->module) : "none";
}

TEST(KernelSymbolsTest, NamesFunctionsAndNothingElse) {
  const TempDir folder;
  std::string with_crlf;
  const std::vector<std::string_view> lines = Split(kSmallKallsyms, '\n');
  for (const size_t index : {11, 7, 5, 6, 1, 2, 3, 4, 0, 8, 9, 10})
    with_crlf += fmt::format("{}\r\n\r\n", lines[index]);
  for (const bool live : {true, false}) {
    KernelSymbols symbols(folder.Write("kallsyms", live ? kSmallKallsyms : with_crlf), live);
    EXPECT_EQ(symbols.AddressOf("_stext"), RuntimeAddress{0xffffffff81000000});
    EXPECT_EQ(KernelNameAt(symbols, 0xffffffff810001ff), "last_alias ");
    EXPECT_EQ(symbols.Find({0xffffffff81000200})->size, 0x100u);
    EXPECT_EQ(KernelNameAt(symbols, 0xffffffffc0001fff), "disk_read disk");
    EXPECT_EQ(KernelNameAt(symbols, 0xffffffffa0000010), "bpf_prog_1234_filter bpf");
    for (const uint64_t outside : {0x10ull, 0xffffffff81000300ull, 0xffffffff82000001ull,
                                   0xffffffffc0002100ull, 0xffffffffb0000000ull})
      EXPECT_EQ(KernelNameAt(symbols, outside), "none") << std::hex << outside;
    EXPECT_TRUE(symbols.status().ok());
  }
}

TEST(KernelSymbolsTest, ReadsOnlyAsFarAsItMust) {
  const TempDir folder;
  const auto listing = [](const char* prefix) {
    std::string text;
    for (int number = 1; number < 10000; ++number)
      text += fmt::format("{:016x} T {}{}\n", number * 16, prefix, number);
    return text;
  };
  KernelSymbols symbols(folder.Write("kallsyms", listing("old")), true);
  const std::string_view first = symbols.Find({16})->name;
  std::fstream(folder / "kallsyms") << listing("new");
  EXPECT_EQ(symbols.Find({9000 * 16})->name, "new9000");
  EXPECT_EQ(first, "old1");
}

TEST(KernelSymbolsTest, FollowsProgramsAndModules) {
  const TempDir folder;
  folder.Write("modules", "disk 4096 1 - Live 0xffffffffc0001000\n");
  KernelSymbols symbols(folder.Write("kallsyms", kSmallKallsyms), true);
  symbols.Add({0xffffffffa0000100}, 0x40, "bpf_prog_5678_late");
  EXPECT_EQ(KernelNameAt(symbols, 0xffffffffa000013f), "bpf_prog_5678_late bpf");
  EXPECT_EQ(KernelNameAt(symbols, 0xffffffffa0000140), "none");
  symbols.Remove({0xffffffffa0000100});
  symbols.Remove({0xffffffffa0000000});
  EXPECT_EQ(KernelNameAt(symbols, 0xffffffffa0000100), "none");

  folder.Write("modules", "disk 4096 7 - Live 0xffffffffc0001000\n");
  EXPECT_FALSE(symbols.ModulesChanged());
  folder.Write("modules", "net 4096 1 - Live 0xffffffffc0001000\n");
  folder.Write("kallsyms", "ffffffff81000000 T _text\nffffffffc0001000 t net_send\t[net]\n");
  EXPECT_TRUE(symbols.ModulesChanged());
  EXPECT_EQ(KernelNameAt(symbols, 0xffffffffc0001001), "net_send net");
  EXPECT_FALSE(symbols.ModulesChanged());
}

TEST(KernelSymbolsTest, SaysWhyThereAreNoNames) {
  const TempDir folder;
  for (const auto& [path, reason] :
       {std::pair{folder.Write("hidden", "0000000000000000 T _text\n"), "kptr_restrict"},
        {folder.Write("other", "hello\n"), "copy of /proc/kallsyms"},
        {folder / "missing", "No such file"}}) {
    KernelSymbols symbols(path, false);
    EXPECT_FALSE(symbols.Find({1}));
    EXPECT_THAT(MessageOf(symbols.status()), testing::HasSubstr(reason));
  }
}

TEST(KernelSymbolsTest, KnowsTheRunningKernel) {
  KernelSymbols symbols("/proc/kallsyms", true);
  const std::optional<RuntimeAddress> schedule = symbols.AddressOf("schedule");
  if (!symbols.status().ok()) GTEST_SKIP() << MessageOf(symbols.status());
  EXPECT_EQ(symbols.Find(schedule.value() + 4)->name, "schedule");
  EXPECT_THAT(RunningKernelBuildId(), testing::MatchesRegex("[0-9a-f]{40}"));
}

}  // namespace
}  // namespace ptop
