#include "ui/terminal/busy_watch.h"

#include <gtest/gtest.h>
#include <sys/eventfd.h>

#include <atomic>

#include "base/unique_fd.h"

namespace ptop {
namespace {

class BusyWatchTest : public testing::Test {
 protected:
  UniqueFd input_{eventfd(0, EFD_CLOEXEC)};
  std::atomic<int> said_ = 0;
  BusyWatch watch_{input_.get(), [this] {
                     ++said_;
                     said_.notify_one();
                   }};
};

TEST_F(BusyWatchTest, SpeaksOnceForEachSlowKey) {
  watch_.During(/*answers_key=*/true, [this] { said_.wait(0); });
  EXPECT_EQ(said_, 1);
  watch_.During(/*answers_key=*/true, [this] { said_.wait(1); });
  EXPECT_EQ(said_, 2);
}

TEST_F(BusyWatchTest, SpeaksForAKeyThatArrivesDuringARefresh) {
  watch_.During(/*answers_key=*/false, [this] {
    EXPECT_EQ(said_, 0);
    eventfd_write(input_.get(), 1);
    said_.wait(0);
  });
  EXPECT_EQ(said_, 1);
}

}  // namespace
}  // namespace ptop
