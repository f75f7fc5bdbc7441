#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <filesystem>

#include "base/files.h"
#include "base/hash.h"
#include "daemon/attach/attach_source.h"
#include "daemon/history/read_only_history.h"
#include "tests/daemon/fixtures.h"

namespace ptop {
namespace {

// A copy of a running daemon's directory, whose intervals are still only in the log.
class CopiedStateDirectory : public testing::Test {
 protected:
  CopiedStateDirectory() {
    AddInterval(*history_, TestPiece({{"main;a", 300}}, Interval(0)));
    AddInterval(*history_, TestPiece({{"main;b", 500}}, Interval(2)));
    history_->AwaitWriter();
    std::filesystem::copy(directory_ / "state", copy_);
  }

  static TimeRange Interval(int64_t index) {
    return {kMidnight + index * 10 * kSecond, kMidnight + (index + 1) * 10 * kSecond};
  }
  static StatusOr<std::unique_ptr<AttachSource>> Attach(const std::string& path,
                                                        std::optional<TimeRange> window = {}) {
    return AttachSource::Open({.state_directory = path}, window);
  }
  static uint64_t SamplesAt(const std::string& path, std::optional<TimeRange> window = {}) {
    return SamplesIn(Attach(path, window).value()->store().Export({}));
  }
  std::map<std::string, std::string> StateOfCopy() const {
    std::map<std::string, std::string> state = {{copy_, ""}};
    for (const auto& entry : std::filesystem::directory_iterator(copy_))
      state[entry.path()] = std::to_string(HashText(ReadFile(entry.path()).value()));
    for (auto& [path, text] : state) {
      struct stat file {};
      stat(path.c_str(), &file);
      text += fmt::format(" changed at {}.{}", file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
    }
    return state;
  }

  TempDir directory_;
  const std::string copy_ = directory_ / "a copy?#%41";
  std::unique_ptr<History> history_ = History::Open(directory_ / "state", {}).value();
};

TEST_F(CopiedStateDirectory, IsReadWholeAndLeftAsItIs) {
  ASSERT_GT(std::filesystem::file_size(copy_ + "/history.db-wal"), 0);
  for (const char* left_out : {"nothing", "history.db-shm"}) {
    std::filesystem::remove(copy_ + "/" + left_out);
    const std::map<std::string, std::string> before = StateOfCopy();
    EXPECT_EQ(SamplesAt(copy_), 800);
    EXPECT_EQ(SamplesAt(copy_ + "/history.db", Interval(2)), 500);
    EXPECT_THAT(Attach(copy_).value()->Load({kMidnight, kMidnight + 30 * kSecond}, 3),
                testing::ElementsAre(0.3, std::nullopt, 0.5));
    EXPECT_EQ(StateOfCopy(), before);
  }
}

TEST_F(CopiedStateDirectory, GainsNoLogIfTheDaemonHadStopped) {
  history_.reset();
  std::filesystem::remove_all(copy_);
  std::filesystem::copy(directory_ / "state", copy_);
  const std::map<std::string, std::string> before = StateOfCopy();
  ASSERT_EQ(before.size(), 2);
  EXPECT_EQ(SamplesAt(copy_), 800);
  EXPECT_EQ(StateOfCopy(), before);
}

TEST_F(CopiedStateDirectory, TheOriginalCanBeReadBesideItsDaemon) {
  ReadOnlyHistory earlier(directory_ / "state");
  EXPECT_FALSE(earlier.Outdated());
  AddInterval(*history_, TestPiece({{"main;c", 1}}, Interval(3)));
  history_->AwaitWriter();
  EXPECT_TRUE(earlier.Outdated());
  EXPECT_EQ(SamplesAt(directory_ / "state"), 801);
}

TEST_F(CopiedStateDirectory, AnythingElseGetsAClearError) {
  using testing::HasSubstr;
  const auto error = [](const std::string& path) { return MessageOf(Attach(path).status()); };
  EXPECT_THAT(error(directory_ / "absent"), HasSubstr("give a daemon's state directory"));
  EXPECT_FALSE(std::filesystem::exists(directory_ / "absent"));
  EXPECT_THAT(error(directory_.Write("notes", std::string(8192, 'x'))), HasSubstr("not a database"));
  ASSERT_EQ(mkfifo((directory_ / "history.db").c_str(), 0600), 0);
  EXPECT_THAT(error(directory_.path()), HasSubstr("not a regular file"));
  ASSERT_TRUE(Database::Open(copy_ + "/history.db")->Script("PRAGMA user_version = 2").ok());
  EXPECT_THAT(error(copy_), HasSubstr("upgrade ptop"));
}

}  // namespace
}  // namespace ptop
