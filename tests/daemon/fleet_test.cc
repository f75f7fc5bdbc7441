#include <gmock/gmock.h>
#include <httplib.h>

#include <deque>
#include <future>

#include "daemon/fleet/pull_server.h"
#include "daemon/fleet/push_parts.h"
#include "daemon/fleet/pusher.h"
#include "formats/pprof.h"
#include "formats/pprof_gzip.h"
#include "tests/daemon/fixtures.h"
#include "tests/support/from_pprof.h"
#include "tests/support/pprof_rules.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

using std::chrono::milliseconds;
using testing::HasSubstr;
using testing::Not;

constexpr char kFleetSecret[] = "s3cr3t-t0ken";

// Rejects what Pyroscope rejects with its default limits, and plays a script of troubles first.
class FakePyroscope {
 public:
  static constexpr int kStall = -1;  // In a script, beside statuses.

  explicit FakePyroscope(int port = 0,
                         std::unique_ptr<httplib::Server> server = std::make_unique<httplib::Server>())
      : server_(std::move(server)) {
    server_->new_task_queue = [] { return new httplib::ThreadPool(4); };
    server_->Post("/ingest", [this](const httplib::Request& request, httplib::Response& response) {
      response.status = Ingest(request, response);
    });
    port_ = port == 0                                  ? server_->bind_to_any_port("127.0.0.1")
            : server_->bind_to_port("127.0.0.1", port) ? port
                                                       : -1;
    thread_ = std::thread([this] { server_->listen_after_bind(); });
    Eventually([&] { return server_->is_running(); });
  }
  ~FakePyroscope() {
    closing_ = true;
    server_->stop();
    thread_.join();
  }

  int port() const { return port_; }
  void EndStalls() { closing_ = true; }
  void Script(const std::deque<int>& troubles) {
    const std::lock_guard lock(mutex_);
    script_ = troubles;
  }
  bool Reaches(uint64_t samples) {
    return Eventually([&] { return total_ >= samples; }) && total_ == samples;
  }

  // Read these once it has reached what is expected.
  std::map<std::string, uint64_t> samples_by_unit;
  httplib::Request last;
  std::atomic<int> requests = 0;

 private:
  int Ingest(const httplib::Request& request, httplib::Response& response) {
    std::unique_lock lock(mutex_);
    ++requests;
    if (!script_.empty()) {
      const int trouble = script_.front();
      script_.pop_front();
      lock.unlock();
      if (trouble == kStall) Eventually([&] { return closing_.load(); });
      response.set_content("no: " + request.get_header_value("Authorization"), "text/plain");
      return trouble == kStall ? 503 : trouble;
    }
    const std::regex series(R"([\w./-]+\{[\w.]+=[^,}]+(,[\w.]+=[^,}]+){0,28}\})");
    if (!std::regex_match(request.get_param_value("name"), series)) return 400;
    const StatusOr<std::string> plain = Gunzip(request.body, 4 << 20);
    if (request.get_param_value("format") != "pprof" || !plain.ok() || !ServerObjectionTo(*plain).empty())
      return 422;
    if (plain->size() > 2 << 20) return 429;
    const pprof::Sections sections(*plain);
    const int64_t age = Moment::Now().wall - static_cast<int64_t>(sections.time);
    if (sections.samples.size() > 16'000 || age > kHour || age < -kHour / 6) return 422;
    last = request;
    for (const std::string_view sample : sections.samples) Count(sections, sample);
    return 200;
  }

  void Count(const pprof::Sections& sections, std::string_view sample) {
    std::vector<uint64_t> values, locations;
    std::string unit;
    for (pprof::Fields<pprof::SampleField> fields(sample); fields.Next();) {
      if (fields.field() == pprof::SampleField::kLocations) fields.AppendNumbers(locations);
      if (fields.field() == pprof::SampleField::kValues) fields.AppendNumbers(values);
      if (fields.field() != pprof::SampleField::kLabel) continue;
      const std::string_view label = fields.Text();
      EXPECT_EQ(sections.String(PprofNumberIn(label, 1)), "unit");
      unit = sections.String(PprofNumberIn(label, 2));
    }
    EXPECT_LE(locations.size(), 1000);
    samples_by_unit[unit] += values[0];
    total_ += values[0];
  }

  std::unique_ptr<httplib::Server> server_;
  int port_ = 0;
  std::mutex mutex_;
  std::deque<int> script_;
  std::atomic<uint64_t> total_ = 0;
  std::atomic<bool> closing_ = false;
  std::thread thread_;
};

class FleetTest : public testing::Test {
 protected:
  FleetTest() {
    signal(SIGPIPE, SIG_IGN);
    chmod(secret_file_.c_str(), 0600);
  }
  ~FleetTest() override { EXPECT_THAT(log_.text(), Not(HasSubstr(kFleetSecret))); }

  void MakeCertificate(const std::string& names) const {
    ASSERT_EQ(RunCommand({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                          "-nodes", "-subj", "/CN=test", "-addext", "subjectAltName=" + names, "-keyout",
                          key_, "-out", certificate_})
                  .status,
              0);
  }
  void AddAged(const std::vector<TestStack>& stacks, int64_t age = 0) {
    const int64_t end = Moment::Now().wall - age;
    AddInterval(*history_, TestPiece(stacks, {end - kSecond, end}));
  }
  void StartPushing(const PushSettings& settings, milliseconds reply = milliseconds(120'000)) {
    pusher_.reset();
    pusher_ = Pusher::Make(settings, *history_, {milliseconds(10), milliseconds(5), milliseconds(40), reply})
                  .value();
    pusher_->Start();
  }
  static std::string UrlOf(int port, const std::string& scheme = "http") {
    return fmt::format("{}://127.0.0.1:{}", scheme, port);
  }

  CapturedLog log_;
  TempDir directory_;
  const std::string secret_file_ =
      directory_.Write("secret", std::string("\xef\xbb\xbf") + kFleetSecret + "\r\n");
  const std::string key_ = directory_ / "key.pem", certificate_ = directory_ / "certificate.pem";
  std::unique_ptr<History> history_ = History::Open(directory_ / "state", {}).value();
  std::unique_ptr<Pusher> pusher_;
  FedFeed fed_;
};

TEST_F(FleetTest, PushSplitsAndLabels) {
  FakePyroscope server;
  std::vector<TestStack> stacks(17'000);
  for (size_t i = 0; i < stacks.size(); ++i) stacks[i].path = fmt::format("a{};b{}", i % 130, i / 130);
  std::string deep = "bad\xff";
  for (int i = 0; i < 1500; ++i) deep += ";recurse";
  stacks.push_back({deep, 5, "/system.slice/db.service/worker"});
  AddAged(stacks);
  StartPushing(
      {UrlOf(server.port()), secret_file_, "me", "", "team", "ptop", {{"env", "a b"}, {"host", "h1"}}});
  ASSERT_TRUE(server.Reaches(17'005));
  EXPECT_EQ(server.requests, 2);
  EXPECT_EQ(server.samples_by_unit,
            (std::map<std::string, uint64_t>{{"web.service", 17'000}, {"db.service", 5}}));
  EXPECT_EQ(server.last.get_param_value("name"), "ptop{env=a b,host=h1}");
  EXPECT_EQ(server.last.get_header_value("X-Scope-OrgID"), "team");
  EXPECT_EQ(server.last.get_header_value("Authorization"),
            httplib::make_basic_authentication_header("me", kFleetSecret).second);

  uint64_t samples = 0;
  for (const std::string& part : PushParts(TestProfile(NoisyStacks(500, 1)), {.plain_bytes = 10'000})) {
    EXPECT_LE(part.size(), 10'000);
    samples += FromPprof(part)->events[0].stacks.size();
  }
  EXPECT_EQ(samples, 500);
}

TEST_F(FleetTest, PushCatchesUpAfterAnOutageAndARestart) {
  std::optional<FakePyroscope> server(std::in_place);
  const int port = server->port();
  const PushSettings settings{UrlOf(port), secret_file_};
  AddAged({{"a", 1}});
  StartPushing(settings);
  ASSERT_TRUE(server->Reaches(1));
  ASSERT_TRUE(Eventually([&] { return !history_->NextToPush(0)->has_value(); }));
  server.reset();
  AddAged({{"a", 1000}}, 2 * kHour);
  AddAged({{"a", 10}});
  AddAged({{"a", 100}});
  EXPECT_TRUE(log_.Shows("cannot connect"));
  pusher_.reset();
  history_.reset();
  history_ = History::Open(directory_ / "state", {}).value();
  server.emplace(port);
  server->Script({429, 500, 408, 401, 422, 302, 503});
  StartPushing(settings);
  EXPECT_TRUE(server->Reaches(110));
  EXPECT_EQ(server->requests, 9);
  EXPECT_THAT(log_.text(), testing::AllOf(HasSubstr("1 interval grew too old"), HasSubstr("works again")));
}

TEST_F(FleetTest, PushGivesUpOnARejectedProfile) {
  FakePyroscope server;
  server.Script({400, 422, 422, 422});
  for (const uint64_t samples : {1, 10, 100}) AddAged({{"a", samples}});
  StartPushing({UrlOf(server.port()), secret_file_});
  EXPECT_TRUE(server.Reaches(100));
  EXPECT_THAT(log_.text(), HasSubstr("gave up pushing"));
}

TEST_F(FleetTest, PushRetriesAfterASlowReplyAndLosesNothing) {
  FakePyroscope stalled, sound;
  stalled.Script(std::deque(1000, FakePyroscope::kStall));
  AddAged({{"a", 100}});
  StartPushing({UrlOf(stalled.port()), secret_file_}, milliseconds(200));
  EXPECT_TRUE(Eventually([&] { return stalled.requests >= 2; }));
  EXPECT_TRUE(log_.Shows("did not answer in time"));
  StartPushing({UrlOf(sound.port()), secret_file_});
  EXPECT_TRUE(sound.Reaches(100));
}

TEST_F(FleetTest, PushVerifiesTheCertificateAndItsName) {
  AddAged({{"a", 3}});
  for (const bool right_name : {false, true}) {
    MakeCertificate(right_name ? "IP:127.0.0.1" : "DNS:other.invalid");
    FakePyroscope server(0, std::make_unique<httplib::SSLServer>(certificate_.c_str(), key_.c_str()));
    if (right_name) {
      StartPushing({UrlOf(server.port(), "https"), secret_file_});
      EXPECT_TRUE(log_.Shows("self-signed"));
      EXPECT_EQ(server.requests, 0);
    }
    StartPushing({UrlOf(server.port(), "https"), secret_file_, "", certificate_});
    EXPECT_TRUE(right_name ? server.Reaches(3) : log_.Shows("for another name") && server.requests == 0);
    pusher_.reset();
  }
}

// None of these gets as far as opening a connection or a port.
TEST_F(FleetTest, RefusesUnsafeSettings) {
  const auto push = [&](const PushSettings& settings) {
    return MessageOf(Pusher::Make(settings, *history_).status());
  };
  const auto pull = [&](const PullSettings& settings) {
    return MessageOf(PullServer::Make(settings, fed_.feed).status());
  };
  EXPECT_EQ(Pusher::Make({}, *history_).value(), nullptr);
  EXPECT_EQ(PullServer::Make({}, fed_.feed).value(), nullptr);
  EXPECT_THAT(push({"http://0.0.0.0"}), HasSubstr("must be https"));
  EXPECT_THAT(push({"https://me:hunter2@localhost"}),
              testing::AllOf(HasSubstr("secret-file"), Not(HasSubstr("hunter2"))));
  EXPECT_THAT(push({.url = "https://localhost", .labels = {{"a", "b}"}}}), HasSubstr("label a"));
  EXPECT_THAT(pull({"0"}), HasSubstr("needs a secret-file"));
  EXPECT_THAT(pull({"0.0.0.0:0", secret_file_}), HasSubstr("needs tls-cert"));
  EXPECT_THAT(pull({"0", kFleetSecret}),
              testing::AllOf(HasSubstr("cannot open"), Not(HasSubstr(kFleetSecret))));
  chmod(secret_file_.c_str(), 0644);
  EXPECT_THAT(pull({"0", secret_file_}), HasSubstr("chmod 600"));
}

TEST_F(FleetTest, PullServesOnlyWithTheSecret) {
  const std::unique_ptr<PullServer> server = PullServer::Make({"0", secret_file_}, fed_.feed).value();
  server->Start();
  httplib::Client client("127.0.0.1", server->port());
  client.set_read_timeout(60);
  const auto status = [&](const std::string& path, const httplib::Headers& headers) {
    const httplib::Result result = client.Get(path, headers);
    return result ? result->status : 0;
  };
  const httplib::Headers bearer = {{"Authorization", std::string("Bearer ") + kFleetSecret}};
  for (const char* wrong : {"", "Bearer", "Bearer s3cr3t", "Basic !", kFleetSecret}) {
    EXPECT_EQ(status("/debug/pprof/profile?seconds=1", {{"Authorization", wrong}}), 401) << wrong;
  }
  EXPECT_EQ(status("/debug/pprof/heap", bearer), 404);
  EXPECT_EQ(status("/debug/pprof/profile?seconds=301", bearer), 400);
  httplib::Headers endless = bearer;
  for (int i = 0; i < 20; ++i) endless.emplace("Filler", std::string(1000, 'x'));
  EXPECT_NE(status("/debug/pprof/profile?seconds=1", endless), 200);

  client.set_basic_auth("anyone", kFleetSecret);
  const httplib::Result result = client.Get("/debug/pprof/profile?seconds=1");
  ASSERT_EQ(result->status, 200);
  EXPECT_EQ(ServerObjectionTo(Gunzip(result->body, 1 << 20).value()), "");
  EXPECT_EQ(SamplesIn(FromPprof(result->body).value()), 10);
}

TEST_F(FleetTest, AScrapeThatMissedSlicesFailsRatherThanGiveTooFew) {
  const std::unique_ptr<PullServer> server = PullServer::Make({"0", secret_file_}, fed_.feed).value();
  server->Start();
  httplib::Client client("127.0.0.1", server->port());
  client.set_read_timeout(60);
  client.set_bearer_token_auth(kFleetSecret);
  const PackedProfile slice = TestPiece({{"main;a"}}, {kMidnight, kMidnight + kSecond});
  const std::jthread flood([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) fed_.feed.Publish(slice, {});
  });
  EXPECT_EQ(client.Get("/debug/pprof/profile?seconds=1")->status, 503);
}

TEST_F(FleetTest, AScrapeOutlastsTheReloadThatReplacesItsServer) {
  const std::unique_ptr<PullServer> old = PullServer::Make({"0", secret_file_}, fed_.feed).value();
  old->Start();
  const auto scrape = [port = old->port()] {
    httplib::Client client("127.0.0.1", port);
    client.set_read_timeout(60);
    client.set_bearer_token_auth(kFleetSecret);
    const httplib::Result result = client.Get("/debug/pprof/profile?seconds=1");
    return result ? result->status : 0;
  };
  std::future<int> under_way = std::async(std::launch::async, scrape);
  ASSERT_TRUE(Eventually([&] { return fed_.feed.After(0).place != 0; }));
  const std::unique_ptr<PullServer> next =
      PullServer::Make({std::to_string(old->port()), secret_file_}, fed_.feed, old.get()).value();
  old->Drain();
  next->Start();
  EXPECT_EQ(scrape(), 200);
  EXPECT_EQ(under_way.get(), 200);
  EXPECT_TRUE(Eventually([&] { return old->Drain(); }));
}

TEST_F(FleetTest, AReloadWaitsForThePushUnderWay) {
  FakePyroscope server;
  server.Script({FakePyroscope::kStall});
  AddAged({{"main;a", 5}});
  StartPushing({fmt::format("http://127.0.0.1:{}", server.port())});
  ASSERT_TRUE(Eventually([&] { return server.requests == 1; }));
  EXPECT_FALSE(pusher_->Drain());
  server.EndStalls();
  EXPECT_TRUE(Eventually([&] { return pusher_->Drain(); }));
  pusher_.reset();
  EXPECT_EQ(server.requests, 1);
}

TEST_F(FleetTest, GoToolPprofScrapesOverTls) {
  MakeCertificate("IP:127.0.0.1");
  const std::unique_ptr<PullServer> server =
      PullServer::Make({"0", secret_file_, certificate_, key_}, fed_.feed).value();
  server->Start();
  const Outcome outcome = RunCommand(
      {"env", "PPROF_TMPDIR=" + directory_.path(), "SSL_CERT_FILE=" + certificate_, "go", "tool", "pprof",
       "-top", "-unit=ms", "-timeout=120",
       fmt::format("https://x:{}@127.0.0.1:{}/debug/pprof/profile?seconds=1", kFleetSecret, server->port())});
  EXPECT_THAT(outcome.out, HasSubstr("of 100ms total")) << outcome.err;
}

}  // namespace
}  // namespace ptop
