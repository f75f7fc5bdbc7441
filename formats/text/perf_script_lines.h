#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace ptop {

// The two kinds of line that perf script prints, under any choice of -F that keeps them apart.

// `ADDRESS SYMBOL+0xOFFSET (MODULE)`, of which the last two may be missing.
struct ScriptFrame {
  uint64_t address = 0;
  std::string_view symbol;
  std::string_view module;  // A path, or a name in brackets.
  bool inlined = false;     // perf then gives no module.
};

// `COMMAND PID/TID [CPU] TIME: PERIOD EVENT: REST`. It has a time, or an event, or both.
struct ScriptHeader {
  std::string_view command;
  int32_t pid = -1, tid = -1, cpu = -1;
  std::optional<double> seconds;
  std::optional<uint64_t> period;
  std::string_view event;
  std::string_view rest;  // Without a callchain, the sampled frame. A tracepoint's text.
};

std::optional<ScriptFrame> ParseScriptFrame(std::string_view line);
std::optional<ScriptHeader> ParseScriptHeader(std::string_view line);
// `COMMAND PID/TID [CPU]` alone, which only a callchain after it can show to be a sample.
std::optional<ScriptHeader> ParseBareScriptHeader(std::string_view line);
// A frame that has its module, with those fields before it or with none: a sample that has no callchain.
std::optional<ScriptHeader> ParseBareScriptSample(std::string_view line);

}  // namespace ptop
