#include <gmock/gmock.h>

#include <random>

#include "base/files.h"
#include "base/text.h"
#include "symbols/code_reader.h"
#include "tests/symbols/built_binary.h"

namespace ptop {
namespace {

using NamesTest = BuiltBinaryTest;

struct PackagingCase {
  const char* name;
  const char* flags;
  const char* makes_app;
};

class PackagingTest : public BuiltBinaryTest, public testing::WithParamInterface<PackagingCase> {};

TEST_P(PackagingTest, KeepsNamesAndRules) {
  SKIP_UNLESS_X86_64();
  Shell(fmt::format("cc -O2 -g $P/chain.c -o full {}; {}", GetParam().flags, GetParam().makes_app));
  const std::map<std::string, AddressRange> symbols = SymbolsOf("full");
  const std::shared_ptr<Binary> binary = Open("app");
  EXPECT_TRUE(binary->has_symbol_table());
  for (const char* function : {"main", "outer", "middle", "spin"}) {
    const AddressRange range = symbols.at(function);
    EXPECT_THAT(binary->FunctionAt(range.end() - 1), testing::FieldsAre(function, range.start, range.size));
    EXPECT_EQ(RuleText(binary->RuleAt(range.start)), "cfa=r7+8 r16@-8") << function;
  }
}

INSTANTIATE_TEST_SUITE_P(
    All, PackagingTest,
    testing::Values(PackagingCase{"no_eh_frame_hdr", "-Wl,--no-eh-frame-hdr", "cp full app"},
                    PackagingCase{"packed_debug_frame", "-fno-asynchronous-unwind-tables -gz", "cp full app"},
                    PackagingCase{"linked_debug_frame", "-fno-asynchronous-unwind-tables",
                                  "mkdir .debug; objcopy --only-keep-debug full .debug/x;"
                                  "objcopy --strip-all --add-gnu-debuglink=.debug/x full app"},
                    PackagingCase{"minidebuginfo", "-rdynamic",
                                  "objcopy --only-keep-debug full x; objcopy -g -N main x; xz x;"
                                  "objcopy --strip-all --add-section .gnu_debugdata=x.xz full app"}),
    [](const auto& test) { return std::string(test.param.name); });

TEST_F(NamesTest, StrippedCodeIsGroupedByItsWholeFde) {
  SKIP_UNLESS_X86_64();
  Shell("cc -O2 -fno-optimize-sibling-calls $P/chain.c -o full; strip full -o stripped");
  const std::shared_ptr<Binary> binary = Open("stripped");
  EXPECT_FALSE(binary->has_symbol_table());
  EXPECT_FALSE(binary->has_debug_info());
  for (const char* function : {"main", "outer", "spin"}) {
    const AddressRange range = SymbolsOf("full").at(function);
    for (uint64_t offset = 0; offset < range.size; ++offset)
      EXPECT_THAT(binary->FunctionAt(range.start + offset), testing::FieldsAre("", range.start, range.size));
  }
  EXPECT_EQ(RuleText(binary->RuleAt(binary->entry_point())), "root");
}

TEST_F(NamesTest, AStrippedFunctionsColdPartIsFoundButNotItsTailCall) {
  SKIP_UNLESS_X86_64();
  folder_.Write("parts.s", R"(
    .globl split, whole; .type split, @function; .type whole, @function
    split: .cfi_startproc; je 1f; jmp other; 1: jne cold + 1; ret; .cfi_endproc; .size split, . - split
    whole: .cfi_startproc; je 1f; 1: jmp other; .cfi_endproc; .size whole, . - whole
    other: .cfi_startproc; ret; .cfi_endproc
    cold: .cfi_startproc; nop; nop; ret; .cfi_endproc
  )");
  Shell("cc -shared -nostdlib parts.s -o parts; strip parts -o stripped");
  const std::shared_ptr<Binary> binary = Open("stripped");
  const std::optional<AddressRange> cold = binary->ColdPartOf(*binary->RangeOfSymbol("split"));
  ASSERT_TRUE(cold);
  EXPECT_EQ(cold->start, binary->RangeOfSymbol("whole")->end() + 1);
  EXPECT_EQ(cold->size, 3U);
  EXPECT_FALSE(binary->ColdPartOf(*binary->RangeOfSymbol("whole")));
}

TEST_F(NamesTest, AFileWithoutSectionHeadersKeepsItsExportsAndRules) {
  SKIP_UNLESS_X86_64();
  Shell(
      "cc -O2 -rdynamic $P/chain.c -o full; cp full bare;"
      "for at in 40 60; do dd if=/dev/zero of=bare bs=1 seek=$at count=4 conv=notrunc; done");
  const std::shared_ptr<Binary> binary = Open("bare");
  EXPECT_EQ(binary->build_id(), Open("full")->build_id());
  EXPECT_EQ(binary->FunctionAt(StartOf("full", "main") + 1).symbol, "main");
  EXPECT_EQ(RuleText(binary->RuleAt(StartOf("full", "main"))), "cfa=r7+8 r16@-8");
}

TEST_F(NamesTest, SymbolsNameOnlyTheCodeThatIsTheirs) {
  SKIP_UNLESS_X86_64();
  folder_.Write("odd.s", R"(
    .macro function name, size
    .type \name, @function; .size \name, \size; \name:
    .endm
    .text
    .globl first; function first, 4; .skip 16
    function wide, 32; .skip 8
    function nested, 8; .skip 12
    inner_label: .skip 12
    sizeless: .cfi_startproc; .skip 16; .cfi_endproc
    .cfi_startproc; .skip 16; .cfi_endproc
    .weak a_weak_and_long_alias; .globl __strong, strong, strong_long
    function a_weak_and_long_alias, 16; function strong.localalias, 16
    function __strong, 16; function strong, 16; function strong_long, 16; .skip 16
    .globl chooser; .type chooser, @gnu_indirect_function; .size chooser, 16; chooser: .skip 16
    .globl _impl; .symver _impl, versioned@@V_1.0; function _impl, 16; .skip 16
    function first.cold, 16; .skip 16
    .data; .type counter, @object; .size counter, 8; counter: .skip 16
  )");
  Shell(
      "echo 'V_1.0 { global: *; };' > versions; cc -shared -nostdlib odd.s -Wl,--version-script=versions -o "
      "odd");
  const std::shared_ptr<Binary> binary = Open("odd");
  const ElfAddress base = StartOf("odd", "first");
  const std::vector<std::pair<int, std::string>> expected = {
      {3, "first"},       {4, ""},          {16, "wide"}, {24, "nested"}, {32, "wide"},    {40, "wide"},
      {48, "sizeless"},   {63, "sizeless"}, {64, ""},     {80, "strong"}, {96, "chooser"}, {112, "versioned"},
      {128, "first.cold"}};
  for (const auto& [offset, name] : expected)
    EXPECT_EQ(binary->FunctionAt(base + offset).symbol, name) << offset;
  EXPECT_THAT(binary->FunctionAt(base + 9), testing::FieldsAre("", base + 4, 12));
  EXPECT_EQ(binary->DataAt(StartOf("odd", "counter") + 7)->symbol, "counter");
  EXPECT_FALSE(binary->DataAt(StartOf("odd", "counter") + 8));
  EXPECT_EQ(binary->AddressOfSymbol("inner_label"), base + 36);
}

TEST_F(NamesTest, ADebugFileOfAnotherBuildIsNotTaken) {
  for (const std::string flags : {"", "-Wl,--build-id=none"}) {
    Shell("cc -O2 -g $P/chain.c -o full " + flags + "; cc -O2 -g -Dspin=decoy $P/chain.c -o other " + flags +
          "; objcopy --only-keep-debug full app.debug; objcopy --strip-all --add-gnu-debuglink=app.debug "
          "full app");
    const ElfAddress spin = StartOf("full", "spin");
    EXPECT_EQ(Open("app")->FunctionAt(spin).symbol, "spin");
    Shell("objcopy --only-keep-debug other app.debug");
    EXPECT_EQ(Open("app")->FunctionAt(spin).symbol, "");
    EXPECT_FALSE(Open("app")->AddDebugFile(*TargetFile::Open(nullptr, folder_ / "app.debug")).ok());
  }
}

TEST_F(NamesTest, FindsDebugFilesByBuildIdUnderARootAndInPerfsCache) {
  Shell(
      "cc -O2 -g $P/chain.c -o full -Wl,--build-id=0xabcdef01; mkdir -p root/usr/lib/debug/.build-id/ab;"
      "strip full -o root/app; cp full root/app.debug; ln -s /app.debug "
      "root/usr/lib/debug/.build-id/ab/cdef01.debug;"
      "mkdir -p cache/.build-id/ab cache/app/abcdef01; cp full cache/app/abcdef01/elf;"
      "ln -s ../../app/abcdef01 cache/.build-id/ab/cdef01");
  const ElfAddress spin = StartOf("full", "spin");
  const std::shared_ptr<Binary> rooted = OpenBinaryAt("/app", folder_ / "root");
  EXPECT_EQ(rooted->build_id(), "abcdef01");
  EXPECT_EQ(rooted->FunctionAt(spin).symbol, "spin");
  const std::shared_ptr<Binary> cached =
      *Binary::Open(*TargetFile::Open(nullptr, folder_ / "root/app"),
                    {.build_id_cache = *TargetRoot::Open(folder_ / "cache")});
  EXPECT_EQ(cached->FunctionAt(spin).symbol, "spin");
}

TEST_F(NamesTest, ABinaryThatIsOverwrittenGivesNoWrongName) {
  Shell("cc -O2 -g $P/chain.c -o app; cc -O2 -g -Dspin=fake $P/chain.c -o other; touch -d 2001-01-01 app");
  const ElfAddress spin = StartOf("app", "spin");
  for (const char* overwrite : {"cat other > app", ": > app"}) {
    const std::shared_ptr<Binary> binary = Open("app");
    Shell(overwrite);
    EXPECT_TRUE(binary->changed());
    EXPECT_EQ(binary->FunctionAt(spin).symbol, "");
    EXPECT_EQ(RuleText(binary->RuleAt(spin)), "none");
    EXPECT_EQ(binary->CodeAt(spin, 4), "");
    EXPECT_TRUE(CodeReader(*binary).FramesAt(spin).empty());
  }
}

TEST_F(NamesTest, TheVdsosJumpsNameTheirTargets) {
  SKIP_UNLESS_X86_64();
  folder_.Write("vdso.s", R"(
    .Lbody: .cfi_startproc; .skip 64; .cfi_endproc
    .globl __vdso_time; .type __vdso_time, @function; .size __vdso_time, 5
    __vdso_time: .cfi_startproc; {disp32} jmp .Lbody; .cfi_endproc
  )");
  Shell("cc -shared -nostdlib -s vdso.s -o vdso");
  const ElfAddress body = StartOf("vdso", "__vdso_time") - 64;
  EXPECT_THAT((*Binary::FromImage(*ReadFile(folder_ / "vdso"), {}))->FunctionAt(body + 9),
              testing::FieldsAre("__vdso_time", body, 64));
  EXPECT_EQ(Open("vdso")->FunctionAt(body + 9).symbol, "");
}

TEST(DamagedBinaryTest, GivesAnswersThatHoldTheirAddress) {
  EXPECT_THAT(MessageOf(Binary::FromImage(std::string(200, '#'), {}).status()),
              testing::HasSubstr("not an ELF file"));
  const std::string whole = *ReadFile(ProgramPath("chain"));
  const ElfAddress main = *(*Binary::FromImage(whole, {}))->AddressOfSymbol("main");
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::string image = whole.substr(0, round % 10 == 0 ? random() % whole.size() + 1 : whole.size());
    for (int damage = 0; damage < 30; ++damage) image[random() % image.size()] = static_cast<char>(random());
    const auto binary = Binary::FromImage(image, {});
    if (!binary.ok()) continue;
    CodeReader reader(**binary);
    for (ElfAddress address = main - 200; address < main + 600; address = address + 37) {
      const FunctionRange function = (*binary)->FunctionAt(address);
      EXPECT_LT(address - function.start, function.size) << round;
      (*binary)->RuleAt(address);
      reader.FramesAt(address);
    }
  }
}

}  // namespace
}  // namespace ptop
