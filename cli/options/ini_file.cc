#include "cli/options/ini_file.h"

#include <absl/strings/str_replace.h>

#include <algorithm>

#include "base/files.h"
#include "base/lines.h"
#include "base/text.h"

namespace ptop {
namespace {

constexpr size_t kIniFileLimit = size_t{1} << 20;
constexpr size_t kIniLineLimit = 16 << 10;

// A comment starts at a `#` or `;` that starts the line or follows a blank.
std::string_view WithoutIniComment(std::string_view line) {
  for (size_t at = 0; (at = line.find_first_of("#;", at)) != std::string_view::npos; ++at) {
    if (at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t') return line.substr(0, at);
  }
  return line;
}

class IniReading {
 public:
  IniReading(std::string_view text, const IniHandler& handle) : lines_(text), handle_(handle) {}

  Status Run() {
    while (const std::optional<std::string_view> line = lines_.Next()) RETURN_IF_ERROR(ReadLine(*line));
    return OkStatus();
  }

  size_t line() const { return lines_.number(); }

 private:
  static Status NotASetting() { return Failure("expected [section] or name = value"); }

  Status ReadLine(std::string_view line) {
    if (line.size() >= kIniLineLimit) return Failure("the line is longer than {} bytes", kIniLineLimit - 1);
    if (line.find('\0') != std::string_view::npos)
      return Failure("this is not UTF-8 text; save the file as UTF-8");
    line = Trim(WithoutIniComment(line));
    // perf lets a setting follow its section on one line.
    while (line.starts_with('[')) {
      const size_t end = line.find(']');
      if (end == std::string_view::npos) return NotASetting();
      section_ = Trim(line.substr(1, end - 1));
      line = Trim(line.substr(end + 1));
    }
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) return OkStatus();
    const size_t equals = line.find_first_of("=:");
    return Handle(Trim(line.substr(0, equals)),
                  equals == std::string_view::npos ? "true" : Trim(line.substr(equals + 1)));
  }

  Status Handle(std::string_view name, std::string_view value) const {
    const auto fits_name = [](unsigned char c) { return isalnum(c) || c == '-' || c == '_' || c == '.'; };
    if (name.empty() || !std::all_of(name.begin(), name.end(), fits_name)) return NotASetting();
    if (value.size() >= 2 && value.front() == value.back() &&
        (value.front() == '"' || value.front() == '\'')) {
      value = value.substr(1, value.size() - 2);
    }
    const std::string key = Lowercase(fmt::format("{}{}{}", section_, section_.empty() ? "" : ".", name));
    const Status status = handle_(key, value);
    return status.ok() ? status : Failure("{}: {}", key, MessageOf(status));
  }

  TextLines lines_;
  const IniHandler& handle_;
  std::string_view section_;
};

}  // namespace

Status ReadIniFile(const std::string& path, const IniHandler& handle) {
  ASSIGN_OR_RETURN(std::string text, ReadFile(path, kIniFileLimit));
  absl::StrReplaceAll({{"\u00a0", " "}}, &text);  // No-break spaces come with what is pasted from a web page.
  IniReading reading(text, handle);
  const Status status = reading.Run();
  return status.ok() ? status : Failure("{}:{}: {}", path, reading.line(), MessageOf(status));
}

}  // namespace ptop
