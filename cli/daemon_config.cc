#include "cli/daemon_config.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cmath>

#include "base/text.h"
#include "cli/options/ini_file.h"
#include "cli/options/sampling_options.h"
#include "cli/options/values.h"
#include "daemon/attach/times.h"

namespace ptop {
namespace {

constexpr char kDefaultDaemonConfig[] = "/etc/ptop/ptop.conf";

StatusOr<int64_t> ParseDaemonInterval(std::string_view text) {
  const std::optional<absl::Duration> age = ParseAge(text);
  const double seconds = age ? absl::ToDoubleSeconds(*age) : ParseSeconds(text).value_or(0);
  if (seconds < 0.1 || seconds > 3600) return UsageError("'{}' is not a time from 0.1 to 3600 seconds", text);
  return std::llround(seconds * 1000) * int64_t{kNanosPerMilli};
}

StatusOr<int64_t> ParseKeep(std::string_view text) {
  const std::optional<absl::Duration> age = ParseAge(text);
  if (age && *age >= absl::Seconds(1) && *age <= absl::Hours(24 * 366)) return absl::ToInt64Nanoseconds(*age);
  return UsageError("'{}' is not a time with a unit, from 1s to 366d, such as 7d or 12h", text);
}

StatusOr<int64_t> ParseHistorySize(std::string_view text) {
  constexpr uint64_t kLeast = uint64_t{16} << 20;
  std::string size = Lowercase(text);
  for (const std::string_view suffix : {"ib", "b"}) {
    if (size.ends_with(suffix)) size.erase(size.size() - suffix.size());
  }
  const uint64_t bytes = ParseBytes(size, 1).value_or(0);
  if (bytes < kLeast) return UsageError("'{}' is not a whole size of at least 16M, such as 500M or 1G", text);
  return static_cast<int64_t>(bytes);
}

Status AddPushLabels(std::string_view text, std::map<std::string, std::string>& labels) {
  for (const std::string_view label : Split(text, ',')) {
    const size_t equals = label.find('=');
    if (equals == std::string_view::npos)
      return UsageError("expected NAME=VALUE, with commas between labels");
    labels[std::string(Trim(label.substr(0, equals)))] = Trim(label.substr(equals + 1));
  }
  return OkStatus();
}

Option FleetKey(std::string_view name, std::string& target) {
  return Valued(0, name, "TEXT", {}, StoreText(target));
}

// Branches and registers are never stored.
OptionGroup StorableEventOptions(SamplingOptions& sampling) {
  OptionGroup group = EventOptions(sampling);
  for (Option& option : group.options) {
    if (option.name == "event") option.help = "What to sample, as a,b or {a,b}; see ptop list (cpu-clock)";
    if (option.name == "freq") option.help = "Samples a second on each CPU (49)";
    if (option.letter == 'b' || option.letter == 'j' || option.letter == 'I') {
      option = Refused(option.letter, option.name, "the daemon keeps no branches or registers");
    }
  }
  return group;
}

}  // namespace

OptionGroup DaemonConfig::ServiceOptions() {
  return {"Service",
          {Valued(0, "config", "FILE", "Read this in place of /etc/ptop/ptop.conf",
                  [](std::string_view) { return OkStatus(); }),
           Valued(0, "socket", "PATH", "Where ptop attach connects (/run/ptop/ptop.sock)",
                  StoreText(settings_.socket)),
           Valued(0, "state-dir", "DIR", "Where history is kept (/var/lib/ptop)",
                  StoreText(settings_.state_directory)),
           Valued(0, "interval", "SECONDS", "The time in each stored profile (10)",
                  Store(settings_.interval_nanos, ParseDaemonInterval)),
           Valued(0, "keep", "TIME", "How long history is kept (7d)",
                  Store(settings_.retention.keep_nanos, ParseKeep)),
           Valued(0, "max-size", "SIZE", "The most disk that history takes (1G)",
                  Store(settings_.retention.max_bytes, ParseHistorySize))}};
}

std::vector<OptionGroup> DaemonConfig::Options() {
  LiveOptions& live = settings_.live;
  return {ServiceOptions(), TargetOptions(live.target), StorableEventOptions(live.sampling),
          StackOptions(live.sampling, call_graph_), ResolverOptions(live.resolve)};
}

// These have no options, so that nothing about a server is ever on a command line.
std::vector<OptionGroup> DaemonConfig::FleetKeys() {
  PullSettings& pull = settings_.pull;
  PushSettings& push = settings_.push;
  return {{"Fleets",
           {FleetKey("pull.listen", pull.listen), FleetKey("pull.secret-file", pull.secret_file),
            FleetKey("pull.tls-cert", pull.certificate_file), FleetKey("pull.tls-key", pull.key_file),
            FleetKey("push.url", push.url), FleetKey("push.secret-file", push.secret_file),
            FleetKey("push.user", push.user), FleetKey("push.ca-file", push.ca_file),
            FleetKey("push.tenant", push.tenant), FleetKey("push.application", push.application),
            Valued(0, "push.labels", "TEXT", {},
                   [&push](std::string_view text) { return AddPushLabels(text, push.labels); })}}};
}

Status DaemonConfig::ReadFile(const Arguments& arguments, const std::vector<OptionGroup>& options) {
  const std::optional<std::string> named = arguments.Last("config");
  if (struct stat file{}; !named && stat(kDefaultDaemonConfig, &file) != 0 && errno == ENOENT)
    return OkStatus();
  const std::vector<OptionGroup> fleet = FleetKeys();
  return ReadIniFile(named.value_or(kDefaultDaemonConfig), [&](std::string key, std::string_view value) {
    std::replace(key.begin(), key.end(), '_', '-');
    if (key.starts_with("daemon.")) key.erase(0, key.find('.') + 1);
    if (const Option* option = FindOption(fleet, key)) return option->set(value);
    const Option* option = key == "config" ? nullptr : FindOption(options, key);
    if (!option) {
      return Failure(
          "there is no such key: [daemon] has the options of ptop daemon, and the packaged ptop.conf "
          "lists those of [pull] and [push]");
    }
    // A list on the command line replaces the file's.
    return arguments.Last(option->name) ? OkStatus() : option->set(value);
  });
}

StatusOr<DaemonSettings> DaemonConfig::Load(const Arguments& arguments) {
  DaemonConfig config;
  const std::vector<OptionGroup> options = config.Options();
  RETURN_IF_ERROR(config.ReadFile(arguments, options));
  for (const Arguments::Setting& setting : arguments.settings) {
    for (const OptionGroup& group : options) {
      for (const Option& option : group.options) {
        if (option.Spelling() == setting.option->Spelling()) RETURN_IF_ERROR(option.set(setting.value));
      }
    }
  }
  return config.settings_;
}

}  // namespace ptop
