#include <gmock/gmock.h>

#include <set>

#include "base/text.h"
#include "symbols/code_reader.h"
#include "tests/symbols/built_binary.h"

namespace ptop {
namespace {

struct PltCase {
  const char* name;
  const char* compiler;
  const char* flags;
  const char* rule_at_entry;
};

constexpr char kX86_64Compiler[] = "x86_64-linux-gnu-gcc";
constexpr char kAarch64Compiler[] = "aarch64-linux-gnu-gcc";
constexpr char kArmCompiler[] = "arm-linux-gnueabihf-gcc";
constexpr char kX86_64Entry[] = "cfa=r7+8 r16@-8";
constexpr char kAarch64Entry[] = "cfa=r31+0 r30=r30";
constexpr char kArmEntry[] = "cfa=r13+0 r14=r14";

// `taken` has its address taken too, which on x86 moves its stub to .plt.got.
constexpr char kPltCaller[] = R"(
  void first(void), second(void), taken(void), chosen(void);
  static void body(void) {}
  static void* choose(void) { return body; }
  __attribute__((ifunc("choose"), visibility("hidden"))) void chosen(void);
  void* caller(void) {
  #ifndef ALONE
    first(); second(); taken(); chosen();
    return taken;
  #else
    chosen();
    return 0;
  #endif
  })";

class PltTest : public BuiltBinaryTest, public testing::WithParamInterface<PltCase> {};

TEST_P(PltTest, CallsReachNamedStubsThatUnwind) {
  const PltCase& test = GetParam();
  const std::string flags = test.flags;
  SKIP_WITHOUT_TOOL(test.compiler);
  if (flags.find("lld") != std::string::npos) SKIP_WITHOUT_TOOL("ld.lld");
  if (flags.find("mold") != std::string::npos) SKIP_WITHOUT_TOOL("mold");
  const bool alone = flags.find("-static") != std::string::npos;
  folder_.Write("caller.c", kPltCaller);
  // A cross compiler looks for lld only in its own folders.
  Shell(fmt::format(
      "ln -s \"$(command -v ld.lld || echo none)\" ld.lld; {} -B. -O1 -nostdlib caller.c -o out {} {}",
      test.compiler, flags, alone ? "-DALONE -e caller" : "-shared -fPIC"));
  const std::shared_ptr<Binary> binary = Open("out");
  const FunctionRange caller = binary->FunctionAt(StartOf("out", "caller"));
  std::vector<std::string> called;
  const std::vector<Instruction> code = *CodeReader(*binary).Disassemble(caller.start, caller.size, {});
  for (const Instruction& call : code) {
    if (call.flow != Instruction::Flow::kCall || call.target_symbol.starts_with("__x86")) continue;
    called.push_back(call.target_symbol);
    EXPECT_EQ(RuleText(binary->RuleAt(*call.target)), test.rule_at_entry);
    EXPECT_EQ(binary->FunctionAt(call.target_start + call.target_size - 1).symbol, call.target_symbol);
  }
  if (alone) {
    EXPECT_THAT(called, testing::ElementsAre("chosen@plt"));
  } else {
    EXPECT_THAT(called, testing::ElementsAre("first@plt", "second@plt", "taken@plt", "chosen@plt"));
  }
}

INSTANTIATE_TEST_SUITE_P(
    All, PltTest,
    testing::Values(PltCase{"lazy", kX86_64Compiler, "", kX86_64Entry},
                    PltCase{"now", kX86_64Compiler, "-Wl,-z,now", kX86_64Entry},
                    PltCase{"ibt", kX86_64Compiler, "-fcf-protection -Wl,-z,ibtplt", kX86_64Entry},
                    PltCase{"gold", kX86_64Compiler, "-fuse-ld=gold", kX86_64Entry},
                    PltCase{"lld", kX86_64Compiler, "-fuse-ld=lld", kX86_64Entry},
                    PltCase{"lld_ibt", kX86_64Compiler, "-fcf-protection -fuse-ld=lld", kX86_64Entry},
                    PltCase{"mold", kX86_64Compiler, "-fuse-ld=mold", kX86_64Entry},
                    PltCase{"i386_mold", kX86_64Compiler, "-m32 -fuse-ld=mold", "cfa=r4+4 r8@-4"},
                    PltCase{"static", kX86_64Compiler, "-static", kX86_64Entry},
                    PltCase{"static_lld", kX86_64Compiler, "-static -fuse-ld=lld", kX86_64Entry},
                    PltCase{"i386", kX86_64Compiler, "-m32", "cfa=r4+4 r8@-4"},
                    PltCase{"i386_lld", kX86_64Compiler, "-m32 -fuse-ld=lld", "cfa=r4+4 r8@-4"},
                    PltCase{"aarch64", kAarch64Compiler, "", kAarch64Entry},
                    PltCase{"aarch64_signed", kAarch64Compiler, "-mbranch-protection=standard -Wl,-z,pac-plt",
                            kAarch64Entry},
                    PltCase{"aarch64_lld", kAarch64Compiler, "-fuse-ld=lld", kAarch64Entry},
                    PltCase{"aarch64_static", kAarch64Compiler, "-static", kAarch64Entry},
                    PltCase{"thumb", kArmCompiler, "-mthumb", kArmEntry},
                    PltCase{"arm", kArmCompiler, "-marm", kArmEntry},
                    PltCase{"arm_lld", kArmCompiler, "-fuse-ld=lld", kArmEntry},
                    PltCase{"arm_static", kArmCompiler, "-static", kArmEntry}),
    [](const auto& test) { return std::string(test.param.name); });

using MoldTest = BuiltBinaryTest;

// mold 2 pads its 8-byte stubs with traps. Those of the GNU linker differ in nothing else.
TEST_F(MoldTest, EachShortStubHasItsOwnName) {
  SKIP_UNLESS_X86_64();
  folder_.Write("caller.c",
                "void a(void), b(void), c(void);"
                "void* caller(int n) { a(); b(); c(); return n == 0 ? a : n == 1 ? b : c; }");
  Shell("cc caller.c -shared -fPIC -nostdlib -fcf-protection=none -s -o gnu");
  const std::shared_ptr<Binary> gnu = Open("gnu");
  const AddressRange table = gnu->files()->binary()->Section(".plt.got")->range;
  ASSERT_EQ(table.size, 24U);
  std::string file = Shell("cat gnu");
  const size_t offset = file.find(*gnu->files()->binary()->BytesAt(table.start, table.size));
  for (size_t stub = 0; stub < table.size; stub += 8) file.replace(offset + stub + 6, 2, "\xcc\xcc");
  folder_.Write("mold", file);
  const std::shared_ptr<Binary> mold = Open("mold");
  std::vector<std::string> names;
  for (size_t stub = 0; stub < table.size; stub += 8) {
    names.emplace_back(mold->FunctionAt(table.start + stub).symbol);
    EXPECT_EQ(names.back(), gnu->FunctionAt(table.start + stub).symbol);
  }
  EXPECT_THAT(names, testing::UnorderedElementsAre("a@plt", "b@plt", "c@plt"));
}

using LazyBindingTest = BuiltBinaryTest;

TEST_F(LazyBindingTest, RulesFollowThePushes) {
  SKIP_UNLESS_X86_64();
  Shell(
      "echo 'void f(void); void g(void) { f(); }' | cc -xc - -shared -fPIC -nostdlib -fcf-protection=none -o "
      "out");
  const std::shared_ptr<Binary> binary = Open("out");
  const ElfAddress header = binary->files()->binary()->Section(".plt")->range.start;
  for (const auto& [offset, cfa] : std::map<int, int>{{0, 16}, {6, 24}, {16, 8}, {22, 8}, {27, 16}})
    EXPECT_EQ(binary->RuleAt(header + offset)->cfa_offset, cfa) << offset;
  EXPECT_EQ(binary->FunctionAt(header).symbol, "");
}

}  // namespace
}  // namespace ptop
