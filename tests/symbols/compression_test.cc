#include "symbols/elf/compression.h"

#include <gmock/gmock.h>
#include <lzma.h>

#include "symbols/elf/section_image.h"
#include "tests/support/compressed_records.h"
#include "tests/support/cost_cap.h"
#include "tests/support/elf_builder.h"

namespace ptop {
namespace {

// The bytes of a section that holds `packed` and claims to unpack to `size`.
StatusOr<std::string> UnpackedSection(const std::string& packed, uint64_t size) {
  constexpr uint32_t kZstd = 2;
  const std::string bytes = ByteWriter(false).Words({kZstd, size, 1}).Raw(packed).bytes();
  const std::string file = BuildElf(Arch::kX86_64, {{".debug_frame", bytes, SHT_PROGBITS, SHF_COMPRESSED}});
  const std::shared_ptr<const ElfFile> elf = ElfFile::Open(TargetFile::InMemory(file)).value();
  ASSIGN_OR_RETURN(const auto image, SectionImage::Create(elf, {elf->Section(".debug_frame")}));
  const Bytes unpacked = image->Load(0);
  if (image->failed()) return Failure("damaged");
  return std::string(AsText(unpacked));
}

TEST(Compression, ASectionUnpacksOnlyToTheSizeThatItClaimsAndWithinTheLimits) {
  const std::string text(1 << 20, 'x');
  const std::string packed = ZstdFrameOf(text);
  const std::string bomb = Repeated(packed, 4096);
  const CostCap cap(64);
  EXPECT_TRUE(UnpackedSection(packed, text.size()).value() == text);
  EXPECT_EQ(MessageOf(UnpackedSection(packed, text.size() + 1).status()), "damaged");
  EXPECT_EQ(MessageOf(UnpackedSection(bomb, text.size()).status()), "damaged");
  EXPECT_THAT(MessageOf(UnpackedSection(bomb, 400 << 20).status()), testing::HasSubstr("over 200 times"));
  EXPECT_THAT(MessageOf(UnpackedSection(bomb, uint64_t{4096} << 20).status()),
              testing::HasSubstr("limit of 512 MiB"));
}

TEST(Compression, XzStopsAtItsLimit) {
  const std::vector<uint8_t> zeros(2 << 20);
  std::vector<uint8_t> packed(4096);
  size_t size = 0;
  ASSERT_EQ(lzma_easy_buffer_encode(0, LZMA_CHECK_CRC32, nullptr, zeros.data(), zeros.size(), packed.data(),
                                    &size, packed.size()),
            LZMA_OK);
  const Bytes bytes = std::as_bytes(std::span(packed).first(size));
  const CostCap cap(64);
  EXPECT_EQ(UnpackXz(bytes, zeros.size()).value().size(), zeros.size());
  EXPECT_FALSE(UnpackXz(bytes, zeros.size() - 1));
}

}  // namespace
}  // namespace ptop
