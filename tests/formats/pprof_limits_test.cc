#include <gmock/gmock.h>
#include <zlib.h>

#include <protozero/pbf_writer.hpp>

#include "formats/pprof.h"
#include "formats/pprof_tables.h"
#include "tests/support/cost_cap.h"
#include "tests/support/from_pprof.h"

namespace ptop {
namespace {

using testing::HasSubstr;

std::string PprofBytesField(uint32_t field, const std::string& bytes) {
  std::string out;
  protozero::pbf_writer(out).add_bytes(field, bytes);
  return out;
}

std::string PprofEntry(uint32_t field, std::initializer_list<std::pair<uint32_t, uint64_t>> numbers) {
  std::string entry;
  for (const auto& [number, value] : numbers) protozero::pbf_writer(entry).add_uint64(number, value);
  return PprofBytesField(field, entry);
}

// One sample type, whose name is string 1 and whose unit is string 2.
std::string PprofStart(const std::string& name = "things", const std::string& unit = "count") {
  return PprofBytesField(6, "") + PprofBytesField(6, name) + PprofBytesField(6, unit) +
         PprofEntry(1, {{1, 1}, {2, 2}});
}

std::string PprofErrorOf(const std::string& bytes) { return MessageOf(FromPprof(bytes).status()); }

TEST(PprofLimits, AGzipBomb) {
  SKIP_LARGE_INPUT_IN_GUEST();
  // After a full flush, a block stands on its own and can be repeated.
  std::string zeros(1 << 20, '\0'), block(1 << 16, '\0');
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(zeros.data()),
                  .avail_in = static_cast<uInt>(zeros.size()),
                  .next_out = reinterpret_cast<Bytef*>(block.data()),
                  .avail_out = static_cast<uInt>(block.size())};
  ASSERT_EQ(deflateInit2(&stream, Z_BEST_COMPRESSION, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY), Z_OK);
  deflate(&stream, Z_FULL_FLUSH);
  block.resize(stream.total_out);
  deflateEnd(&stream);
  const CostCap cap(1024);
  EXPECT_THAT(PprofErrorOf(Gzip("").substr(0, 10) + Repeated(block, 8000)), HasSubstr("limit of 512 MiB"));
}

TEST(PprofLimits, GzipInsideGzip) { EXPECT_FALSE(FromPprof(Gzip(Gzip(PprofStart()))).ok()); }

TEST(PprofLimits, EntriesAndTheirSize) {
  SKIP_LARGE_INPUT_IN_GUEST();
  const std::string many = Repeated(PprofBytesField(6, ""), pprof::kMaxEntries + 1);
  const CostCap cap(64);
  EXPECT_THAT(PprofErrorOf(many), HasSubstr("limit of 33554432 entries"));
  EXPECT_THAT(PprofErrorOf(PprofStart() + PprofBytesField(2, std::string(pprof::kMaxEntryBytes + 1, 1))),
              HasSubstr("limit of 4194304 bytes in one entry"));
}

TEST(PprofLimits, SampleTypesSufficeForEveryEventOfARecording) {
  const CostCap cap(64);
  const Profile profile{.names = std::make_shared<Names>(), .events = {4096, Profile::Event()}};
  const std::string bytes = EncodePprof(profile);
  EXPECT_EQ(PprofErrorOf(bytes), "");
  EXPECT_THAT(PprofErrorOf(bytes + PprofEntry(1, {})), HasSubstr("limit of 8192 sample types"));
}

TEST(PprofLimits, FramesThatInliningMultiplies) {
  const std::string location = "\x08\x01" + Repeated(PprofEntry(4, {{1, 1}}), 20'000);
  const std::string sample = PprofBytesField(1, std::string(20'000, 1)) + "\x10\x01";
  const CostCap cap(64);
  EXPECT_THAT(PprofErrorOf(PprofStart() + PprofEntry(5, {{1, 1}}) + PprofBytesField(4, location) +
                           PprofBytesField(2, sample)),
              HasSubstr("limit of 134217728 frames"));
}

TEST(PprofLimits, OneLongStringThatEverythingRefersTo) {
  std::string functions, mappings;
  for (uint64_t id = 1; id <= 20'000; ++id) {
    functions += PprofEntry(5, {{1, id}, {2, 1}, {4, 1}});
    mappings += PprofEntry(3, {{1, id}, {5, 1}, {1002, id}});
  }
  const std::string start = PprofStart(std::string(4 << 20, 'n'));
  const CostCap cap(192);
  EXPECT_EQ(FromPprof(start + functions).value().events[0].description.name.size(), kMaxNameBytes);
  EXPECT_THAT(PprofErrorOf(start + mappings), HasSubstr("names of mappings"));
}

TEST(PprofLimits, TotalsThatWouldWrap) {
  const std::string largest = PprofEntry(2, {{2, INT64_MAX}});
  EXPECT_EQ(PprofErrorOf(PprofStart() + Repeated(largest, 2)), "");
  EXPECT_THAT(PprofErrorOf(PprofStart() + Repeated(largest, 3)), HasSubstr("more than 64 bits"));
  EXPECT_THAT(PprofErrorOf(PprofStart("wall", "seconds") + largest), HasSubstr("more than 64 bits"));
}

}  // namespace
}  // namespace ptop
