#include "collector/modules/address_space.h"

#include <gmock/gmock.h>

#include <random>

#include "collector/proc/proc_files.h"
#include "tests/support/cost_cap.h"

namespace ptop {
namespace {

// An address space, and what it should have at each byte.
struct ModelledSpace {
  void Map(uint64_t start, uint64_t length, uint64_t offset, uint64_t inode) {
    space.Insert(
        Mapping::Of({.start = {start}, .length = length, .offset = {offset}, .path = "/a", .inode = inode}));
    for (uint64_t i = 0; i < length; ++i) bytes[start + i] = {inode, offset + i};
  }
  bool Agrees() const {
    for (uint64_t address = 0; address < bytes.size(); ++address) {
      std::pair<uint64_t, uint64_t> got;
      if (const Mapping* found = space.Find({address}))
        got = {found->file->inode, found->offset.value + address - found->start.value};
      if (got != bytes[address]) return false;
    }
    return true;
  }

  AddressSpace space;
  std::vector<std::pair<uint64_t, uint64_t>> bytes{8192};
};

TEST(AddressSpace, TheNewestMappingWinsAndOffsetsSurviveCuts) {
  std::mt19937 random(3);
  ModelledSpace model;
  for (uint64_t inode = 1; inode <= 20'000; ++inode) {
    const uint64_t start = random() % model.bytes.size();
    const uint64_t room = model.bytes.size() - start;
    const uint64_t length = random() % std::min<uint64_t>(inode % 4000 == 0 ? room : 6, room);
    if (inode % 1000 != 0) {
      model.Map(start, length, random() % 100, inode);
      continue;
    }
    const ModelledSpace forked = model;
    model.Map(start, length, 0, inode);
    ASSERT_TRUE(model.Agrees() && forked.Agrees()) << inode;
  }
  model.Map(0, model.bytes.size(), 0, 1);
  EXPECT_TRUE(model.Agrees());
  EXPECT_EQ(model.space.mappings().size(), 1U);
}

TEST(AddressSpace, ManyForksOfManyMappingsCostLittleEach) {
  constexpr uint64_t kMany = 20'000;
  const CostCap cap(192);
  AddressSpace parent;
  for (uint64_t page = kMany; page > 0; --page)
    parent.Insert(Mapping::Of({.start = {page * 2}, .length = 1, .path = "/a"}));
  std::vector<AddressSpace> children(kMany, parent);
  for (AddressSpace& child : children) child.Insert(Mapping::Of({.start = {5}, .length = 1, .path = "/b"}));
  EXPECT_EQ(children.back().mappings().size(), kMany + 1);
  EXPECT_EQ(parent.mappings().size(), kMany);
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
  const std::vector<MmapRecord> records = ParseProcMaps(
      "1000-2000 r--p 00000000 fe:01 77    /bin/a b (deleted)\n"
      "2000-3000 r-xp 00001000 fe:01 77    /bin/a b (deleted)\n"
      "5000-6000 rwxp 00000000 00:00 0 \n",
      /*with_data=*/false);
  ASSERT_EQ(records.size(), 2U);
  const Mapping mappings[] = {Mapping::Of(records[0]), Mapping::Of(records[1])};
  EXPECT_EQ(mappings[0].file->path, "/bin/a b (deleted)");
  EXPECT_EQ(mappings[0].offset.value, 0x1000U);
  EXPECT_EQ(mappings[0].file->inode, 77U);
  EXPECT_EQ(mappings[0].file->device, 0xfe01U);
  EXPECT_TRUE(mappings[1].file->generated);
}

}  // namespace
}  // namespace ptop
