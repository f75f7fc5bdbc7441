#include "daemon/history/history.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <random>

#include "base/files.h"
#include "base/time_range.h"
#include "tests/daemon/fixtures.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TimeRange TenSeconds(int64_t index) {
  return {kMidnight + index * 10 * kSecond, kMidnight + (index + 1) * 10 * kSecond};
}

class HistoryTest : public testing::Test {
 protected:
  History& Open(const Retention& retention = {}) {
    history_.reset();
    history_ = History::Open(state(), retention).value();
    return *history_;
  }
  std::string state() const { return directory_ / "state"; }
  std::string database() const { return state() + "/history.db"; }
  std::vector<std::string> Files(std::string_view prefix) const {
    std::vector<std::string> paths;
    for (const auto& entry : std::filesystem::directory_iterator(state())) {
      if (entry.path().filename().string().starts_with(prefix)) paths.push_back(entry.path());
    }
    return paths;
  }
  void Overwrite(size_t offset, const std::string& bytes) const {
    ASSERT_GT(pwrite(UniqueFd(open(database().c_str(), O_WRONLY)).get(), bytes.data(), bytes.size(), offset),
              0);
  }

  // Over the directory, and seen by this process alone.
  bool MountSmallDisk() const {
    return unshare(CLONE_NEWNS) == 0 && mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
           mount("tmpfs", directory_.path().c_str(), "tmpfs", 0, "size=2m") == 0;
  }
  void FillDisk() const {
    const UniqueFd filler(open((directory_ / "filler").c_str(), O_WRONLY | O_CREAT, 0600));
    EXPECT_FALSE(WriteAll(filler.get(), std::string(3 << 20, 'x')).ok());
  }

  CapturedLog log_;
  TempDir directory_;
  std::unique_ptr<History> history_;
};

TEST_F(HistoryTest, KeepsIntervalsPrivatelyAcrossARestart) {
  AddInterval(Open(), TestPiece({{"main;a", 3}}, TenSeconds(0)));
  ASSERT_TRUE(history_->AddSlice(TestPiece({{"main;open", 100}}, TenSeconds(1))).ok());
  EXPECT_EQ(SamplesIn(*history_), 103);
  for (const std::string& path : Files("")) {
    EXPECT_EQ(static_cast<int>(std::filesystem::status(path).permissions()), 0600) << path;
  }
  EXPECT_EQ(static_cast<int>(std::filesystem::status(state()).permissions()), 0700);
  EXPECT_EQ(SamplesIn(Open()), 3);
  EXPECT_EQ(history_->Extent(), TenSeconds(0));
}

TEST_F(HistoryTest, RefusesASecondDaemon) {
  Open();
  EXPECT_THAT(MessageOf(History::Open(state(), {}).status()), HasSubstr("another ptop daemon"));
}

TEST_F(HistoryTest, RefusesANewerVersionAndLeavesItUntouched) {
  AddInterval(Open(), TestPiece({{"a"}}, TenSeconds(0)));
  history_.reset();
  ASSERT_TRUE(Database::Open(database())->Script("PRAGMA user_version = 2").ok());  // It stays in the log.
  const auto content = [&] { return ReadFile(database()).value() + ReadFile(database() + "-wal").value(); };
  const std::string before = content();
  EXPECT_THAT(MessageOf(History::Open(state(), {}).status()), HasSubstr("version 2"));
  EXPECT_TRUE(content() == before);
}

TEST_F(HistoryTest, SetsADamagedStoreAside) {
  // The header, the first table, and a profile that only its roll-up reads.
  for (const int kind : {0, 1, 2}) {
    history_.reset();
    std::filesystem::remove_all(state());
    const PackedProfile first = TestPiece(NoisyStacks(20, 1), TenSeconds(0));
    AddInterval(Open(), first);
    history_.reset();
    const size_t profile = ReadFile(database())->find(first.packed->substr(100, 50));
    Overwrite(kind == 0 ? 0 : kind == 1 ? 2 * 4096 : profile, std::string(50, '\xee'));

    AddInterval(Open(), TestPiece({{"a", 5}}, TenSeconds(6)));
    history_->AwaitWriter();
    AddInterval(*history_, TestPiece({{"a", 7}}, TenSeconds(7)));
    history_->AwaitWriter();
    EXPECT_EQ(history_->Trouble(), "");
    EXPECT_EQ(SamplesIn(*history_, TenSeconds(7)), 7) << kind;
    EXPECT_FALSE(Files("damaged-").empty()) << kind;
  }
  EXPECT_THAT(log_.text(), HasSubstr("history is damaged"));
}

TEST_F(HistoryTest, KeepsOnlySoManyDamagedStores) {
  for (size_t round = 0; round <= StateDirectory::kMostDamagedStores; ++round) {
    std::filesystem::create_directory(state());
    history_.reset();
    directory_.Write("state/history.db", std::string(8192, 'x'));
    Open().AwaitWriter();
  }
  EXPECT_THAT(history_->Trouble(), HasSubstr("check the disk"));
  AddInterval(*history_, TestPiece({{"a", 5}}, TenSeconds(0)));
  history_->AwaitWriter();
  const std::vector<std::string> damaged = Files("damaged-");
  EXPECT_THAT(damaged, testing::Contains(testing::EndsWith(".db")).Times(StateDirectory::kMostDamagedStores));
  for (const std::string& path : damaged) std::filesystem::remove(path);
  AddInterval(*history_, TestPiece({{"a", 7}}, TenSeconds(1)));
  EXPECT_TRUE(Eventually([&] { return history_->Trouble().empty(); }));
  EXPECT_EQ(SamplesIn(Open()), 12);
}

TEST_F(HistoryTest, EveryWindowHasEachOfItsSamplesOnce) {
  // Bursts of intervals over three days, so that every tier has roll-ups.
  std::mt19937 random(3);
  std::map<int64_t, uint64_t> samples_at;
  Open();
  for (int64_t index = 0; index < 3 * 8640; index += random() % 4 == 0 ? random() % 1500 : 1) {
    if (!samples_at.emplace(index, 1 + random() % 1000).second) continue;
    AddInterval(*history_, TestPiece({{"main;a", samples_at[index]}}, TenSeconds(index)));
  }
  history_->AwaitWriter();
  history_.reset();
  HistoryStore store = HistoryStore::Open(database(), "boot", Moment::Now()).value();
  EXPECT_EQ(store.Roots()->front().tier, kTopTier);
  for (int round = 0; round < 60; ++round) {
    const int64_t begin = kMidnight + random() % (3 * 86400) * kSecond;
    const TimeRange window = {begin,
                              begin + static_cast<int64_t>(1 + random() % (1 << (round % 18))) * kSecond};
    const bool ample = round % 2 == 0;
    TimeRange covered;
    uint64_t samples = 0, expected = 0;
    const std::vector<StoredProfile> cover = CoverWindow(store, window, ample ? kWindowReadBytes : 0).value();
    for (const StoredProfile& span : cover) {
      covered = Hull(covered, span.range);
      samples += SamplesIn(UnpackProfile(store.ProfileOf(span).value()).value());
      EXPECT_TRUE(!ample || span.tier == 0);
      EXPECT_LE(NanosIn(span.range) - OverlapNanos(span.range, window),
                std::max(10 * kSecond, NanosIn(window) / 100));
    }
    for (const auto& [index, count] : samples_at) {
      if (OverlapNanos(TenSeconds(index), Hull(window, covered)) > 0) expected += count;
    }
    EXPECT_EQ(samples, expected) << round;
  }
}

TEST_F(HistoryTest, GivesUpDetailAndNotTotalsToStayWithinItsSize) {
  constexpr int kIntervals = 61;
  constexpr int64_t kMaxBytes = 3 << 20;
  Open({.max_bytes = kMaxBytes});
  for (int i = 0; i < kIntervals; ++i) {
    AddInterval(*history_, TestPiece(NoisyStacks(400, i), TenSeconds(i)));
    history_->AwaitWriter();
  }
  EXPECT_EQ(SamplesIn(*history_), kIntervals * 400);
  // The oldest interval is now part of a coarser profile, and the timeline still has it alone.
  EXPECT_GT(SamplesIn(*history_, TenSeconds(0)), 400);
  EXPECT_EQ(SamplesIn(*history_, TenSeconds(kIntervals - 1)), 400);
  EXPECT_THAT(history_->Load({kMidnight - 10 * kSecond, kMidnight + 10 * kSecond}, 2).value(),
              ElementsAre(std::nullopt, testing::Optional(testing::DoubleEq(0.4))));
  history_->SetRetention({.max_bytes = kMaxBytes / 4});
  history_->AwaitWriter();
  history_.reset();
  EXPECT_LE(std::filesystem::file_size(database()), kMaxBytes / 4);
}

TEST_F(HistoryTest, ExpiresByAgeAndNotByTheDate) {
  const int64_t now = Moment::Now().boot;
  Open({.keep_nanos = 60 * kHour});
  for (int minute = 0; minute < 90; ++minute) {
    const int64_t age = (90 - minute) * kHour - kHour / 2;
    AddInterval(*history_, TestPiece({{"a"}}, TenSeconds(minute * 6), now - age));
  }
  // The clock is set a year ahead, and then back to where intervals are already.
  AddInterval(*history_, TestPiece({{"a", 1000}}, TenSeconds(365 * 8640)));
  AddInterval(*history_, TestPiece({{"a", 10'000}}, TenSeconds(89 * 6)));
  history_->AwaitWriter();
  EXPECT_EQ(SamplesIn(*history_), 11'060);
  EXPECT_EQ(SamplesIn(*history_, TenSeconds(89 * 6)), 10'001);
}

TEST_F(HistoryTest, AgesWhileTheMachineIsOff) {
  const std::string path = directory_ / "history.db";
  ASSERT_TRUE(HistoryStore::Open(path, "first", {kMidnight, 0, kHour})
                  ->AddInterval(TestPiece({{"a"}}, TenSeconds(0), kHour))
                  .ok());
  const auto expires = [&](const std::string& boot, int64_t wall) {
    HistoryStore store = HistoryStore::Open(path, boot, {wall, 0, kSecond}).value();
    return ExpireOne(store, {}, kSecond).value();
  };
  EXPECT_FALSE(expires("with no battery", 0));
  EXPECT_FALSE(expires("third", kMidnight + 6 * kDay));
  EXPECT_FALSE(expires("third", kMidnight + 400 * kDay));
  EXPECT_TRUE(expires("fourth", kMidnight + 8 * kDay));
}

TEST_F(HistoryTest, AHundredKillsLoseNoClosedInterval) {
  std::mt19937 random(4);
  int64_t next = 0;
  for (int round = 0; round < 100; ++round) {
    std::array<int, 2> ends{};
    ASSERT_EQ(pipe(ends.data()), 0);
    const UniqueFd reports(ends[0]);
    const pid_t child = fork();
    if (child == 0) {
      History& history = Open();
      do {
        AddInterval(history, TestPiece({{"a"}}, TenSeconds(next++)));
        history.AwaitWriter();
      } while (WriteAll(ends[1], "x").ok());
      _exit(1);
    }
    close(ends[1]);
    char first = 0;
    const int64_t waited = round % 4 == 0 ? 0 : read(reports.get(), &first, 1);  // Some die as they start.
    usleep(random() % 8000);
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    const int64_t closed = next + waited + static_cast<int64_t>(ReadAll(reports.get())->size());

    Open().AwaitWriter();
    const History::Window window = history_->Cover(kAllTime).value();
    next = static_cast<int64_t>(window.stored.size());
    ASSERT_TRUE(next == closed || next == closed + 1) << next << " after " << closed;
    history_.reset();
  }
  EXPECT_EQ(SamplesIn(Open()), next);
  EXPECT_GE(next, 75);
  EXPECT_TRUE(Files("damaged-").empty());
}

TEST_F(HistoryTest, OutlastsAFullDisk) {
  const std::string& top = directory_.path();
  if (!MountSmallDisk()) GTEST_SKIP() << "mounting a small tmpfs needs root";
  int64_t count = 0;
  FillDisk();  // First from the very start, and then with history there.
  Open();
  for (int round = 0; round < 2; ++round) {
    for (int i = 0; i < 8; ++i, ++count)
      AddInterval(*history_, TestPiece(NoisyStacks(100, count), TenSeconds(count)));
    history_->AwaitWriter();
    EXPECT_THAT(history_->Trouble(), HasSubstr("the disk is full"));
    EXPECT_EQ(SamplesIn(*history_), count * 100);
    unlink((top + "/filler").c_str());
    EXPECT_TRUE(Eventually([&] { return history_->Trouble().empty(); }));
    if (round == 0) FillDisk();
  }
  EXPECT_THAT(log_.text(), testing::AllOf(HasSubstr("sampling goes on"), HasSubstr("being written again")));
  EXPECT_EQ(SamplesIn(Open()), count * 100);
  EXPECT_TRUE(Files("damaged-").empty());
  history_.reset();
  umount(top.c_str());
}

TEST_F(HistoryTest, ShowsWhatItHasWhenStartedOnAFullOrReadOnlyDisk) {
  if (!MountSmallDisk()) GTEST_SKIP() << "mounting a small tmpfs needs root";
  const auto remount = [&](unsigned long flags) {
    EXPECT_EQ(mount(nullptr, directory_.path().c_str(), nullptr, MS_REMOUNT | flags, nullptr), 0);
  };
  AddInterval(Open(), TestPiece({{"a", 100}}, TenSeconds(0)));
  uint64_t samples = 100;
  for (const bool full : {true, false}) {
    history_.reset();
    full ? FillDisk() : remount(MS_RDONLY);
    AddInterval(Open(), TestPiece({{"a", 1}}, TenSeconds(full ? 1 : 2)));
    history_->AwaitWriter();
    EXPECT_THAT(history_->Trouble(), HasSubstr("cannot write"));
    EXPECT_EQ(SamplesIn(*history_), ++samples);
    EXPECT_EQ(history_->Extent().begin_epoch_nanos, kMidnight);
    EXPECT_FALSE(history_->NextToPush(0)->has_value());
    remount(0);
    std::filesystem::remove(directory_ / "filler");
    history_->SetRetention({});  // Sooner than its own next try.
    history_->AwaitWriter();
    EXPECT_EQ(history_->Trouble(), "");
    EXPECT_EQ(SamplesIn(Open()), samples);
  }
  history_.reset();
  umount(directory_.path().c_str());
}

TEST_F(HistoryTest, WritesWhereARestartWillLookAfterItsFilesAreRemoved) {
  const std::map<std::string, uint64_t> samples_left = {
      {"rm state/history.db*", 7}, {"rm state/history.db", 7},       {"rm -r state", 7},
      {"mv state old", 7},         {"rm state/history.db-wal", 107}, {"mv state/history.db old.db", 7}};
  for (const auto& [command, samples] : samples_left) {
    history_.reset();
    std::filesystem::remove_all(state());
    AddInterval(Open(), TestPiece({{"a", 100}}, TenSeconds(0)));
    history_->AwaitWriter();
    ASSERT_EQ(RunShell(command, directory_.path()).status, 0);
    AddInterval(*history_, TestPiece({{"a", 7}}, TenSeconds(1)));
    history_->AwaitWriter();
    EXPECT_THAT(MessageOf(History::Open(state(), {}).status()), HasSubstr("another ptop daemon")) << command;
    // As a kill would leave it.
    std::filesystem::remove_all(directory_ / "copy");
    std::filesystem::copy(state(), directory_ / "copy");
    EXPECT_EQ(SamplesIn(*History::Open(directory_ / "copy", {}).value()), samples) << command;
  }
  EXPECT_THAT(log_.text(), HasSubstr("was removed or replaced"));
  EXPECT_EQ(HistoryStore::OpenReadOnly(directory_ / "old.db")->Extent().value(), TenSeconds(0));
}

TEST_F(HistoryTest, ABurstGivesUpItsOwnDetailAndNoEarlierHistory) {
  constexpr int kBurst = 40;
  constexpr int64_t kMaxBytes = 1 << 20;
  const std::vector<TestStack> stacks = NoisyStacks(400, 0);
  Open({.max_bytes = kMaxBytes});
  AddInterval(*history_, TestPiece({{"earlier", 3}}, TenSeconds(0)));
  TimeRange second;
  for (int i = 0; i < kBurst; ++i) {  // All within one minute.
    second = {kMidnight + kHour + i * kSecond, kMidnight + kHour + (i + 1) * kSecond};
    AddInterval(*history_, TestPiece(stacks, second));
    history_->AwaitWriter();
  }
  EXPECT_EQ(SamplesIn(*history_, TenSeconds(0)), 3);
  EXPECT_EQ(SamplesIn(*history_), 3 + kBurst * 400);
  EXPECT_EQ(SamplesIn(*history_, second), 400);
  EXPECT_LT(history_->Cover(kAllTime)->stored.size(), kBurst);
  history_.reset();
  EXPECT_LE(std::filesystem::file_size(database()), kMaxBytes);
}

TEST(Backlog, JoinsIntervalsToStayBounded) {
  Backlog backlog(2000);
  for (int i = 0; i < 100; ++i) {
    ASSERT_TRUE(backlog.AddSlice(TestPiece({{"a", 2}}, TenSeconds(i), i)).ok());
    ASSERT_TRUE(backlog.CloseInterval().ok());
  }
  for (int i = 0; i < 100; ++i) ASSERT_TRUE(backlog.AddSlice(TestPiece({{"a"}}, TenSeconds(100 + i))).ok());
  uint64_t samples = 0;
  int64_t end = kMidnight;
  for (const PackedProfile& piece : backlog.All()) {
    samples += SamplesIn(UnpackProfile(*piece.packed).value());
    EXPECT_EQ(piece.range.begin_epoch_nanos, std::exchange(end, piece.range.end_epoch_nanos));
  }
  EXPECT_EQ(samples, 300);
  EXPECT_LT(backlog.All().size(), 30);
}

TEST(PackedProfile, PrunesToItsSizeWithTotalsUnchanged) {
  const std::string packed = PackProfile(TestProfile(NoisyStacks(5000, 1)), 100'000);
  EXPECT_LE(UnpackedSize(packed), 100'000);
  const Profile profile = UnpackProfile(packed).value();
  EXPECT_EQ(SamplesIn(profile), 5000);
  EXPECT_THAT(profile.events[0].frames, testing::Contains(kPrunedFrame));
}

}  // namespace
}  // namespace ptop
