#include "base/block_queue.h"

#include <gtest/gtest.h>

#include <cstring>
#include <random>
#include <thread>

namespace ptop {
namespace {

TEST(BlockQueueTest, CarriesWholeEntriesInOrderBetweenThreads) {
  constexpr uint32_t kEntries = 5000;
  BlockQueue queue;
  std::thread producer([&] {
    std::mt19937 random(7);
    for (uint32_t number = 0; number < kEntries; ++number) {
      const uint32_t head[2] = {number,
                                static_cast<uint32_t>(8 + random() % (number % 50 == 0 ? 60'000 : 500))};
      std::memcpy(queue.Append(head[1]), head, sizeof head);
      if (random() % 20 == 0) queue.Publish();
    }
    queue.Close();
  });
  uint32_t next = 0;
  for (Bytes block = queue.Take(); !block.empty(); block = queue.Take()) {
    ByteReader entries(block);
    while (!entries.rest().empty()) {
      EXPECT_EQ(entries.U32(), next++);
      entries.Take(entries.U32() - 8);
    }
    EXPECT_TRUE(entries.ok());
  }
  producer.join();
  EXPECT_EQ(next, kEntries);
  EXPECT_EQ(queue.backlog(), 0U);
}

TEST(BlockQueueTest, SmallPublicationsShareABlockWhileTheConsumerIsAway) {
  BlockQueue queue;
  for (int count = 0; count < 1000; ++count) {
    queue.Append(16);
    queue.Publish();
  }
  EXPECT_EQ(queue.backlog(), 16'000U);
  EXPECT_EQ(queue.Take().size(), 16'000U);
}

}  // namespace
}  // namespace ptop
