#include "net/http_message.h"

#include <absl/strings/ascii.h>
#include <strings.h>

#include <algorithm>

#include "base/text.h"

namespace ptop::http {
namespace {

Status BrokenConnection() { return Failure("the connection broke"); }
Status NotHttp() { return Failure("what it sent is not HTTP"); }

}  // namespace

bool IgnoringCase::operator()(const std::string& a, const std::string& b) const {
  return strcasecmp(a.c_str(), b.c_str()) < 0;
}

std::string ValueOf(const Headers& headers, const std::string& name) {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

std::optional<std::pair<std::string, std::string>> ParseHeader(std::string_view line) {
  const std::string_view name = line.substr(0, line.find(':'));
  const auto is_control = [](char c) { return c != '\t' && absl::ascii_iscntrl(c); };
  if (name.empty() || name == line || !std::all_of(name.begin(), name.end(), absl::ascii_isgraph) ||
      std::any_of(line.begin(), line.end(), is_control)) {
    return std::nullopt;
  }
  return std::pair(std::string(name), std::string(Trim(line.substr(name.size() + 1))));
}

std::string Head::Text() const {
  std::string text = first_line + "\r\n";
  for (const auto& [name, value] : headers) text += fmt::format("{}: {}\r\n", name, value);
  return text + "\r\n";
}

bool MessageReader::Refill() {
  if (unread_.empty()) unread_ = {buffer_.data(), stream_.ReadSome(buffer_)};
  return !unread_.empty();
}

StatusOr<std::string> MessageReader::ReadLine(size_t& allowed) {
  std::string line;
  while (!line.ends_with('\n')) {
    if (!Refill()) return BrokenConnection();
    const size_t count = std::min(unread_.find('\n'), unread_.size() - 1) + 1;
    if (count > allowed) return Failure("its headers are longer than {} bytes", buffer_.size());
    allowed -= count;
    line += unread_.substr(0, count);
    unread_.remove_prefix(count);
  }
  line.resize(line.size() - (line.ends_with("\r\n") ? 2 : 1));
  return line;
}

StatusOr<Head> MessageReader::ReadHead() {
  size_t allowed = buffer_.size();
  Head head;
  ASSIGN_OR_RETURN(head.first_line, ReadLine(allowed));
  if (head.first_line.find("HTTP/1.") == std::string::npos) return NotHttp();
  while (true) {
    ASSIGN_OR_RETURN(const std::string line, ReadLine(allowed));
    if (line.empty()) return head;
    const auto header = ParseHeader(line);
    if (!header) return NotHttp();
    // A repeated header is a list, so two lengths that disagree make no number.
    const auto [entry, added] = head.headers.insert(*header);
    if (!added && entry->second != header->second) entry->second.append(", ").append(header->second);
  }
}

Status MessageReader::ReadCounted(uint64_t size, const BodySink& take) {
  while (size != 0) {
    if (!Refill()) return BrokenConnection();
    const std::string_view piece = unread_.substr(0, std::min<uint64_t>(size, unread_.size()));
    unread_.remove_prefix(piece.size());
    size -= piece.size();
    RETURN_IF_ERROR(take(piece));
  }
  return OkStatus();
}

Status MessageReader::ReadChunks(const BodySink& take) {
  while (true) {
    size_t allowed = buffer_.size();
    ASSIGN_OR_RETURN(const std::string line, ReadLine(allowed));
    const auto size = ParseInteger<uint64_t>(Trim(std::string_view(line).substr(0, line.find(';'))), 16);
    if (!size) return NotHttp();
    if (*size == 0) return OkStatus();  // Only trailers follow.
    RETURN_IF_ERROR(ReadCounted(*size, take));
    ASSIGN_OR_RETURN(const std::string rest, ReadLine(allowed));
    if (!rest.empty()) return NotHttp();
  }
}

Status MessageReader::ReadBody(const Headers& headers, const BodySink& take) {
  if (const std::string coding = Lowercase(ValueOf(headers, "Transfer-Encoding")); !coding.empty())
    return coding == "chunked" ? ReadChunks(take) : NotHttp();
  if (headers.contains("Content-Length")) {
    const auto size = ParseInteger<uint64_t>(headers.at("Content-Length"));
    return size ? ReadCounted(*size, take) : NotHttp();
  }
  while (Refill()) RETURN_IF_ERROR(take(std::exchange(unread_, {})));
  return stream_.ended() ? OkStatus() : BrokenConnection();
}

}  // namespace ptop::http
