#include "base/distribution.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <utility>

#include "base/files.h"
#include "base/text.h"

namespace ptop {
namespace {

// A profiled program chose the path, and the user may paste the advice into a shell.
std::string AsShellWord(std::string_view path) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("/._+-").find(c) != std::string_view::npos;
  };
  if (std::all_of(path.begin(), path.end(), is_plain)) return std::string(path);
  return "'" + absl::StrReplaceAll(std::string(path), {{"'", "'\\''"}}) + "'";
}

}  // namespace

Distribution DistributionOf(std::string_view os_release) {
  static constexpr std::pair<std::string_view, Distribution> kFamilies[] = {
      {"debian", Distribution::kDebian}, {"ubuntu", Distribution::kDebian}, {"fedora", Distribution::kRedHat},
      {"rhel", Distribution::kRedHat},   {"suse", Distribution::kSuse},     {"arch", Distribution::kArch},
      {"alpine", Distribution::kAlpine}};
  for (const std::string_view line : Split(os_release, '\n')) {
    if (!line.starts_with("ID=") && !line.starts_with("ID_LIKE=")) continue;
    const std::string names =
        absl::StrReplaceAll(std::string(Trim(line)), {{"=", " "}, {"\"", " "}, {"'", " "}});
    for (const std::string_view name : Split(names, ' ')) {
      for (const auto& [known, family] : kFamilies) {
        if (name == known) return family;
      }
    }
  }
  return Distribution::kOther;
}

Distribution HostDistribution() {
  static const Distribution host = [] {
    const StatusOr<std::string> text = ReadFile("/etc/os-release");
    return DistributionOf(text.ok() ? *text : ReadFile("/usr/lib/os-release").value_or(""));
  }();
  return host;
}

std::string HowToInstall(const LibraryPackage& package, Distribution host) {
  switch (host) {
    case Distribution::kDebian:
      return "run apt install " + package.by_soname;
    case Distribution::kRedHat:
      return "run dnf install " + package.by_project;
    case Distribution::kSuse:
      return "run zypper install " + package.by_soname;
    case Distribution::kArch:
      return "run pacman -S " + package.by_project;
    case Distribution::kAlpine:
      return "run apk add " + package.by_project;
    default:
      return "install " + package.by_project;
  }
}

std::string HowToInstallDebugInfo(std::string_view path, Distribution host) {
  const auto with = [&](std::string_view before, std::string_view after) {
    return fmt::format("install its debug package ({}{}{})", before, AsShellWord(path), after);
  };
  switch (host) {
    case Distribution::kDebian:
      return with("find-dbgsym-packages ", " names it");
    case Distribution::kRedHat:
      return with("dnf debuginfo-install $(rpm -qf ", ")");
    case Distribution::kSuse:
      return with("zypper install $(rpm -qf --qf %{NAME} ", ")-debuginfo");
    case Distribution::kArch:
      return with("what pacman -Qqo ", " names, plus -debug");
    case Distribution::kAlpine:
      return with("what apk info -W ", " names, plus -dbg");
    default:
      return "install its debug package";
  }
}

}  // namespace ptop
