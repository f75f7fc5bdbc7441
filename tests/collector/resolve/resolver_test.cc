#include "collector/resolve/resolver.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/mman.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/clock.h"
#include "collector/modules/binary_finder.h"
#include "collector/modules/kernel_module.h"
#include "collector/modules/processes.h"
#include "tests/collector/resolve/resolver_rig.h"
#include "tests/support/elf_builder.h"
#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

SampleRecord UserSampleAt(int pid, uint64_t ip) {
  return {.cpu_mode = PERF_RECORD_MISC_USER, .ip = {ip}, .pid = pid, .tid = pid};
}
MmapRecord PageOf(int pid, std::string_view path) {
  return {.pid = pid, .tid = pid, .start = {0x1000}, .length = 0x1000, .path = path};
}

TEST(Resolver, ALeafWithNoRuleMayHaveAnAddressInAMissingFileOnTopOfItsStack) {
  const TempDir root;
  root.Write("leaf", BuildElf(Arch::kX86_64,
                              {{".text", std::string(64, '\x90'), SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR}}));
  ResolverRig rig({.symfs = root.path()}, {.arch = Arch::kX86_64});
  rig->OnMmap(PageOf(1, "/leaf"));
  rig->OnMmap({.pid = 1, .tid = 1, .start = {0x5000}, .length = 0x1000, .path = "/none/caller"});
  SampleRecord sample = UserSampleAt(1, 0x1000 + kFirstFakeSection + 8);
  const uint64_t sp_and_ip[] = {0x7000, sample.ip.value}, stack[] = {0x5010};
  sample.user_registers = {PERF_SAMPLE_REGS_ABI_64, 3 << 7, sp_and_ip};
  sample.user_stack = std::as_bytes(std::span(stack));
  rig->OnSample(sample);
  // Nothing proves that the address is not stale.
  EXPECT_THAT(rig.Stacks(), ElementsAre(Pair(":1;[truncated];leaf+0x100", 1)));
}

TEST(Resolver, ForkSharesMappingsAndExecEndsThem) {
  ResolverRig rig({}, {});
  rig->OnComm({.pid = 1, .tid = 1, .comm = "shell"});
  rig->OnMmap(PageOf(1, "/none/sh"));
  rig->OnFork({.pid = 2, .tid = 2, .parent_pid = 1, .parent_tid = 1});
  rig->OnSample(UserSampleAt(2, 0x1010));
  rig->OnComm({.pid = 2, .tid = 2, .comm = "job", .exec = true});
  rig->OnSample(UserSampleAt(2, 0x1010));
  rig->OnMmap(PageOf(2, "/none/job"));
  rig->OnSample(UserSampleAt(2, 0x1010));
  rig->OnSample(UserSampleAt(1, 0x1010));
  EXPECT_THAT(rig.Stacks(),
              ElementsAre(Pair("job;[truncated];[unknown]", 1), Pair("job;[truncated];job+0x10", 1),
                          Pair("shell;[truncated];sh+0x10", 2)));
}

TEST(Resolver, AReusedPidInheritsNothingFromItsLastOwner) {
  ResolverRig rig({}, {});
  rig->OnComm({.pid = 1, .tid = 1, .comm = "init"});
  rig->OnComm({.pid = 5, .tid = 5, .comm = "old"});
  rig->OnMmap(PageOf(5, "/none/old"));
  rig->OnExit({.pid = 5, .tid = 5, .time = 1});
  rig->OnFork({.pid = 5, .tid = 5, .parent_pid = 1, .parent_tid = 1, .time = 2});
  rig->OnExit({.pid = 9, .tid = 9, .time = 60 * kNanosPerSecond});
  rig->OnSample(UserSampleAt(5, 0x1010));
  EXPECT_THAT(rig.Stacks(), ElementsAre(Pair("init;[truncated];[unknown]", 1)));
}

TEST(Resolver, OnlyTheIdleLoopIsIdleWithStacksOrWithout) {
  const TempDir folder;
  const std::string kallsyms = folder.Write("kallsyms",
                                            "1000 T pv_native_safe_halt\n2000 T e1000_clean\n3000 T "
                                            "rcu_core\n4000 T idle_cpu\n5000 T copy_page\n6000 T _etext\n");
  for (const bool has_stacks : {false, true}) {
    ResolverRig rig({.kallsyms = kallsyms}, {}, has_stacks);
    rig->OnMmap({.kernel = true, .start = {0x1000}, .length = 0x5000, .path = "[kernel.kallsyms]"});
    // The last is a task outside the pid namespace, which has the idle task's id.
    for (uint64_t ip = 0x1004; ip < 0x6000; ip += 0x1000)
      rig->OnSample({.cpu_mode = PERF_RECORD_MISC_KERNEL, .ip = {ip}, .pid = 0, .tid = 0});
    EXPECT_THAT(rig.Stacks(), ElementsAre(Pair("swapper;copy_page", 1), Pair("swapper;e1000_clean", 1),
                                          Pair("swapper;idle_cpu", 1), Pair("swapper;rcu_core", 1)));
    EXPECT_EQ(rig.Counts().idle, 1U);
  }
}

TEST(Resolver, TasksOutsideThePidNamespaceLendEachOtherNothing) {
  ResolverRig rig({}, {}, /*has_stacks=*/false);
  rig->OnComm({.pid = 0, .tid = 0, .comm = "other", .exec = true});
  rig->OnMmap(PageOf(0, "/none/other"));
  rig->OnSample(UserSampleAt(0, 0x1010));
  EXPECT_THAT(rig.Stacks(), ElementsAre(Pair("swapper;[unknown]", 1)));
}

TEST(Resolver, ASampleThatIsOnlyALabelHasItForItsLeaf) {
  for (const bool has_stacks : {false, true}) {
    ResolverRig rig({}, {}, has_stacks);
    rig->OnSample({.cpu_mode = PERF_RECORD_MISC_USER, .pid = 3, .tid = 3, .root_label = "[blocked]"});
    EXPECT_THAT(rig.Stacks(), ElementsAre(Pair(":3;[blocked]", 1)));
  }
}

TEST(Resolver, ReadsAJitdumpThatWasMappedBeforeItLooked) {
  const TempDir folder;
  constexpr size_t kPage = 4096;
  void* const code = mmap(nullptr, kPage, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const auto start = reinterpret_cast<uintptr_t>(code);
  const struct {
    uint32_t magic = 0x4a695444, version = 1, header_size = 40, machine = 0, padding = 0, pid = 0;
    uint64_t time = 0, flags = 0;
    uint32_t load = 0, record_size = 64;
    uint64_t record_time = 0, ids = 0, address, code_address, size = 16, index = 0;
    char name[8] = "hot_jit";
  } dump{.address = start, .code_address = start};
  const std::string path =
      folder.Write(fmt::format("jit-{}.dump", getpid()), {reinterpret_cast<const char*>(&dump), sizeof dump});
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  void* const marker = mmap(nullptr, kPage, PROT_READ | PROT_EXEC, MAP_PRIVATE, file.get(), 0);
  ResolverRig rig({}, {.live = true}, /*has_stacks=*/false);
  rig->OnSample(UserSampleAt(getpid(), start + 4));
  EXPECT_THAT(rig.Stacks().begin()->first, testing::EndsWith(";hot_jit"));
  munmap(marker, kPage);
  munmap(code, kPage);
}

TEST(Resolver, AModuleThatWasClosedStillGivesItsLines) {
  const std::shared_ptr<Binary> binary =
      Binary::Open(TargetFile::Open(nullptr, ProgramPath("chain")).value(), {}).value();
  const uint64_t in_spin = binary->AddressOfSymbol("spin").value().value;
  ResolverRig rig({.needs = {.call_sites = true}, .symfs = ProgramPath("")}, {}, /*has_stacks=*/false);
  rig->OnMmap({.pid = 1, .tid = 1, .length = 1 << 20, .path = "/chain"});
  rig->OnSample(UserSampleAt(1, in_spin));
  rig->OnComm({.pid = 1, .tid = 1, .comm = "next", .exec = true});
  // So many other files that it is closed.
  for (int file = 0; file < 2000; ++file) {
    rig->OnMmap(PageOf(2, fmt::format("/none/{}", file)));
    rig->OnSample(UserSampleAt(2, 0x1010));
  }
  rig->Finish();
  rig.store().EndInterval(1);
  const Query query{.keys = {{.kind = SortKey::Kind::kSrcfile}}, .filter = {.pids = {1}}};
  const Table table = rig.store().Snapshot(0, query);
  EXPECT_EQ(table.Cell(table.rows.at(0), query.keys[0]), "chain.c");
}

TEST(Resolver, UndoesTheKernelsAddressRandomisation) {
  const TempDir folder;
  ResolverRig rig({.kallsyms = folder.Write("kallsyms", "1000 T _text\n1100 T work\n1200 T _etext\n")}, {});
  rig->OnMmap({.kernel = true,
               .start = {0x9000},
               .length = 0x200,
               .offset = {0x9000},
               .path = "[kernel.kallsyms]_text"});
  rig->OnSample({.cpu_mode = PERF_RECORD_MISC_KERNEL, .ip = {0x9104}, .pid = 3, .tid = 3});
  EXPECT_THAT(rig.Stacks(), ElementsAre(Pair(":3;work", 1)));
}

TEST(Resolver, NamesTheKernelFromItsImage) {
  const TempDir folder;
  folder.Write("kernel.c", "void _stext(void) {} void work(void) {} void _etext(void) {}");
  ASSERT_EQ(
      RunShell("cc -nostdlib -static -falign-functions=64 -O1 -e work kernel.c -o vmlinux", folder.path())
          .status,
      0);
  ResolverRig rig({.vmlinux = folder / "vmlinux"}, {});
  rig->OnMmap({.kernel = true,
               .start = {0x9000},
               .length = 0x200,
               .offset = {0x9000},
               .path = "[kernel.kallsyms]_stext"});
  rig->OnSample({.cpu_mode = PERF_RECORD_MISC_KERNEL, .ip = {0x9040}, .pid = 3, .tid = 3});
  EXPECT_THAT(rig.Stacks(), ElementsAre(Pair(":3;work", 1)));
}

// The name that a recording's sample at the entry point of the test program `chain` gets.
std::string EntryName(const ResolveOptions& options, const RecordOrigin& recorded,
                      const std::string& recorded_path) {
  RecordOrigin origin = recorded;
  const std::shared_ptr<Binary> binary =
      Binary::Open(TargetFile::Open(nullptr, ProgramPath("chain")).value(), {}).value();
  for (auto& [path, id] : origin.build_ids) id = id.empty() ? binary->build_id() : id;
  ResolverRig rig(options, origin);
  rig->OnMmap({.pid = 1, .tid = 1, .length = 1 << 20, .path = recorded_path});
  for (int i = 0; i < 20; ++i) rig->OnSample(UserSampleAt(1, binary->entry_point().value));
  const std::string stack = rig.Stacks().begin()->first;
  const std::vector<Note> notes = rig->remarks().notes;
  return notes.empty() ? stack.substr(stack.rfind(';') + 1) : notes.front().text;
}

TEST(Resolver, ARecordingTakesALocalFileOnlyOnEvidence) {
  const std::string path = ProgramPath("chain");
  EXPECT_EQ(EntryName({}, {.build_ids = {{path, ""}}}, path), "_start");
  EXPECT_EQ(EntryName({}, {.this_machine = true}, path), "_start");
  EXPECT_EQ(EntryName({.symfs = ProgramPath("")}, {}, "/chain"), "_start");
  EXPECT_THAT(EntryName({}, {}, path), HasSubstr("--symfs"));
  EXPECT_THAT(EntryName({}, {.this_machine = true, .build_ids = {{path, "abcd"}}}, path),
              HasSubstr("not the one"));
  EXPECT_THAT(EntryName({}, {.this_machine = true, .written_epoch_nanos = 1}, path),
              HasSubstr("not the one"));
}

TEST(Resolver, FindsAndroidLibraries) {
  const TempDir folder;
  for (const char* place : {"apk/libs/armeabi-v7a", "ndk/platforms/android-9/arch-arm/usr/lib"}) {
    std::filesystem::create_directories(folder / place);
    std::filesystem::copy(ProgramPath("chain"), folder / place + "/libchain.so");
  }
  const std::map<std::string, std::string> variables = {{"APK_PATH", folder / "apk"},
                                                        {"APP_ABI", "armeabi-v7a"},
                                                        {"NDK_ROOT", folder / "ndk"},
                                                        {"APP_PLATFORM", "android-9"}};
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  EXPECT_EQ(EntryName({}, {}, "/system/lib/libchain.so"), "_start");
  EXPECT_EQ(EntryName({}, {}, "/data/app-lib/com.example-1/libchain.so"), "_start");
  for (const auto& [name, value] : variables) unsetenv(name.c_str());
}

TEST(Resolver, IgnoresAPerfMapThatIsOlderThanItsProcess) {
  const Subprocess process({"sleep", "60"});
  const std::string path = fmt::format("/tmp/perf-{}.map", process.pid());
  std::ofstream(path) << "1000 100 generated\n";
  const auto leaf_name = [&] {
    ResolverRig rig({}, {.live = true});
    rig->OnMmap(PageOf(process.pid(), "//anon"));
    rig->OnSample(UserSampleAt(process.pid(), 0x1010));
    return rig.Stacks().begin()->first;
  };
  EXPECT_THAT(leaf_name(), HasSubstr(";generated"));
  std::filesystem::last_write_time(path, std::filesystem::last_write_time(path) - std::chrono::hours(1));
  EXPECT_THAT(leaf_name(), HasSubstr(";[unnamed JIT code]"));
  std::filesystem::remove(path);
}

TEST(Resolver, NamesKernelMappingsAsPerfDoes) {
  EXPECT_EQ(KernelMappingName("[kernel.kallsyms]_stext"), "[kernel.kallsyms]");
  EXPECT_EQ(KernelMappingName("/lib/modules/x/snd-hda.ko.xz"), "[snd_hda]");
  EXPECT_EQ(KernelMappingName("[serio]"), "[serio]");
}

TEST(Processes, ThoseThatExitedDoNotPileUp) {
  WorkBudget budget(/*live=*/false, /*frugal=*/false);
  Processes processes(/*live=*/false, /*with_data=*/false, budget, nullptr);
  for (int pid = 2; pid < 20000; ++pid) {
    const TaskRecord task{
        .pid = pid, .tid = pid, .parent_pid = 1, .parent_tid = 1, .time = pid * 10 * kNanosPerMilli};
    processes.OnFork(task);
    processes.OnExit(task);
  }
  EXPECT_LT(processes.thread_count(), 300U);
}

}  // namespace
}  // namespace ptop
