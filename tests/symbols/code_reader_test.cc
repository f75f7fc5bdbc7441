#include "symbols/code_reader.h"

#include <gmock/gmock.h>

#include <set>

#include "base/demangle.h"
#include "base/text.h"
#include "tests/symbols/built_binary.h"

namespace ptop {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr char kInlinedHeader[] = R"(namespace space {
struct Counter {
  __attribute__((always_inline)) static void Bump(volatile int& value) {
    value = value + 1;
  }
};
}
int other(int);)";
constexpr char kInlinedMain[] = R"(#include "inc/counter.h"
volatile int total;
static inline __attribute__((always_inline)) void twice() {
  space::Counter::Bump(total);
}
int main(int count, char**) {
  for (int i = 0; i < count; ++i)
    twice();
  return other(count);
})";
constexpr char kInlinedOther[] = R"(#include "inc/counter.h"
volatile int more;
int other(int) { space::Counter::Bump(more); return 0; })";

class CodeReaderTest : public BuiltBinaryTest {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_TOOL("c++");
    Shell("mkdir inc");
    folder_.Write("inc/counter.h", kInlinedHeader);
    folder_.Write("main.cc", kInlinedMain);
    folder_.Write("other.cc", kInlinedOther);
  }

  // Those of every address in `main`, as `inner file:line < outer file:line`.
  std::set<std::string> ChainsInMain(Binary& binary, CodeReader& reader) const {
    const FunctionRange main = binary.FunctionAt(*binary.AddressOfSymbol("main"));
    std::set<std::string> chains;
    for (uint64_t offset = 0; offset < main.size; ++offset) {
      std::string chain;
      for (const SourceFrame& frame : reader.FramesAt(main.start + offset)) {
        // LTO leaves out the mangled names of functions that it made local.
        const std::string name = DisplayName(frame.symbol);
        chain += fmt::format("{}{} {}:{}", chain.empty() ? "" : " < ", name.substr(name.rfind(':') + 1),
                             BaseName(frame.file), frame.line);
        EXPECT_TRUE(frame.file.empty() || reader.ReadSource(frame.file).ok()) << frame.file;
      }
      chains.insert(chain);
    }
    return chains;
  }

  static constexpr char kWholeChain[] = "Bump counter.h:4 < twice main.cc:4 < main main.cc:8";
};

struct InlineCase {
  const char* name;
  const char* tool;
  const char* build;
};

class InlinedFramesTest : public CodeReaderTest, public testing::WithParamInterface<InlineCase> {};

TEST_P(InlinedFramesTest, HaveTheirNamesAndLines) {
  SKIP_WITHOUT_TOOL(GetParam().tool);
  Shell(std::string("A='-O2 -g main.cc other.cc -o app'; ") + GetParam().build);
  const std::shared_ptr<Binary> binary = Open("app");
  CodeReader reader(*binary);
  EXPECT_TRUE(binary->has_debug_info());
  EXPECT_THAT(ChainsInMain(*binary, reader), Contains(kWholeChain));
}

INSTANTIATE_TEST_SUITE_P(
    All, InlinedFramesTest,
    testing::Values(InlineCase{"dwarf5", "c++", "c++ $A -gdwarf-5"},
                    InlineCase{"dwarf4", "c++", "c++ $A -gdwarf-4"},
                    InlineCase{"type_units", "c++", "c++ $A -fdebug-types-section"},
                    InlineCase{"lto", "c++", "c++ $A -flto"}, InlineCase{"zlib", "c++", "c++ $A -gz"},
                    InlineCase{"zdebug", "c++", "c++ $A; objcopy --compress-debug-sections=zlib-gnu app"},
                    InlineCase{"zstd", "c++", "c++ $A; objcopy --compress-debug-sections=zstd app"},
                    InlineCase{"clang", "clang++", "clang++ $A"},
                    InlineCase{"dwz", "dwz", "c++ $A; cp app twin; dwz -m common -M $PWD/common app twin"},
                    InlineCase{"dwz_relative", "dwz", "c++ $A; cp app twin; dwz -r -m inc/common app twin"},
                    InlineCase{"aarch64", "aarch64-linux-gnu-gcc", "aarch64-linux-gnu-gcc -xc++ $A"},
                    InlineCase{"arm", "arm-linux-gnueabihf-gcc",
                               "arm-linux-gnueabihf-gcc -xc++ -fno-exceptions $A"}),
    [](const auto& test) { return std::string(test.param.name); });

// Enough line tables that libdw is started afresh on the way, and units are read again after being freed.
TEST_F(CodeReaderTest, ManyLargeUnitsAnswerAlikeInAnyOrder) {
  SKIP_UNLESS_X86_64();
  folder_.Write("unit.c", R"(
    static volatile int total;
    static inline __attribute__((always_inline)) void bump(void) { total++; }
    #define TEN(x) x x x x x x x x x x
    __attribute__((used)) static void work(void) { TEN(TEN(TEN(bump();))) })");
  Shell("cc -O1 -g -fPIC -c unit.c; cc -shared -nostdlib $(yes unit.o | head -150) -o many");
  const std::shared_ptr<Binary> binary = Open("many");
  const AddressRange text = binary->files()->binary()->Section(".text")->range;
  CodeReader reader(*binary);
  for (uint64_t step = 0; step < 300; ++step) {
    const std::vector<SourceFrame> frames =
        reader.FramesAt(text.start + text.size / 150 * (step % 150) + 20 + step * 20);
    ASSERT_THAT(frames, ElementsAre(testing::FieldsAre("bump", folder_ / "unit.c", 3),
                                    testing::FieldsAre("work", folder_ / "unit.c", 5)));
  }
}

// A FIFO that libdw opened would hold it for ever.
TEST_F(CodeReaderTest, LibdwOpensNoFileOfItsOwn) {
  SKIP_WITHOUT_TOOL("dwz");
  Shell(
      "c++ -O2 -g -gsplit-dwarf main.cc other.cc -o split; for file in *.dwo; do rm $file; mkfifo $file; "
      "done;"
      "c++ -O2 -g main.cc other.cc -o app; cp app twin; dwz -m common -M $PWD/common app twin; rm common; "
      "mkfifo common");
  const std::shared_ptr<Binary> split = Open("split");
  CodeReader split_reader(*split);
  EXPECT_THAT(ChainsInMain(*split, split_reader), Contains(" counter.h:4"));
  const std::shared_ptr<Binary> shared = Open("app");
  EXPECT_FALSE(CodeReader(*shared).FramesAt(*shared->AddressOfSymbol("main")).empty());
}

TEST_F(CodeReaderTest, RefusesASectionThatUnpacksOutOfAllProportion) {
  Shell(
      "c++ -O2 -g main.cc other.cc -o app; objcopy --dump-section .debug_abbrev=abbrev app; truncate -s 33M "
      "abbrev;"
      "objcopy --update-section .debug_abbrev=abbrev app; objcopy --compress-debug-sections=zlib app packed");
  const ElfAddress main = StartOf("app", "main");
  EXPECT_FALSE(CodeReader(*Open("app")).FramesAt(main).empty());
  EXPECT_TRUE(CodeReader(*Open("packed")).FramesAt(main).empty());
  EXPECT_EQ(Open("packed")->FunctionAt(main).symbol, "main");
}

TEST_F(CodeReaderTest, SeesADebugFileThatComesLater) {
  Shell("c++ -O2 -g main.cc other.cc -o full; strip full -o app");
  const std::shared_ptr<Binary> binary = Open("app");
  CodeReader reader(*binary);
  const ElfAddress main = StartOf("full", "main");
  EXPECT_TRUE(reader.FramesAt(main).empty());
  EXPECT_EQ(binary->FunctionAt(main).symbol, "");
  ASSERT_TRUE(binary->AddDebugFile(*TargetFile::Open(nullptr, folder_ / "full")).ok());
  EXPECT_EQ(binary->FunctionAt(main).symbol, "main");
  EXPECT_THAT(ChainsInMain(*binary, reader), Contains(kWholeChain));
}

TEST_F(CodeReaderTest, SplitDwarfGivesWhatWholeDwarfDoes) {
  SKIP_WITHOUT_TOOL("dwp");
  const auto chains = [&](const std::string& name) {
    const std::shared_ptr<Binary> binary = Open(name);
    CodeReader reader(*binary);
    return ChainsInMain(*binary, reader);
  };
  for (const auto& [compiler, packer] :
       {std::pair{"c++ -gdwarf-4", "dwp"}, {"c++ -gdwarf-5", ""}, {"clang++ -gdwarf-5", "llvm-dwp"}}) {
    SCOPED_TRACE(compiler);
    Shell(fmt::format(
        "rm -f *.dwo *.dwp; {0} -O2 other.cc main.cc -o whole; {0} -O2 -gsplit-dwarf -c other.cc main.cc;"
        "c++ other.o main.o -o split",
        compiler));
    const std::set<std::string> whole = chains("whole");
    EXPECT_THAT(whole, Contains(HasSubstr(" < twice main.cc:4 < main")));
    EXPECT_EQ(chains("split"), whole);
    if (*packer != 0 && HasTool(packer)) {
      Shell(fmt::format("{} other.dwo main.dwo -o split.dwp; rm main.dwo", packer));
      EXPECT_EQ(chains("split"), whole);
    }
    Shell("rm -f split.dwp; cp other.dwo main.dwo");
    EXPECT_THAT(chains("split"), testing::Not(Contains(HasSubstr("twice"))))
        << "the rest of another unit was taken";
  }
}

TEST_F(CodeReaderTest, RefusesSourceThatChangedAfterTheBuild) {
  const auto read = [&](const std::string& name, const std::string& path) {
    const std::shared_ptr<Binary> binary = Open(name);
    CodeReader reader(*binary);
    reader.FramesAt(*binary->AddressOfSymbol("main"));
    return MessageOf(reader.ReadSource(folder_ / path).status());
  };
  // Only clang records a digest.
  Shell("g++ -g main.cc other.cc -o dated; clang++ -gdwarf-5 main.cc other.cc -o digested");
  EXPECT_EQ(read("dated", "main.cc"), "");
  Shell("mkdir copy; cp main.cc copy; touch -d tomorrow main.cc copy/main.cc");
  EXPECT_THAT(read("dated", "main.cc"), HasSubstr("has changed since the build, by its date"));
  EXPECT_EQ(read("dated", "copy/main.cc"), "");
  EXPECT_EQ(read("digested", "main.cc"), "");
  Shell("sed -i '1i // A new line' main.cc; touch -d yesterday main.cc");
  EXPECT_THAT(read("digested", "main.cc"), HasSubstr("has changed since the build"));
  EXPECT_EQ(read("digested", "copy/main.cc"), "");
}

TEST_F(CodeReaderTest, ReadsSourceAsEditorsSaveIt) {
  CodeReader reader(*OpenBinaryAt(ProgramPath("chain")));
  Shell("chmod 755 .");
  EXPECT_THAT(*reader.ReadSource(folder_.Write("dos.c",
                                               "\xef\xbb\xbf"
                                               "one\r\n\r\nthree")),
              ElementsAre("one", "", "three"));
  EXPECT_THAT(MessageOf(reader.ReadSource(folder_ / "gone.c").status()), HasSubstr("gone.c: No such file"));
  EXPECT_THAT(MessageOf(reader.ReadSource("./libc/x.c").status()), HasSubstr("not the directory"));
}

TEST_F(CodeReaderTest, ShowsNoSourceThatTheBinarysOwnerCannotRead) {
  if (geteuid() != 0) GTEST_SKIP() << "this needs root";
  Shell("cp " + ProgramPath("chain") +
        " app; chown 65534:65534 app; chmod 755 .; chmod 644 main.cc; chmod 600 other.cc");
  CodeReader reader(*Open("app"));
  EXPECT_TRUE(reader.ReadSource(folder_ / "main.cc").ok());
  EXPECT_THAT(MessageOf(reader.ReadSource(folder_ / "other.cc").status()),
              HasSubstr("user 65534 may not read it"));
}

class DisassemblyTest : public BuiltBinaryTest {
 protected:
  // `code` is the body of `f`, in a library that also has `g`. Each line ends in the flow and the target.
  std::vector<std::string> Listing(const std::string& compiler, const std::string& code, bool intel = false) {
    folder_.Write("f.s", ".type f, %function; .type g, %function\nf:\n" + code +
                             "\n.size f, .-f\ng: nop\n.size g, .-g\n");
    Shell(compiler + " -shared -nostdlib f.s -o f");
    const std::shared_ptr<Binary> binary = Open("f");
    const FunctionRange function = binary->FunctionAt(StartOf("f", "f"));
    const std::vector<Instruction> instructions =
        *CodeReader(*binary).Disassemble(function.start, function.size, {intel});
    std::vector<std::string> lines;
    for (const Instruction& instruction : instructions) {
      std::string line = instruction.mnemonic +
                         std::array{"", " jump", " call", " return"}[static_cast<int>(instruction.flow)];
      if (instruction.flow == Instruction::Flow::kPlain && !instruction.operands.empty())
        line += " " + instruction.operands;
      if (!instruction.target_symbol.empty()) {
        line += " " + instruction.target_symbol;
      } else if (instruction.target) {
        line += fmt::format(" +{}", *instruction.target - function.start);
      }
      lines.push_back(line);
    }
    return lines;
  }
};

TEST_F(DisassemblyTest, X86) {
  SKIP_UNLESS_X86_64();
  EXPECT_THAT(
      Listing("cc",
              "1: mov %rax, %rbx; jne 1b; call g; call *puts@GOTPCREL(%rip); jmp *%rax; jmp *0x10; ret"),
      ElementsAre("movq %rax, %rbx", "jne jump +0", "callq call g", "callq call puts", "jmpq jump",
                  "jmpq jump", "retq return"));
  EXPECT_THAT(Listing("cc", "mov %rax, %rbx; call g", true), ElementsAre("mov rbx, rax", "call call g"));
}

TEST_F(DisassemblyTest, StaysInStepOverUnknownVectorInstructions) {
  SKIP_UNLESS_X86_64();
  const auto lines = Listing(
      "cc",
      "vpternlogd $1, 4096(%rax,%rbx), %ymm17, %ymm18; kmovd %k1, %eax; vptestnmb %ymm16, %ymm16, %k0; ret");
  ASSERT_EQ(lines.size(), 4u);
  EXPECT_EQ(lines[3], "retq return");
}

TEST_F(DisassemblyTest, Aarch64) {
  SKIP_WITHOUT_TOOL("aarch64-linux-gnu-gcc");
  EXPECT_THAT(Listing("aarch64-linux-gnu-gcc",
                      "1: bic x0, x1, x2; tbz x0, 3, 1b; b.ne 1b; bl g; ret; .word 0x94000000"),
              ElementsAre("bic x0, x1, x2", "tbz jump +0", "b.ne jump +0", "bl call g", "ret return",
                          ".word 0x94000000"));
}

TEST_F(DisassemblyTest, ThumbAndArm) {
  SKIP_WITHOUT_TOOL("arm-linux-gnueabihf-gcc");
  for (const std::string mode : {" -Wa,-mthumb", ""}) {
    EXPECT_THAT(
        Listing("arm-linux-gnueabihf-gcc" + mode, ".syntax unified; 1: bls 1b; bl g; pop {r4, pc}; .word 7"),
        ElementsAre("bls jump +0", "bl call g", "pop return", ".word 0x00000007"));
  }
}

}  // namespace
}  // namespace ptop
