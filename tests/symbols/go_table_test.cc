#include <gmock/gmock.h>

#include "symbols/cfi/call_frame_info.h"
#include "symbols/code_reader.h"
#include "tests/symbols/built_binary.h"

namespace ptop {
namespace {

struct GoCase {
  const char* name;
  const char* build;
};

class GoTableTest : public BuiltBinaryTest, public testing::WithParamInterface<GoCase> {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_TOOL("go");
    SKIP_UNLESS_X86_64();
    folder_.Write("main.go",
                  "package main\n//go:noinline\nfunc work() { println(1) }\nfunc main() { work() }\n");
    Shell(
        fmt::format("export GOPROXY=off GOTOOLCHAIN=local; [ -n \"$HOME\" ] || export GOCACHE=$PWD/cache; {} "
                    "-o full main.go",
                    GetParam().build));
    const bool foreign = std::string_view(GetParam().name) == "arm64";
    if (foreign) SKIP_WITHOUT_TOOL("aarch64-linux-gnu-strip");
    Shell(std::string(foreign ? "aarch64-linux-gnu-" : "") + "strip full -o stripped");
    symbols_ = SymbolsOf("full");
    binary_ = Open("stripped");
  }

  AddressRange Named(const std::string& name) const {
    return symbols_.contains(name + ".abi0") && !symbols_.contains(name) ? symbols_.at(name + ".abi0")
                                                                         : symbols_.at(name);
  }

  void ExpectFramePointerSavedAtCalls(AddressRange function) const {
    const std::vector<Instruction> code =
        *CodeReader(*binary_).Disassemble(function.start, function.size, {});
    const auto call = std::find_if(code.begin(), code.end(), [](const Instruction& instruction) {
      return instruction.target_symbol == "runtime.printlock";
    });
    ASSERT_NE(call, code.end());
    const bool x86 = binary_->arch() == Arch::kX86_64;
    EXPECT_THAT(RuleText(binary_->RuleAt(call->address)),
                testing::HasSubstr(x86 ? " r6@-16 r16@-8" : " r29@"));
    // Until the instruction that saves it has run, its place holds something else.
    for (const Instruction& instruction : code) {
      if (!x86 || !instruction.operands.starts_with("%rbp")) continue;
      EXPECT_THAT(RuleText(binary_->RuleAt(instruction.address)), testing::Not(testing::HasSubstr("r6@")));
      break;
    }
  }

  std::map<std::string, AddressRange> symbols_;
  std::shared_ptr<Binary> binary_;
};

TEST_P(GoTableTest, AStrippedBinaryHasNamesAndRules) {
  EXPECT_TRUE(binary_->is_go());
  EXPECT_TRUE(binary_->has_symbol_table());
  const std::unique_ptr<CallFrameInfo> dwarf = CallFrameInfo::FromDebugFrame(Open("full")->files()->binary());
  ASSERT_TRUE(dwarf);
  for (const char* name : {"main.work", "main.main", "runtime.mallocgc", "runtime.main", "runtime.gcDrain"}) {
    const AddressRange function = Named(name);
    EXPECT_EQ(binary_->FunctionAt(function.end() - 1).symbol, name);
    EXPECT_EQ(binary_->FunctionAt(function.end() - 1).start, function.start);
    for (ElfAddress address = function.start; address + 16 < function.end(); address = address + 4)
      ASSERT_EQ(binary_->RuleAt(address).value().cfa_offset, dwarf->RuleAt(address).value().cfa_offset)
          << name;
  }
  EXPECT_EQ(RuleText(binary_->RuleAt(Named("runtime.goexit").start)), "root");
  EXPECT_EQ(RuleText(binary_->RuleAt(Named("runtime.mstart").start)), "root");
  EXPECT_EQ(RuleText(binary_->RuleAt(Named("runtime.systemstack").start + 8)), "none");
  ExpectFramePointerSavedAtCalls(Named("main.work"));
}

INSTANTIATE_TEST_SUITE_P(
    All, GoTableTest,
    testing::Values(GoCase{"plain", "go build"}, GoCase{"pie", "go build -buildmode=pie"},
                    GoCase{"external_pie", "go build -buildmode=pie -ldflags=-linkmode=external"},
                    GoCase{"arm64", "GOARCH=arm64 go build"}),
    [](const auto& test) { return std::string(test.param.name); });

}  // namespace
}  // namespace ptop
