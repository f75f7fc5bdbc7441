#include <gmock/gmock.h>
#include <sys/socket.h>

#include <array>
#include <thread>

#include "base/files.h"
#include "net/http_client.h"
#include "net/http_server.h"
#include "net/proxy.h"
#include "tests/support/paths.h"
#include "tests/support/scripted_server.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

using std::chrono::milliseconds;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class Http : public testing::Test {
 protected:
  // The body, or else the status or the error.
  std::string Get(const std::string& url, const std::string& ca_file = "") const {
    std::string body;
    const StatusOr<int> status = http::Client(ca_file).Download(
        Url::Parse(url).value(), {{"X-Token", "mine"}}, patience_, [&](std::string_view piece, uint64_t) {
          body += piece;
          return OkStatus();
        });
    return !status.ok() ? MessageOf(status.status()) : *status == 200 ? body : std::to_string(*status);
  }
  std::string GetFromScript(const std::string& answer) const { return Get(ScriptedServer(answer).url()); }

  static std::string AnswerTo(const std::string& request) {
    std::array<int, 2> ends{};
    EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
    const UniqueFd client(ends[0]);
    Connection connection(UniqueFd(ends[1]), milliseconds(60'000));
    EXPECT_TRUE(WriteAll(client.get(), request).ok());
    http::ServeOne(connection, nullptr, [](const http::Request& asked) {
      return http::Response{.body = asked.path + ' ' + EncodeQuery(asked.query) + ' ' + asked.authorization};
    });
    connection.Abort();
    return ReadAll(client.get()).value();
  }

  const ScopedVariable direct_{"no_proxy", "*"};
  http::Patience patience_{milliseconds(60'000), [] { return false; }};
};

TEST_F(Http, ReadsEveryKindOfBody) {
  const std::string large(300'000, 'x');
  EXPECT_EQ(GetFromScript(ScriptedServer::Ok(large)), large);
  EXPECT_EQ(GetFromScript("HTTP/1.0 200\nServer: old\n\nto the end"), "to the end");
  EXPECT_EQ(GetFromScript("HTTP/1.1 100 Continue\r\n\r\n" + ScriptedServer::Ok("late")), "late");
  EXPECT_EQ(GetFromScript("HTTP/1.1 200 OK\r\ntransfer-encoding: Chunked\r\n\r\n"
                          "3;note=1\r\nabc\r\nA\r\n01234\r\n567\r\n0\r\nTrailer: 1\r\n\r\n"),
            "abc01234\r\n567");
  EXPECT_EQ(GetFromScript(ScriptedServer::Empty(404)), "404");
}

TEST_F(Http, ABodyThatIsCutOrMalformedIsAnError) {
  const std::string ok = "HTTP/1.1 200 OK\r\n", chunked = ok + "Transfer-Encoding: chunked\r\n\r\n";
  EXPECT_EQ(GetFromScript(ok + "Content-Length: 9\r\n\r\nshort"), "the connection broke");
  EXPECT_EQ(GetFromScript(chunked + "3\r\nabc\r\n"), "the connection broke");
  for (const std::string& bad :
       {chunked + "-1\r\n", chunked + "1\r\nab\r\n", std::string("SSH-2.0\r\n"),
        ok + "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", ok + "no colon\r\n\r\n"})
    EXPECT_THAT(GetFromScript(bad), HasSubstr("not HTTP")) << bad;
  EXPECT_THAT(GetFromScript(ok + "Long: " + std::string(70'000, 'x')), HasSubstr("headers are longer"));
}

TEST_F(Http, GivesUpAtItsLimitOrWhenCancelled) {
  const ScriptedServer server(std::string("HTTP/1.1 200 OK\r\n\r\nstart") + ScriptedServer::kStall);
  patience_.cancelled = [&] { return !server.requests().empty(); };
  EXPECT_EQ(Get(server.url()), "it did not answer in time");
  patience_ = {milliseconds(300), [] { return false; }};
  EXPECT_THAT(Get(server.url()), testing::AnyOf("it did not answer in time", HasSubstr("timed out")));
}

TEST_F(Http, FollowsRedirectsButKeepsSecretsForTheFirstServer) {
  const ScriptedServer other(ScriptedServer::Ok("found"));
  const ScriptedServer first([&](const std::string& request) {
    const std::string next = request.starts_with("GET /a/b ") ? "c?d" : other.url() + "/e";
    return ScriptedServer::Empty(302, "Location: " + next + "\r\n");
  });
  EXPECT_EQ(Get(fmt::format("http://me:p%40ss@127.0.0.1:{}/a/b", first.port())), "found");
  EXPECT_THAT(first.requests().at(1),
              AllOf(StartsWith("GET /a/c?d "), HasSubstr("X-Token: mine"), HasSubstr("Basic bWU6cEBzcw==")));
  EXPECT_THAT(other.requests().at(0), AllOf(Not(HasSubstr("mine")), Not(HasSubstr("Authorization"))));
  EXPECT_THAT(GetFromScript(ScriptedServer::Empty(301, "Location: /\r\n")), HasSubstr("more than 10 times"));
  EXPECT_THAT(GetFromScript(ScriptedServer::Empty(301, "Location: file:///x\r\n")), HasSubstr("no http"));
}

TEST_F(Http, ChoosesAProxyAsCurlDoes) {
  const ScopedVariable plain("http_proxy", "plain.invalid:1"), secure("https_proxy", "socks5://s.invalid");
  const ScopedVariable exempt("no_proxy", ".a.invalid, B.invalid,192.0.2.0/25,::1");
  const auto proxy_of = [](const char* url) {
    const auto proxy = ProxyFromEnvironment(Url::Parse(url).value());
    return !proxy.ok() ? "error" : proxy->has_value() ? (*proxy)->server.host : "none";
  };
  for (const char* url : {"http://a.invalid", "https://x.b.invalid", "http://192.0.2.127", "http://[::1]:8"})
    EXPECT_EQ(proxy_of(url), "none") << url;
  for (const char* url : {"http://xa.invalid", "http://192.0.2.128"})
    EXPECT_EQ(proxy_of(url), "plain.invalid");
  EXPECT_EQ(proxy_of("https://c.invalid"), "error");
}

TEST_F(Http, DownloadsGoThroughAProxyAndPostsDoNot) {
  const ScriptedServer proxy(ScriptedServer::Ok("relayed")), server(ScriptedServer::Empty(204));
  const ScopedVariable exempt("no_proxy", "-"),
      chosen("http_proxy", fmt::format("me:pw@127.0.0.1:{}", proxy.port()));
  EXPECT_EQ(Get(server.url() + "/a"), "relayed");
  EXPECT_THAT(proxy.requests().at(0), AllOf(StartsWith("GET " + server.url() + "/a "),
                                            HasSubstr("Proxy-Authorization: Basic bWU6cHc=")));
  EXPECT_EQ(http::Client().Post(Url::Parse(server.url()).value(), {}, "", patience_).value().status, 204);
}

TEST_F(Http, SpeaksTlsThroughATunnelAndNeverLeavesIt) {
  SKIP_WITHOUT_TOOL("openssl");
  const TempDir folder;
  ASSERT_EQ(RunShell("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
                     "-addext subjectAltName=DNS:localhost -keyout key -out cert",
                     folder.path())
                .status,
            0);
  const TlsContext identity = LoadTlsIdentity(folder / "cert", folder / "key").value();
  HostAndPort address{"127.0.0.1"};
  const UniqueFd listener = ListenOnTcp(address).value();
  const ScriptedServer plain(ScriptedServer::Ok("plain"));
  // It is the proxy, and then the server.
  std::thread server([&] {
    for (int fd = 0; (fd = accept(listener.get(), nullptr, nullptr)) >= 0;) {
      Connection connection(UniqueFd(fd), milliseconds(60'000));
      Stream stream(connection);
      EXPECT_THAT(http::MessageReader(stream, 1000).ReadHead().value().first_line, StartsWith("CONNECT "));
      stream.Write("HTTP/1.1 200 OK\r\n\r\n");
      http::ServeOne(connection, identity, [&](const http::Request& request) {
        return http::Response{request.path == "/" ? 200 : 302, {{"Location", plain.url()}}, "secure"};
      });
    }
  });
  const ScopedVariable exempt("no_proxy", "-"), chosen("https_proxy", address.Text());
  const std::string url = fmt::format("https://localhost:{}", address.port);
  EXPECT_EQ(Get(url, folder / "cert"), "secure");
  EXPECT_EQ(Get(url + "/away", folder / "cert"), "it redirects from https to http");
  EXPECT_THAT(Get("https://" + address.Text(), folder / "cert"), HasSubstr("for another name"));
  EXPECT_THAT(Get(url), HasSubstr("not trusted"));
  shutdown(listener.get(), SHUT_RDWR);
  server.join();
}

TEST_F(Http, ServesOneBoundedRequest) {
  EXPECT_THAT(
      AnswerTo("GET /a%2Fb?x=1+2&y&z=%4 HTTP/1.1\r\nauthorization:  yes \r\n\r\n"),
      AllOf(StartsWith("HTTP/1.1 200 OK\r\n"), testing::EndsWith("\r\n\r\n/a/b x=1%202&y=&z=%254 yes")));
  EXPECT_THAT(AnswerTo("HEAD /a HTTP/1.0\n\n"), testing::EndsWith("Content-Length: 4\r\n\r\n"));
  for (const std::string& bad : {std::string("\r\n"), std::string("GET HTTP/1.1\r\n\r\n"),
                                 "GET /" + std::string(17'000, 'a') + " HTTP/1.1\r\n\r\n"})
    EXPECT_THAT(AnswerTo(bad), StartsWith("HTTP/1.1 400 "));
}

TEST(Urls, HoldNothingThatCouldSplitARequest) {
  for (const char* bad :
       {"", "host", "ftp://host", "http://", "http://host/a b", "http://host/\r\nX:", "http://h:x"})
    EXPECT_FALSE(Url::Parse(bad)) << bad;
  const Url url = Url::Parse("HTTPS://me@[::1]:443?q#part").value();
  EXPECT_EQ(url.Origin() + url.target, "https://[::1]/?q");
  EXPECT_EQ(url.user_and_password, "me:");
  EXPECT_EQ(url.Follow("//other:8/a").value().Origin(), "https://other:8");
}

}  // namespace
}  // namespace ptop
