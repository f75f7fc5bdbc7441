#include "cli/options/perf_config.h"

#include <absl/strings/str_replace.h>
#include <sys/stat.h>

#include <map>

#include "base/log.h"
#include "base/text.h"
#include "cli/environment.h"
#include "cli/options/color_names.h"
#include "cli/options/ini_file.h"
#include "cli/options/values.h"

namespace ptop {
namespace {

// With dashes, where perf has some keys with underscores.
using PerfConfigKeys = std::map<std::string, Option::Setter>;

StatusOr<bool> ParseOpposite(std::string_view text) {
  ASSIGN_OR_RETURN(const bool value, ParseBoolean(text));
  return !value;
}

PerfConfigKeys KeysFor(ViewSettings& settings, ResolveOptions& resolve) {
  CallGraphSpec& spec = settings.call_graph;
  const auto part = [&spec](Status (CallGraphSpec::*set)(std::string_view)) {
    return [&spec, set](std::string_view text) { return (spec.*set)(text); };
  };
  PerfConfigKeys keys = {
      {"call-graph.print-type", part(&CallGraphSpec::SetDrawing)},
      {"call-graph.order", part(&CallGraphSpec::SetDirection)},
      {"call-graph.sort-key", part(&CallGraphSpec::SetMerge)},
      {"call-graph.threshold", Store(spec.style.min_percent, ParsePercent)},
      {"call-graph.print-limit", Store(spec.style.print_limit, ParseCount)},
      {"hist.percentage", StorePercentageBase(settings)},
      {"buildid.dir", StoreText(resolve.build_id_directory)},
      {"annotate.hide-src-code", Store(settings.view.annotate.source, ParseOpposite)},
      {"annotate.disassembler-style", StoreDisassemblerStyle(settings)},
      {"colors.top", Store(settings.view.colors.top, ParseColorPair)},
      {"colors.medium", Store(settings.view.colors.medium, ParseColorPair)},
      {"colors.normal", Store(settings.view.colors.normal, ParseColorPair)},
      {"colors.selected", Store(settings.view.colors.selected, ParseColorPair)},
      {"colors.root", Store(settings.view.colors.root, ParseColorPair)},
  };
  if (settings.dialect == Dialect::kTop) {
    keys.insert({{"top.children", Store(settings.children, ParseBoolean)},
                 {"top.call-graph", part(&CallGraphSpec::Parse)},
                 {"call-graph.record-mode", part(&CallGraphSpec::Parse)},
                 {"call-graph.dump-size", part(&CallGraphSpec::SetDumpSize)},
                 {"tui.top", Store(settings.terminal_view_by_default, ParseBoolean)}});
    return keys;
  }
  const auto set_sort = [&settings](std::string_view text) {
    settings.default_sort = text;
    Query trial;
    return ChooseColumns({.sort = settings.default_sort}, trial);
  };
  keys.insert({{"report.children", Store(settings.children, ParseBoolean)},
               {"report.sort-order", set_sort},
               {"report.percent-limit", StorePercentLimit(settings)},
               {"report.group", Store(settings.view.query.side_by_side, ParseBoolean)},
               {"tui.report", Store(settings.terminal_view_by_default, ParseBoolean)}});
  return keys;
}

// The file is perf's too, so what is right for perf must not stop ptop.
bool IsOnlyForPerf(std::string_view key, std::string_view value) {
  const std::string word = Lowercase(value);
  return key.find("call-graph") != std::string_view::npos && (word == "lbr" || word == "branch");
}

Status ReadUsualPerfConfig(const std::string& path, ViewSettings& settings, ResolveOptions& resolve) {
  struct stat file {};
  if (stat(path.c_str(), &file) != 0) return OkStatus();
  if (IsTrustedOwner(file.st_uid)) return ReadPerfConfigFile(path, settings, resolve);
  Log(LogLevel::kWarning, "ignoring {}, which belongs to another user", path);
  return OkStatus();
}

}  // namespace

Status ReadPerfConfigFile(const std::string& path, ViewSettings& settings, ResolveOptions& resolve) {
  const PerfConfigKeys keys = KeysFor(settings, resolve);
  return ReadIniFile(path, [&](const std::string& key, std::string_view value) {
    const auto known = keys.find(absl::StrReplaceAll(key, {{"_", "-"}}));
    if (known != keys.end() && !IsOnlyForPerf(key, value)) return known->second(value);
    if (known != keys.end() || settings.verbose)
      Log(LogLevel::kWarning, "{}: ignoring {} = {}", path, key, value);
    return OkStatus();
  });
}

Status ReadPerfConfig(ViewSettings& settings, ResolveOptions& resolve) {
  const std::string home = EnvironmentVariable("HOME");
  if (!home.empty()) resolve.build_id_directory = home + "/.debug";
  if (const std::string chosen = EnvironmentVariable("PERF_CONFIG"); !chosen.empty()) {
    if (struct stat file{}; stat(chosen.c_str(), &file) == 0)
      return ReadPerfConfigFile(chosen, settings, resolve);
    Log(LogLevel::kWarning, "ignoring PERF_CONFIG: there is no file {}", chosen);
    return OkStatus();
  }
  RETURN_IF_ERROR(ReadUsualPerfConfig("/etc/perfconfig", settings, resolve));
  return home.empty() ? OkStatus() : ReadUsualPerfConfig(home + "/.perfconfig", settings, resolve);
}

}  // namespace ptop
