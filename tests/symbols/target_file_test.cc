#include "symbols/files/target_file.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include "symbols/files/path_walk.h"
#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

using testing::HasSubstr;

class TargetFileTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(
        RunShell("mkdir -p root/a/b && echo outside > secret && echo inside > root/secret && cd root && "
                 "ln -s /secret absolute && ln -s ../../../secret a/climbing && ln -s a/b down && "
                 "ln -s loop loop && mkfifo fifo && chmod -R go+rX .",
                 folder_.path())
            .status,
        0);
    root_ = *TargetRoot::Open(folder_ / "root");
  }

  std::string TextOrError(const TargetRoot* root, const std::string& path,
                          const FileReader* reader = nullptr) {
    const auto file = TargetFile::Open(root, path, reader);
    return file.ok() ? *(*file)->ReadText(0, (*file)->facts().size) : MessageOf(file.status());
  }

  TempDir folder_;
  std::shared_ptr<const TargetRoot> root_;
};

TEST_F(TargetFileTest, NoPathLeavesTheRoot) {
  struct stat inside {};
  ASSERT_EQ(stat((folder_ / "root/secret").c_str(), &inside), 0);
  for (const char* path : {"/secret", "secret", "/../secret", "/absolute", "/a/climbing",
                           "/down/../../secret", "//a/./b/../../../../secret"}) {
    EXPECT_EQ(TextOrError(root_.get(), path), "inside\n") << path;
    struct stat walked {};
    ASSERT_EQ(fstat(WalkInRoot(root_->fd(), path, nullptr)->get(), &walked), 0);
    EXPECT_EQ(walked.st_ino, inside.st_ino) << path;
  }
}

TEST_F(TargetFileTest, LinksInProcAreOnlyText) {
  const UniqueFd fd(open((folder_ / "secret").c_str(), O_RDONLY));
  const std::string link = fmt::format("/{}/fd/{}", getpid(), fd.get());
  EXPECT_THAT(TextOrError(TargetRoot::Open("/proc")->get(), link), HasSubstr("No such file"));
  EXPECT_EQ(TextOrError(nullptr, "/proc" + link), "outside\n");
}

TEST_F(TargetFileTest, SaysWhyAPathIsRefused) {
  EXPECT_TRUE(absl::IsNotFound(TargetFile::Open(root_.get(), "/missing").status()));
  EXPECT_TRUE(absl::IsNotFound(TargetFile::Open(root_.get(), "/secret/x").status()));
  EXPECT_THAT(TextOrError(root_.get(), "/loop"), HasSubstr("symbolic links"));
  EXPECT_THAT(TextOrError(root_.get(), "/a"), HasSubstr("/a: it is not a regular file"));
  EXPECT_THAT(TextOrError(root_.get(), std::string(5000, 'x')), HasSubstr("too long"));
  EXPECT_THAT(TextOrError(nullptr, "/dev/null"), HasSubstr("not a regular file"));
}

TEST_F(TargetFileTest, NeverOpensAFifo) {
  // With no writer, a real open would never return.
  EXPECT_THAT(TextOrError(root_.get(), "/fifo"), HasSubstr("not a regular file"));
}

TEST_F(TargetFileTest, AChangedFileGivesNoBytesButADeletedOneDoes) {
  const std::shared_ptr<TargetFile> deleted = *TargetFile::Open(root_.get(), "/secret");
  unlink((folder_ / "root/secret").c_str());
  EXPECT_EQ(*deleted->ReadText(0, 6), "inside");
  EXPECT_FALSE(deleted->HasChanged());
  EXPECT_FALSE(deleted->ReadText(3, 6).ok());

  const std::shared_ptr<TargetFile> file = *TargetFile::Open(nullptr, folder_ / "secret");
  RunShell("echo OUTSIDE > secret && touch -d 2001-01-01 secret", folder_.path());
  EXPECT_TRUE(file->HasChanged());
  EXPECT_THAT(MessageOf(file->ReadText(0, 4).status()), HasSubstr("has changed"));
}

TEST_F(TargetFileTest, AReaderIsHeldToTheModeOfTheFileAndItsFolders) {
  const FileReader stranger{getuid() + 1, getgid() + 1};
  const FileReader colleague{getuid() + 1, getgid()};
  RunShell("cd root && echo 1 > a/b/open && echo 2 > shared && chmod 644 a/b/open && chmod 640 shared",
           folder_.path());
  EXPECT_EQ(TextOrError(root_.get(), "/down/open", &stranger), "1\n");
  EXPECT_EQ(TextOrError(root_.get(), "/shared", &colleague), "2\n");
  EXPECT_THAT(TextOrError(root_.get(), "/shared", &stranger), HasSubstr("may not read"));
  chmod((folder_ / "root/a").c_str(), 0700);
  EXPECT_THAT(TextOrError(root_.get(), "/down/open", &stranger), HasSubstr("may not read"));
}

}  // namespace
}  // namespace ptop
