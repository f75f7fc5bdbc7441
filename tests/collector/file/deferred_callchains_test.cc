#include "collector/file/deferred_callchains.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace ptop {
namespace {

class DeferredCallchainsTest : public testing::Test {
 protected:
  using Chain = std::vector<uint64_t>;

  void Hold(int32_t tid, uint64_t kernel_frame, uint64_t cookie) {
    const Chain chain = {kernel_frame, kContextUserDeferred, cookie};
    const SampleRecord sample{.tid = tid, .callchain = chain};
    ASSERT_TRUE(DeferredCallchains::IsDeferred(sample));
    deferred_.Hold(sample);
  }

  std::vector<Chain> chains_;
  DeferredCallchains deferred_{[this](const SampleRecord& sample) {
    chains_.emplace_back(sample.callchain.begin(), sample.callchain.end());
  }};
};

TEST_F(DeferredCallchainsTest, OneRecordCompletesEverySampleWithItsCookie) {
  Hold(1, 0xa, 70);
  Hold(2, 0xb, 71);
  Hold(1, 0xc, 70);
  deferred_.Complete(70, Chain{5, 6});
  EXPECT_THAT(chains_,
              testing::ElementsAre(Chain{0xa, PERF_CONTEXT_USER, 5, 6}, Chain{0xc, PERF_CONTEXT_USER, 5, 6}));
}

TEST_F(DeferredCallchainsTest, ASampleWhoseRecordNeverComesCountsWithoutItsCookie) {
  Hold(1, 0xa, 70);
  Hold(1, 0xb, 71);
  EXPECT_THAT(chains_, testing::ElementsAre(Chain{0xa}));
  deferred_.GiveUpAll();
  EXPECT_THAT(chains_, testing::ElementsAre(Chain{0xa}, Chain{0xb}));
}

}  // namespace
}  // namespace ptop
