#include "collector/proc/cgroup_filter.h"

#include <gtest/gtest.h>

namespace ptop {
namespace {

TEST(CgroupFilter, KnowsUnitsContainersAndPaths) {
  const std::string id = "3f4e" + std::string(60, 'a');
  EXPECT_TRUE(CgroupFilter{.units = {"nginx"}}.Keeps("/system.slice/nginx.service/workers"));
  EXPECT_TRUE(CgroupFilter{.units = {"user.slice"}}.Keeps("/user.slice/user-1000.slice/session-2.scope"));
  EXPECT_FALSE(CgroupFilter{.units = {"nginx"}}.Keeps("/system.slice/nginx-exporter.service"));
  for (const std::string& cgroup : {"/docker/" + id, "/system.slice/docker-" + id + ".scope",
                                    "/kubepods.slice/x.slice/cri-containerd-" + id + ".scope"}) {
    EXPECT_TRUE(CgroupFilter{.containers = {"3F4Eaaaaaaaa"}}.Keeps(cgroup));
    EXPECT_TRUE(CgroupFilter{.containers = {"containerd://" + id}}.Keeps(cgroup));
    EXPECT_FALSE(CgroupFilter{.containers = {"aaaa"}}.Keeps(cgroup));
  }
  EXPECT_TRUE(
      CgroupFilter{.containers = {"my-box"}}.Keeps("/machine.slice/machine-my\\x2dbox.scope/payload"));
  EXPECT_TRUE(CgroupFilter{.cgroups = {"/sys/fs/cgroup/a/b/"}}.Keeps("/a/b/c"));
  EXPECT_TRUE(CgroupFilter{.cgroups = {"/sys/fs/cgroup/unified/a"}}.Keeps("/a/b"));
  EXPECT_FALSE(CgroupFilter{.cgroups = {"a/b"}}.Keeps("/a/bc"));
  EXPECT_EQ(UnitOf("/user.slice/user-1.slice/user@1.service/app.slice/x.scope"), "user@1.service");
  EXPECT_EQ(UnitOf("/docker/" + id), "");
}

}  // namespace
}  // namespace ptop
