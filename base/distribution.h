#pragma once

#include <string>
#include <string_view>

namespace ptop {

// Families of distributions, by their package tool.
enum class Distribution { kOther, kDebian, kRedHat, kSuse, kArch, kAlpine };

// From the text of os-release(5).
Distribution DistributionOf(std::string_view os_release);
Distribution HostDistribution();

struct LibraryPackage {
  std::string by_soname;   // As Debian and SUSE name packages: `libpfm4`.
  std::string by_project;  // As the others do: `libpfm`.
};

// These give the end of a sentence of advice.
std::string HowToInstall(const LibraryPackage& package, Distribution host = HostDistribution());
std::string HowToInstallDebugInfo(std::string_view path, Distribution host = HostDistribution());

}  // namespace ptop
