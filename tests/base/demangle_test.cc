#include "base/demangle.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <string>

namespace ptop {
namespace {

TEST(DisplayName, DemanglesOcamlAsPerfDoes) {
  EXPECT_EQ(DisplayName("camlStdlib__List__map_236"), "Stdlib.List.map_236");
  EXPECT_EQ(DisplayName("camlHot__$2b$2b$2b_81"), "Hot.+++_81");
  EXPECT_EQ(DisplayName("camlStdlib__List.map_236"), "Stdlib.List.map_236");
  EXPECT_EQ(DisplayName("camlHot__$1b$"), "Hot.\\x1b$");
  EXPECT_EQ(DisplayName("caml_alloc__small"), "caml_alloc__small");
  EXPECT_EQ(DisplayName("camlHot__f_1", NameStyle::kRaw), "camlHot__f_1");
}

TEST(DisplayName, DemanglesD) {
  EXPECT_EQ(DisplayName("_D3app4spinFiZv"), "app.spin");
  EXPECT_EQ(DisplayName("_D3app4spinFiZv", NameStyle::kSignature), "app.spin(int)");
  EXPECT_EQ(DisplayName("_D3app3Box4sizeMxFZi"), "app.Box.size");
  EXPECT_EQ(DisplayName("_D3app__T3maxTiZQhFiiZi"), "app.max!(int).max");
  EXPECT_EQ(DisplayName("_Dmain"), "D main");
  EXPECT_EQ(DisplayName("_DYNAMIC"), "_DYNAMIC");
}

TEST(DisplayName, DemanglesAdaOnlyWhereItIsAda) {
  EXPECT_EQ(DisplayName("shop__carts__total", NameStyle::kPlain, "ada"), "shop.carts.total");
  EXPECT_EQ(DisplayName("__gnat_malloc", NameStyle::kPlain, "ada"), "__gnat_malloc");
  EXPECT_EQ(DisplayName("_ada_shop"), "shop");
  EXPECT_EQ(DisplayName("uv__io_poll"), "uv__io_poll");
}

TEST(DisplayName, DropsTheNumbersOfLinkTimeOptimisation) {
  EXPECT_EQ(DisplayName("_RNvCs1234_7mycrate4main.llvm.1234567"), "mycrate::main");
  EXPECT_EQ(DisplayName("_ZL4spini.__uniq.99.llvm.12.cold"), "spin.cold");
  EXPECT_EQ(DisplayName("spin.llvm.12"), "spin");
  EXPECT_EQ(DisplayName("spin.llvm.12", NameStyle::kRaw), "spin.llvm.12");
  EXPECT_EQ(DisplayName("tinygo.llvm.Build"), "tinygo.llvm.Build");
}

TEST(DisplayName, DemanglesEachOfFoldedNames) {
  EXPECT_EQ(DisplayName("_Z3hotv|_Z4coldi|..."), "hot|cold|...");
  EXPECT_EQ(DisplayName("<Main>g__Local|0_0"), "<Main>g__Local|0_0");
}

TEST(DisplayName, DemanglesLongCppNames) {
  std::string symbol = "_Z4wideIJ", name = "wide<";
  for (int tag = 100; tag < 1000; ++tag) {
    symbol += fmt::format("6tag{}", tag);
    name += fmt::format("{}tag{}", tag == 100 ? "" : ", ", tag);
  }
  EXPECT_EQ(DisplayName(symbol + "EEvv"), name + ">");
}

TEST(DisplayName, LeavesNamesThatWouldExhaustADemangler) {
  const std::string deep = "_Z1f" + std::string(60'000, 'P') + "i";
  EXPECT_EQ(DisplayName(deep, NameStyle::kFull), deep);
  // Each associative array has the one before it as both key and value.
  std::string doubling = "_D1fFHiiHQeQg";
  for (int level = 0; level < 60; ++level) doubling += "HQgQi";
  EXPECT_EQ(DisplayName(doubling + "Zv"), doubling + "Zv");
}

}  // namespace
}  // namespace ptop
