#include <gmock/gmock.h>
#include <sys/stat.h>

#include <list>
#include <random>

#include <sys/syscall.h>
#include "daemon/attach/attach_source.h"
#include "daemon/socket/attach_server.h"
#include "tests/daemon/fixtures.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

using testing::Contains;
using testing::HasSubstr;

constexpr gid_t kTestGroup = 61'234;

// The C library would change every thread's credentials.
bool MakeThreadAStranger(gid_t group, const std::vector<gid_t>& others) {
#ifdef SYS_setgroups32
  constexpr long kSetGroups = SYS_setgroups32;
#else
  constexpr long kSetGroups = SYS_setgroups;
#endif
  return syscall(kSetGroups, others.size(), others.data()) == 0 && syscall(SYS_setgid, group) == 0 &&
         syscall(SYS_setuid, 61'000) == 0;
}

class AttachTest : public testing::Test {
 protected:
  AttachTest() : history_(History::Open(directory_ / "state", {}).value()) { StartServer(); }

  void StartServer(const std::vector<Note>& notes = {}) {
    const Access access{geteuid(), geteuid() == 0 ? kTestGroup : getegid()};
    listener_ = UnixListener::Listen(socket_, access).value();
    feed_.emplace(notes);
    server_.emplace(listener_->fd(), access, *history_, feed_->feed);
  }
  void StopServer() {
    server_.reset();
    listener_.reset();
  }
  std::unique_ptr<AttachSource> Attach(std::optional<TimeRange> window, const CgroupFilter& filter = {},
                                       const std::string& sort = "sym") {
    EXPECT_TRUE(ChooseColumns({.sort = sort}, query_).ok());
    return AttachSource::Open({socket_, filter, {.query = query_}}, window).value();
  }
  std::map<std::string, double> Rows(ProfileSource& source) const {
    const Table table = source.store().Snapshot(0, query_);
    std::map<std::string, double> rows;
    for (const Row& row : table.rows) rows[table.Cell(row, query_.keys[0])] = table.FiguresOf(row).samples;
    return rows;
  }
  static TimeRange Seconds(int64_t begin, int64_t end) {
    return {kMidnight + begin * kSecond, kMidnight + end * kSecond};
  }

  TempDir directory_;
  const std::string socket_ = directory_ / "socket";
  std::unique_ptr<History> history_;
  std::optional<FedFeed> feed_;
  std::unique_ptr<UnixListener> listener_;
  std::optional<AttachServer> server_;
  Query query_;
};

TEST_F(AttachTest, ShowsWindowsGapsAndUnits) {
  using RowMap = std::map<std::string, double>;
  AddInterval(*history_,
              TestPiece({{"main;a", 500}, {"main;b", 1500, "/system.slice/db.service"}}, Seconds(0, 10)));
  AddInterval(*history_, TestPiece({{"main;a", 1000}}, Seconds(20, 30)));
  const std::unique_ptr<AttachSource> source = Attach(Seconds(3, 25));
  EXPECT_EQ(Rows(*source), (RowMap{{"a", 1500}, {"b", 1500}}));
  EXPECT_THAT(source->State().notes, Contains(HasSubstr("only 20s of this window")));
  EXPECT_EQ(source->Extent(), Seconds(0, 30));
  EXPECT_THAT(source->Load(Seconds(0, 30), 3), testing::ElementsAre(2.0, std::nullopt, 1.0));

  ASSERT_TRUE(source->Select(Seconds(10, 20)).ok());
  EXPECT_EQ(Rows(*source), RowMap());
  EXPECT_THAT(MessageOf(source->CheckWindowHasHistory()), HasSubstr("nothing was sampled"));

  EXPECT_EQ(Rows(*Attach(Seconds(0, 30), {.units = {"db"}})), (RowMap{{"b", 1500}}));
  EXPECT_THAT(Attach(Seconds(0, 30), {.units = {"mail"}})->State().notes,
              Contains(HasSubstr("No samples are in unit mail")));
}

TEST_F(AttachTest, SaysWhenRollUpsHaveLostWhatIsAskedFor) {
  AddInterval(*history_,
              TestPiece({{"a", 50}, {"a", 25, "/x", -1}, {"a", 25, "[pruned]", -1}}, Seconds(0, 10)));
  EXPECT_THAT(Attach(Seconds(0, 10))->State().notes, testing::IsEmpty());
  EXPECT_THAT(Attach(Seconds(0, 10), {}, "pid")->State().notes,
              Contains(HasSubstr("50.0% of the samples have lost their pid")));
  EXPECT_THAT(Attach(Seconds(0, 10), {.units = {"web"}})->State().notes,
              Contains(HasSubstr("25.0% of the samples have lost their cgroup")));
}

TEST_F(AttachTest, TheDaemonsNotesKeepTheirShareAndTopic) {
  StopServer();
  StartServer({{"skipped 3 mappings", 42, "shed mappings"}});
  const std::vector<Note> notes = Attach(std::nullopt)->State().notes;
  ASSERT_EQ(notes.size(), 1U);
  EXPECT_EQ(notes[0].text, "skipped 3 mappings");
  EXPECT_EQ(notes[0].percent, 42);
  EXPECT_EQ(notes[0].topic, "shed mappings");
}

TEST_F(AttachTest, RefusesKeysThatHistoryLacks) {
  const std::unique_ptr<AttachSource> source = Attach(std::nullopt);
  for (const char* key : {"tid", "cpu", "srcline", "cmdline", "addr", "reg.di"}) {
    ASSERT_TRUE(ChooseColumns({.sort = key}, query_).ok());
    EXPECT_THAT(MessageOf(source->Serve(query_)), HasSubstr(std::string("does not keep ") + key));
  }
}

TEST_F(AttachTest, FollowsThePresentAcrossARestart) {
  const std::unique_ptr<AttachSource> source = Attach(std::nullopt);
  const auto grows = [&] {
    const double before = Rows(*source)["live"];
    return Eventually([&] { return source->Refresh().ok() && Rows(*source)["live"] > before; });
  };
  EXPECT_TRUE(grows());
  EXPECT_EQ(Rows(*source)["live"], 10 * (feed_->feed.After(0).place - 1));
  StopServer();
  EXPECT_TRUE(source->Refresh().ok());
  EXPECT_THAT(source->State().notes, Contains(HasSubstr("Reconnecting")));
  StartServer();
  EXPECT_TRUE(grows());
  EXPECT_THAT(source->State().notes, testing::ElementsAre(HasSubstr("missed")));
}

TEST_F(AttachTest, ARecentViewStartsWithHistoryAndSlides) {
  const int64_t now = Moment::Now().wall;
  const auto ago = [now](int64_t begin, int64_t end) {
    return TimeRange{now - begin * kSecond, now - end * kSecond};
  };
  AddInterval(*history_, TestPiece({{"older", 1}}, ago(200, 190)));
  AddInterval(*history_, TestPiece({{"old", 2}}, ago(100, 90)));
  AddInterval(*history_, TestPiece({{"recent", 3}}, ago(50, 40)));
  query_ = {.keys = {{.kind = SortKey::Kind::kSymbol}}};
  const auto source =
      AttachSource::Open({.socket = socket_, .store = {.query = query_}, .recent_nanos = 60 * kSecond}, {})
          .value();
  using RowMap = std::map<std::string, double>;
  EXPECT_EQ(Rows(*source), (RowMap{{"old", 2}, {"recent", 3}}));
  EXPECT_EQ(source->Held(), ago(100, 40));
  EXPECT_TRUE(Eventually([&] { return source->Refresh().ok() && Rows(*source).contains("live"); }));
  EXPECT_FALSE(Rows(*source).contains("old"));
  EXPECT_EQ(Rows(*source)["recent"], 3);
  EXPECT_EQ(source->Held().value_or(TimeRange()).begin_epoch_nanos, now - 50 * kSecond);
}

TEST_F(AttachTest, ARecentViewCountsNoSliceTwice) {
  // Every slice of the feed began before this piece ends.
  const int64_t now = Moment::Now().wall;
  AddInterval(*history_, TestPiece({{"main;live", 7}}, {now - kSecond, now + 50 * kSecond}));
  query_ = {.keys = {{.kind = SortKey::Kind::kSymbol}}};
  const auto source =
      AttachSource::Open({.socket = socket_, .store = {.query = query_}, .recent_nanos = 60 * kSecond}, {})
          .value();
  const uint64_t place = feed_->feed.Freshen();
  ASSERT_TRUE(Eventually([&] { return feed_->feed.Freshen() > place; }));
  ASSERT_TRUE(source->Refresh().ok());
  EXPECT_EQ(Rows(*source)["live"], 7);
}

TEST_F(AttachTest, StuckAndGarbledClientsHoldUpNobody) {
  AddInterval(*history_, TestPiece(NoisyStacks(10'000, 1), Seconds(0, 10)));  // More than a socket holds.
  std::mt19937 random(5);
  std::list<Connection> nuisances;
  for (size_t i = 0; i < 3 * Acceptor::kMaxConnections; ++i) {
    Connection& connection =
        nuisances.emplace_back(ConnectToDaemon(socket_).value(), std::chrono::seconds(30));
    protocol::Request request{.want = protocol::Want::kWindow, .range = kAllTime};
    if (i % 4 == 0) {
      for (char& byte : protocol::BytesOf(request).subspan(i % 8 == 0 ? 0 : 8))
        byte = static_cast<char>(random());
    }
    connection.Write(protocol::TextOf(request).substr(0, i % 4 == 1 ? 11 : sizeof request));
  }
  EXPECT_TRUE(Eventually(
      [&] { return AskDaemon(socket_, {.want = protocol::Want::kWindow, .range = kAllTime}).ok(); }));
  // While displaced handlers are still ending, a newcomer may be turned away.
  const auto is_refused = [&](const protocol::Request& request, const std::string& reason) {
    return Eventually(
        [&] { return testing::Value(MessageOf(AskDaemon(socket_, request).status()), HasSubstr(reason)); });
  };
  EXPECT_TRUE(is_refused({.want = protocol::Want::kLoad, .steps = 5000}, "at most 4096"));
  EXPECT_TRUE(is_refused({.greeting = 1}, "another version"));
}

TEST_F(AttachTest, AdmitsByCredentialsWhateverTheMode) {
  struct stat file {};
  ASSERT_EQ(stat(socket_.c_str(), &file), 0);
  EXPECT_EQ(file.st_mode & 0777, 0660);
  if (geteuid() != 0) GTEST_SKIP() << "becoming other users needs root";
  chmod(directory_.path().c_str(), 0755);
  chmod(socket_.c_str(), 0666);
  const auto admitted = [&](gid_t group, const std::vector<gid_t>& others) {
    Status answer;
    std::thread([&] {
      ASSERT_TRUE(MakeThreadAStranger(group, others));
      answer = AskDaemon(socket_, {.want = protocol::Want::kWindow}).status();
    }).join();
    EXPECT_TRUE(answer.ok() || testing::Value(MessageOf(answer), HasSubstr("only for root"))) << answer;
    return answer.ok();
  };
  EXPECT_FALSE(admitted(61'000, {}));
  EXPECT_FALSE(admitted(61'000, {5, 6}));
  EXPECT_TRUE(admitted(kTestGroup, {}));
  EXPECT_TRUE(admitted(61'000, {5, kTestGroup}));
}

TEST_F(AttachTest, TakesNoPathThatIsInUse) {
  EXPECT_THAT(MessageOf(UnixListener::Listen(socket_, {}).status()), HasSubstr("in use"));
  EXPECT_THAT(MessageOf(UnixListener::Listen(directory_.Write("notes", "x"), {}).status()),
              HasSubstr("not a socket"));
}

}  // namespace
}  // namespace ptop
