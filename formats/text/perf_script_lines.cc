#include "formats/text/perf_script_lines.h"

#include <absl/strings/numbers.h>

#include <algorithm>

#include "base/text.h"

namespace ptop {
namespace {

constexpr std::string_view kScriptBlanks = " \t";
// A command's name is 15 bytes at most, so the fields that follow it are near the start.
constexpr int kMostLeadingWords = 14;

// These take text with no blanks at its ends, and leave it so.
std::string_view FirstWord(std::string_view text) {
  return text.substr(0, text.find_first_of(kScriptBlanks));
}
std::string_view LastWord(std::string_view text) { return text.substr(text.find_last_of(kScriptBlanks) + 1); }
void DropFirstWord(std::string_view& text) { text = Trim(text.substr(FirstWord(text).size())); }
void DropLastWord(std::string_view& text) {
  text = Trim(text.substr(0, text.size() - LastWord(text).size()));
}

std::optional<double> ScriptTime(std::string_view word) {
  if (!word.ends_with(':') || word.find_first_not_of("0123456789.") != word.size() - 1) return std::nullopt;
  double seconds = 0;
  const bool is_time =
      word.find('.') != std::string_view::npos && absl::SimpleAtod({word.data(), word.size() - 1}, &seconds);
  return is_time && seconds < 0x1p32 ? std::optional(seconds) : std::nullopt;
}

bool IsScriptEvent(std::string_view word) { return word.size() > 1 && word.ends_with(':'); }

std::optional<int32_t> ScriptCpu(std::string_view word) {
  if (word.size() < 3 || !word.starts_with('[') || !word.ends_with(']')) return std::nullopt;
  return ParseInteger<int32_t>(word.substr(1, word.size() - 2));
}

// A lone number is the thread's.
bool ReadScriptIds(std::string_view word, ScriptHeader& header) {
  const size_t slash = word.find('/');
  const std::optional<int32_t> pid = ParseInteger<int32_t>(word.substr(0, slash));
  const std::optional<int32_t> tid = ParseInteger<int32_t>(word.substr(slash + 1));
  if (!pid || !tid) return false;
  header.pid = *pid;
  header.tid = *tid;
  return true;
}

// From the right, since a command's name may hold blanks and numbers.
void ReadScriptTask(std::string_view text, ScriptHeader& header) {
  // -F +misc puts letters for the privilege level after the numbers.
  if (std::string_view before = text;
      LastWord(text).find_first_not_of("KUHGgMESp") == std::string_view::npos) {
    DropLastWord(before);
    if (ScriptHeader unused; ScriptCpu(LastWord(before)) || ReadScriptIds(LastWord(before), unused))
      text = before;
  }
  if (const std::optional<int32_t> cpu = ScriptCpu(LastWord(text))) {
    header.cpu = *cpu;
    DropLastWord(text);
  }
  if (ReadScriptIds(LastWord(text), header)) DropLastWord(text);
  header.command = text;
}

void ReadAfterScriptTime(std::string_view text, ScriptHeader& header) {
  std::string_view after = text;
  DropFirstWord(after);
  // With no event between them, a period is told from an address of digits by the address that follows it.
  if (after.empty() || IsScriptEvent(FirstWord(after)) || ParseInteger<uint64_t>(FirstWord(after), 16)) {
    header.period = ParseInteger<uint64_t>(FirstWord(text));
    if (header.period) text = after;
  }
  if (const std::string_view word = FirstWord(text); IsScriptEvent(word)) {
    header.event = word.substr(0, word.size() - 1);
    DropFirstWord(text);
  }
  header.rest = text;
}

// Takes `(MODULE)` off the end. A path may hold brackets of its own, as in `/bin/x (deleted)`.
std::string_view TakeScriptModule(std::string_view& text) {
  if (!text.ends_with(')')) return {};
  size_t open = text.size();
  for (int depth = 0; open-- > 0;) {
    depth += text[open] == ')' ? 1 : text[open] == '(' ? -1 : 0;
    if (depth == 0) break;
  }
  if (open == std::string_view::npos || (open > 0 && text[open - 1] != ' ')) return {};
  const std::string_view module = text.substr(open + 1, text.size() - open - 2);
  text = Trim(text.substr(0, open));
  return module;
}

}  // namespace

std::optional<ScriptFrame> ParseScriptFrame(std::string_view line) {
  line = Trim(line);
  const std::optional<uint64_t> address = ParseInteger<uint64_t>(FirstWord(line), 16);
  if (!address) return std::nullopt;
  DropFirstWord(line);
  ScriptFrame frame{.address = *address, .module = TakeScriptModule(line)};
  if (frame.module == "inlined") {
    frame.inlined = true;
    frame.module = TakeScriptModule(line);
  }
  // -F +dsoff gives the module an offset too.
  for (std::string_view* const text : {&line, &frame.module}) {
    const size_t plus = text->rfind("+0x");
    if (plus != std::string_view::npos && ParseInteger<uint64_t>(text->substr(plus + 3), 16))
      *text = text->substr(0, plus);
  }
  frame.symbol = line;
  return frame;
}

std::optional<ScriptHeader> ParseScriptHeader(std::string_view line) {
  line = Trim(line);
  ScriptHeader header;
  std::optional<std::string_view> from_event;
  std::string_view previous;
  std::string_view rest = line;
  for (int i = 0; i < kMostLeadingWords && !rest.empty(); ++i, DropFirstWord(rest)) {
    const std::string_view word = FirstWord(rest);
    if ((header.seconds = ScriptTime(word))) {
      ReadScriptTask(Trim(line.substr(0, line.size() - rest.size())), header);
      DropFirstWord(rest);
      ReadAfterScriptTime(rest, header);
      return header;
    }
    ScriptHeader unused;
    if (!from_event && IsScriptEvent(word) && (ScriptCpu(previous) || ReadScriptIds(previous, unused)))
      from_event = rest;
    previous = word;
  }
  if (!from_event) return std::nullopt;
  ReadAfterScriptTime(*from_event, header);
  const std::string_view task = Trim(line.substr(0, line.size() - from_event->size()));
  std::string_view before_period = task;
  DropLastWord(before_period);
  // Of two numbers, the second is the period.
  if (ScriptHeader unused;
      ScriptCpu(LastWord(before_period)) || ReadScriptIds(LastWord(before_period), unused))
    header.period = ParseInteger<uint64_t>(LastWord(task));
  ReadScriptTask(header.period ? before_period : task, header);
  return header;
}

std::optional<ScriptHeader> ParseBareScriptHeader(std::string_view line) {
  ScriptHeader header;
  ReadScriptTask(Trim(line), header);
  return header.tid >= 0 && !header.command.empty() ? std::optional(header) : std::nullopt;
}

std::optional<ScriptHeader> ParseBareScriptSample(std::string_view line) {
  line = Trim(line);
  std::optional<ScriptHeader> sample;
  std::string_view rest = line;
  // The last place that fits, since a command's name and its numbers can read as an address too.
  for (int i = 0; i < kMostLeadingWords && !rest.empty(); ++i, DropFirstWord(rest)) {
    const std::optional<ScriptFrame> frame = ParseScriptFrame(rest);
    if (!frame || frame->symbol.empty() ||
        !(frame->module.starts_with('/') || frame->module.starts_with('[')))
      continue;
    ReadScriptTask(Trim(line.substr(0, line.size() - rest.size())), sample.emplace());
    sample->rest = rest;
  }
  return sample;
}

}  // namespace ptop
