#include "ui/text/separated_text.h"

#include <absl/strings/str_replace.h>

#include <algorithm>

#include "base/text.h"

namespace ptop {

std::string SeparatedCell(std::string text, std::string_view separator) {
  for (size_t at = text.find(separator); at != std::string::npos; at = text.find(separator, at + 1))
    text.replace(at, separator.size(), ".");
  if (const std::string_view words = Trim(text); words.size() > 1 && words.find_first_of("=+-@") == 0)
    text.insert(0, "'");
  if (text.find('"') == std::string::npos) return text;
  return '"' + absl::StrReplaceAll(text, {{"\"", "\"\""}}) + '"';
}

std::string SeparatedLines(std::string_view lines, std::string_view separator) {
  std::string text;
  while (!lines.empty()) {
    std::string_view line = lines.substr(0, lines.find('\n'));
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
    size_t end = line.find(separator);
    text += line.substr(0, end);
    while (end != std::string_view::npos) {
      line.remove_prefix(end + separator.size());
      end = line.find(separator);
      text.append(separator).append(SeparatedCell(std::string(line.substr(0, end)), separator));
    }
    text += '\n';
  }
  return text;
}

}  // namespace ptop
