// Functions get the names that their authors would give them.
#include <gmock/gmock.h>

#include <string>

#include "base/demangle.h"
#include "tests/symbols/built_binary.h"

namespace ptop {
namespace {

class AuthorsNames : public BuiltBinaryTest {
 protected:
  // Of the function around a symbol of the file.
  std::string NameAt(const std::string& file, const std::string& symbol) const {
    return DisplayName(Open(file)->FunctionAt(StartOf(file, symbol)).symbol);
  }
};

TEST_F(AuthorsNames, AnAssemblersLabelsBelongToTheirFunction) {
  SKIP_UNLESS_X86_64();
  // The first function has the symbols that NASM would write.
  folder_.Write("labels.s", R"(
    .globl kern, sum; .type kern, @function
    kern: push %rbx
    kern.loop: dec %ecx; jnz kern.loop; jmp kern.tail
    kern.tail: pop %rbx; ret
    sum: test %edi, %edi; jz nothing
    again: dec %edi; call helper; jnz again; ret
    nothing: xor %eax, %eax; ret
    .p2align 4
    callback: ret
    helper: inc %eax
    helpers_end: ret
  )");
  Shell("cc -shared -nostdlib labels.s -o labels");
  for (const auto& [label, function] : {std::pair{"kern.loop", "kern"},
                                        {"kern.tail", "kern"},
                                        {"again", "sum"},
                                        {"nothing", "sum"},
                                        {"callback", "callback"},
                                        {"helper", "helper"},
                                        {"helpers_end", "helper"}})
    EXPECT_EQ(NameAt("labels", label), function) << label;
  const ElfAddress kern = StartOf("labels", "kern");
  EXPECT_THAT(Open("labels")->FunctionAt(kern),
              testing::FieldsAre("kern", kern, StartOf("labels", "sum") - kern));
}

TEST_F(AuthorsNames, InAStrippedFileASymbolWithoutASizeEndsWithItsCode) {
  SKIP_UNLESS_X86_64();
  folder_.Write("fill.s", R"(
    .globl fill; .type fill, @function
    fill: test %edi, %edi; jz empty; ret
    empty: xor %eax, %eax; ret
    hidden: ret
  )");
  Shell("cc -shared -nostdlib fill.s -o full; strip full -o stripped");
  EXPECT_EQ(Open("stripped")->FunctionAt(StartOf("full", "empty")).symbol, "fill");
  EXPECT_EQ(Open("stripped")->FunctionAt(StartOf("full", "hidden")).symbol, "");
}

TEST_F(AuthorsNames, OfAliasesItIsTheOneThatProgramsCall) {
  folder_.Write("lib.c", R"(
    int __lib_release(int x) { return x + 1; }
    int release(int) __attribute__((alias("__lib_release")));
    int __old(int) __attribute__((alias("__lib_release")));
    __asm__(".symver __old, drop@V1");
    int __take(int x) { return x * 3; }
    int take(int) __attribute__((weak, alias("__take")));
    int take64(int) __attribute__((weak, alias("__take")));
  )");
  folder_.Write("versions",
                "V1 { global: drop; }; V2 { global: release; take*; __lib*; __take; local: __old; } V1;");
  Shell("cc -O2 -shared -fPIC lib.c -Wl,--version-script=versions -o full; strip full -o stripped");
  for (const char* file : {"full", "stripped"}) {
    EXPECT_EQ(Open(file)->FunctionAt(StartOf("full", "__lib_release")).symbol, "release") << file;
    EXPECT_EQ(Open(file)->FunctionAt(StartOf("full", "__take")).symbol, "take") << file;
  }
}

TEST_F(AuthorsNames, FoldedCodeShowsThatItHasSeveralNames) {
  SKIP_WITHOUT_TOOL("ld.lld");
  folder_.Write("same.cc", R"(
    #define KEEP __attribute__((noipa))
    KEEP int never_called(int x) { return x * 7; }
    KEEP int hot(int x) { return x * 7; }
    extern "C" KEEP int plain(int x) { return x * 9; }
    extern "C" KEEP int other(int x) { return x * 9; }
    template <int N> KEEP int many(int x) { return x * 11; }
    struct Box { Box(); int size; };
    Box::Box() : size(5) {}
    int main() { return many<1>(0) + many<2>(0) + many<3>(0) + many<4>(0); }
  )");
  Shell("c++ -O2 -w -ffunction-sections -fuse-ld=lld -Wl,--icf=all same.cc -o same");
  EXPECT_EQ(NameAt("same", "_Z3hoti"), "hot|never_called");
  EXPECT_EQ(NameAt("same", "plain"), "other|plain");
  EXPECT_EQ(NameAt("same", "_Z4manyILi4EEii"), "many<1>|many<2>|many<3>|...");
  EXPECT_EQ(NameAt("same", "_ZN3BoxC1Ev"), "Box::Box");
}

TEST_F(AuthorsNames, AnAdaProgramIsKnownByItsRunTimeLibrary) {
  Shell(
      "echo 'void __gnat_initialize(void); void f(void) { __gnat_initialize(); }' > a.c; cc -shared -fPIC "
      "a.c -o ada;"
      "cc $P/chain.c -o plain");
  EXPECT_TRUE(Open("ada")->has_ada());
  EXPECT_FALSE(Open("plain")->has_ada());
}

}  // namespace
}  // namespace ptop
