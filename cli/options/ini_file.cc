#include "cli/options/ini_file.h"

#include <absl/strings/str_replace.h>
#include <ini.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"

namespace ptop {
namespace {

constexpr size_t kIniFileLimit = size_t{1} << 20;
constexpr int kIniLineLimit = 16 << 10;

// Feeds inih line by line, because it tells a handler neither the line's number nor that a line was cut.
class IniReading {
 public:
  IniReading(std::string_view text, const IniHandler& handle) : rest_(text), handle_(handle) {}

  Status Run() {
    static char comment_starts[] = ";#";
    ini_inline_comment_prefixes = comment_starts;
    ini_allow_multiline = false;  // Keys are usually indented.
    ini_allow_no_value = true;
    ini_stop_on_first_error = true;
    ini_max_line = kIniLineLimit;
    if (ini_parse_stream(NextLine, this, OnValue, this) != 0 && status_.ok()) return NotASetting();
    return status_;
  }

  int line() const { return line_; }

 private:
  static Status NotASetting() { return Failure("expected [section] or name = value"); }

  static char* NextLine(char* buffer, int size, void* self) {
    auto& reading = *static_cast<IniReading*>(self);
    if (reading.rest_.empty()) return nullptr;
    const std::string_view line = reading.TakeLine();
    if (line.size() >= static_cast<size_t>(size)) {
      reading.status_ = Failure("the line is longer than {} bytes", size - 1);
    } else if (line.find('\0') != std::string_view::npos) {
      reading.status_ = Failure("this is not UTF-8 text; save the file as UTF-8");
    }
    if (!reading.status_.ok()) return nullptr;
    *std::copy(line.begin(), line.end(), buffer) = '\0';
    return buffer;
  }

  std::string_view TakeLine() {
    if (!within_line_) ++line_;
    std::string_view line = rest_.substr(0, rest_.find_first_of("\r\n"));
    // perf lets a setting follow its section on one line; inih would drop it.
    within_line_ = Trim(line).starts_with('[') && line.find(']') != std::string_view::npos;
    if (within_line_) line = line.substr(0, line.find(']') + 1);
    rest_.remove_prefix(line.size());
    if (!within_line_ && !rest_.empty()) rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
    return line;
  }

  static int OnValue(void* self, const char* section, const char* name, const char* value) {
    auto& reading = *static_cast<IniReading*>(self);
    reading.status_ = reading.Handle(Trim(section), name, value != nullptr ? value : "true");
    return reading.status_.ok();
  }

  Status Handle(std::string_view section, std::string_view name, std::string_view value) const {
    const auto fits_name = [](unsigned char c) { return isalnum(c) || c == '-' || c == '_' || c == '.'; };
    if (name.empty() || !std::all_of(name.begin(), name.end(), fits_name)) return NotASetting();
    if (value.size() >= 2 && value.front() == value.back() &&
        (value.front() == '"' || value.front() == '\'')) {
      value = value.substr(1, value.size() - 2);
    }
    const std::string key = Lowercase(fmt::format("{}{}{}", section, section.empty() ? "" : ".", name));
    const Status status = handle_(key, value);
    return status.ok() ? status : Failure("{}: {}", key, MessageOf(status));
  }

  std::string_view rest_;
  const IniHandler& handle_;
  int line_ = 0;
  bool within_line_ = false;
  Status status_;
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
