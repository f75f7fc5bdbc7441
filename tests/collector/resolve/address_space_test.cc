#include "collector/resolve/address_space.h"

#include <gmock/gmock.h>

#include <array>
#include <random>

#include "collector/resolve/proc_files.h"

namespace ptop {
namespace {

TEST(AddressSpace, TheNewestMappingWinsAndOffsetsSurviveCuts) {
  std::mt19937 random(3);
  AddressSpace space;
  std::array<std::pair<std::string, uint64_t>, 64> expected;
  for (int round = 0; round < 300; ++round) {
    const uint64_t start = random() % expected.size();
    const uint64_t length = random() % std::min<uint64_t>(12, expected.size() - start);
    const uint64_t offset = random() % 100;
    const std::string path = "/" + std::to_string(round);
    space.Insert(Mapping::Of({.start = {start}, .length = length, .offset = {offset}, .path = path}));
    for (uint64_t i = 0; i < length; ++i) expected[start + i] = {path, offset + i};
    for (uint64_t address = 0; address < expected.size(); ++address) {
      const Mapping* found = space.Find({address});
      ASSERT_EQ(found ? found->file->path : "", expected[address].first);
      ASSERT_EQ(found ? found->offset.value + address - found->start.value : 0, expected[address].second);
    }
  }
}

TEST(AddressSpace, ACopyGoesItsOwnWay) {
  AddressSpace parent;
  parent.Insert(Mapping::Of({.start = {0x1000}, .length = 0x1000, .path = "/a"}));
  AddressSpace child = parent;
  child.Insert(Mapping::Of({.start = {0x1000}, .length = 0x1000, .path = "/b"}));
  EXPECT_EQ(parent.Find({0x1000})->file->path, "/a");
  EXPECT_EQ(child.Find({0x1000})->file->path, "/b");
}

TEST(AddressSpace, ItsMaskStripsPointerSignatures) {
  AddressSpace space;
  space.Insert(Mapping::Of({.start = {0xffff9a000000}, .length = 0x1000, .path = "/libc"}));
  EXPECT_EQ(0x0035aaaabbbbccccU & space.CodeAddressMask(), 0xaaaabbbbccccU);
}

TEST(ProcMaps, KeepsCodeAndWholePaths) {
  const std::vector<Mapping> mappings = ParseProcMaps(
      "1000-2000 r--p 00000000 fe:01 77    /bin/a b (deleted)\n"
      "2000-3000 r-xp 00001000 fe:01 77    /bin/a b (deleted)\n"
      "5000-6000 rwxp 00000000 00:00 0 \n",
      /*with_data=*/false);
  ASSERT_EQ(mappings.size(), 2U);
  EXPECT_EQ(mappings[0].file->path, "/bin/a b (deleted)");
  EXPECT_EQ(mappings[0].offset.value, 0x1000U);
  EXPECT_EQ(mappings[0].file->inode, 77U);
  EXPECT_EQ(mappings[0].file->device, 0xfe01U);
  EXPECT_TRUE(mappings[1].file->generated);
}

}  // namespace
}  // namespace ptop
