#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/unique_fd.h"
#include "cli/output/output.h"
#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

class OutputFileTest : public testing::Test {
 protected:
  static constexpr uid_t kStranger = 54321;

  static Status Save(const std::string& path, std::string_view text) {
    ASSIGN_OR_RETURN(const std::unique_ptr<Output> output, OpenOutputFile(path));
    RETURN_IF_ERROR(output->Write(text));
    return output->Finish();
  }

  std::string Listing() const { return RunShell("ls -A", folder_.path()).out; }

  TempDir folder_;
};

TEST_F(OutputFileTest, AppearsWholeOrNotAtAll) {
  const std::string path = folder_.Write("out", "old");
  {
    const std::unique_ptr<Output> abandoned = OpenOutputFile(path).value();
    ASSERT_TRUE(abandoned->Write("half").ok());
    EXPECT_EQ(Listing(), "out\n");
  }
  EXPECT_EQ(*ReadFile(path), "old");
  ASSERT_TRUE(Save(path, "new").ok());
  EXPECT_EQ(*ReadFile(path), "new");
  EXPECT_EQ(Listing(), "out\n");
  struct stat file {};
  stat(path.c_str(), &file);
  EXPECT_EQ(file.st_mode & 0777, 0600U);
}

TEST_F(OutputFileTest, FailsWhenOpened) {
  ASSERT_EQ(symlink("loop", (folder_ / "loop").c_str()), 0);
  for (const std::string& path :
       {folder_ / "missing/out", folder_ / "missing/", folder_.path(), folder_ / "loop"}) {
    EXPECT_THAT(MessageOf(OpenOutputFile(path).status()), testing::StartsWith("cannot write " + path));
  }
}

TEST_F(OutputFileTest, WritesDevicesAndDescriptorsInPlace) {
  EXPECT_THAT(MessageOf(Save("/dev/full", "x")), testing::HasSubstr("No space left"));
  const std::string path = folder_.Write("log", "before ");
  const UniqueFd log(open(path.c_str(), O_WRONLY | O_APPEND));
  ASSERT_TRUE(Save("/proc/self/fd/" + std::to_string(log.get()), "after").ok());
  EXPECT_EQ(*ReadFile(path), "before after");
}

TEST_F(OutputFileTest, FollowsOnlyTrustedLinks) {
  const std::string target = folder_.Write("target", "old");
  ASSERT_EQ(symlink("target", (folder_ / "link").c_str()), 0);
  ASSERT_EQ(symlink(".", (folder_ / "way").c_str()), 0);
  ASSERT_TRUE(Save(folder_ / "way/link", "new").ok());
  EXPECT_EQ(*ReadFile(target), "new");
  if (geteuid() != 0) GTEST_SKIP() << "only root can give a link away";
  for (const char* name : {"link", "way"})
    ASSERT_EQ(lchown((folder_ / name).c_str(), kStranger, kStranger), 0);
  for (const char* name : {"link", "way/target"}) {
    EXPECT_THAT(MessageOf(Save(folder_ / name, "wrong")), testing::HasSubstr("belongs to user 54321"));
  }
  EXPECT_EQ(*ReadFile(target), "new");
}

}  // namespace
}  // namespace ptop
