#include "base/distribution.h"

#include <gmock/gmock.h>

namespace ptop {
namespace {

using testing::HasSubstr;

TEST(Distributions, AdviceNamesTheHostsPackageTool) {
  const auto advice = [](std::string_view os_release) {
    const Distribution host = DistributionOf(os_release);
    return HowToInstall({"libpfm4", "libpfm"}, host) + "; " + HowToInstallDebugInfo("/bin/ls", host);
  };
  EXPECT_EQ(advice("NAME=Mint\nID=linuxmint\nID_LIKE=\"ubuntu debian\"\n"),
            "run apt install libpfm4; install its debug package (find-dbgsym-packages /bin/ls names it)");
  EXPECT_EQ(advice("ID=\"rocky\"\r\nID_LIKE=\"rhel centos fedora\"\r\n"),
            "run dnf install libpfm; install its debug package (dnf debuginfo-install $(rpm -qf /bin/ls))");
  EXPECT_THAT(advice("ID='sles'\nID_LIKE='suse'"), HasSubstr("zypper install libpfm4"));
  EXPECT_THAT(advice("ID=arch"), HasSubstr("pacman -Qqo /bin/ls"));
  EXPECT_THAT(advice("ID=alpine"), HasSubstr("apk add libpfm"));
  EXPECT_EQ(advice("ID=nixos\nBUILD_ID=debian"), "install libpfm; install its debug package");
}

TEST(Distributions, APathInAdviceIsOneWordToAShell) {
  EXPECT_THAT(HowToInstallDebugInfo("/a b/$(it's)", Distribution::kDebian),
              HasSubstr(R"( '/a b/$(it'\''s)' )"));
}

}  // namespace
}  // namespace ptop
