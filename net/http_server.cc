#include "net/http_server.h"

#include <optional>
#include <vector>

#include "base/text.h"

namespace ptop::http {
namespace {

constexpr size_t kMostRequestBytes = 16 << 10;

std::optional<Request> ReadRequest(Stream& stream) {
  const StatusOr<Head> head = MessageReader(stream, kMostRequestBytes).ReadHead();
  if (!head.ok()) return std::nullopt;
  const std::vector<std::string_view> words = Split(head->first_line, ' ');
  if (words.size() != 3 || !words[2].starts_with("HTTP/1.")) return std::nullopt;
  const std::string_view path = words[1].substr(0, words[1].find('?'));
  return Request{std::string(words[0]), PercentDecoded(path),
                 path == words[1] ? UrlQuery() : DecodeQuery(words[1].substr(path.size() + 1)),
                 ValueOf(head->headers, "Authorization")};
}

std::string_view ReasonPhraseOf(int status) {
  static constexpr std::pair<int, std::string_view> kPhrases[] = {{200, "OK"},
                                                                  {400, "Bad Request"},
                                                                  {401, "Unauthorized"},
                                                                  {404, "Not Found"},
                                                                  {405, "Method Not Allowed"},
                                                                  {429, "Too Many Requests"},
                                                                  {503, "Service Unavailable"}};
  for (const auto& [known, phrase] : kPhrases) {
    if (known == status) return phrase;
  }
  return "";
}

}  // namespace

void ServeOne(Connection& connection, const TlsContext& identity,
              const std::function<Response(const Request&)>& answer) {
  Stream stream(connection);
  if (identity && !stream.AcceptTls(identity).ok()) return;
  const std::optional<Request> request = ReadRequest(stream);
  const Response response = request ? answer(*request) : Response{.status = 400};
  Head head{fmt::format("HTTP/1.1 {} {}", response.status, ReasonPhraseOf(response.status)),
            response.headers};
  head.headers["Content-Length"] = std::to_string(response.body.size());
  head.headers["Connection"] = "close";
  const std::string_view body = request && request->method == "HEAD" ? std::string_view() : response.body;
  if (stream.Write(head.Text()) && stream.Write(body)) stream.Finish();
}

}  // namespace ptop::http
