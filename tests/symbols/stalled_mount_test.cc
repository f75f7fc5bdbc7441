#include <gmock/gmock.h>

#include "base/files.h"
#include "tests/support/subprocess.h"
#include "tests/symbols/built_binary.h"
#include "tests/symbols/fuse_mock.h"

namespace ptop {
namespace {

class StalledMountTest : public testing::Test {
 protected:
  void SetUp() override {
    if (!mount_.mounted()) GTEST_SKIP() << "mounting FUSE needs /dev/fuse and root";
    root_ = *TargetRoot::Open("/");
    main_ = *OpenBinaryAt(ProgramPath("chain"))->AddressOfSymbol("main");
  }

  // A busy machine can make the mock miss a deadline.
  std::shared_ptr<Binary> OpenMounted() {
    std::shared_ptr<Binary> binary;
    EXPECT_TRUE(Eventually([&] {
      const auto file = TargetFile::Open(root_.get(), mount_ / "chain");
      if (file.ok()) binary = Binary::Open(*file, {}).value_or(nullptr);
      return binary != nullptr;
    }));
    return binary;
  }

  bool GetsItsName(Binary& binary) const {
    return Eventually([&] {
      binary.TakeRecovery();
      return binary.FunctionAt(main_).symbol == "main";
    });
  }

  FuseMock mount_{*ReadFile(ProgramPath("chain"))};
  std::shared_ptr<const TargetRoot> root_;
  ElfAddress main_;
};

TEST_F(StalledMountTest, IsAskedOnceAndOtherMountsGoOn) {
  mount_.stalled = true;
  for (int name = 0; name < 200; ++name)
    EXPECT_TRUE(absl::IsUnavailable(TargetFile::Open(root_.get(), mount_ / std::to_string(name)).status()));
  EXPECT_TRUE(Eventually([&] { return mount_.unanswered == 1; }));
  for (const std::string& path : {ProgramPath("chain"), std::string("/proc/version")})
    EXPECT_TRUE(Eventually([&] { return TargetFile::Open(root_.get(), path).ok(); })) << path;
  mount_.stalled = false;
  EXPECT_TRUE(GetsItsName(*OpenMounted()));
}

TEST_F(StalledMountTest, NamesComeBackWithTheMount) {
  const std::shared_ptr<Binary> binary = OpenMounted();
  mount_.stalled = true;
  EXPECT_EQ(binary->FunctionAt(main_).symbol, "");
  EXPECT_FALSE(binary->RuleAt(main_));
  EXPECT_FALSE(binary->changed());
  EXPECT_FALSE(binary->TakeRecovery());
  mount_.stalled = false;
  EXPECT_TRUE(GetsItsName(*binary));
}

TEST_F(StalledMountTest, ADebugFileIsFoundOnceItsMountAnswers) {
  SKIP_WITHOUT_TOOL("objcopy");
  const TempDir folder;
  RunCommand({"objcopy", "--strip-all", "--add-gnu-debuglink=" + ProgramPath("chain"), ProgramPath("chain"),
              folder / "app"});
  const std::shared_ptr<Binary> binary =
      *Binary::Open(*TargetFile::Open(nullptr, folder / "app"), {.path = mount_ / "app", .roots = {root_}});
  mount_.stalled = true;
  EXPECT_EQ(binary->FunctionAt(main_).symbol, "");
  mount_.stalled = false;
  EXPECT_TRUE(GetsItsName(*binary));
}

TEST_F(StalledMountTest, ASlowMountCostsNoNames) {
  const std::shared_ptr<Binary> binary = OpenMounted();
  mount_.delay_millis = 600;
  EXPECT_TRUE(GetsItsName(*binary));
}

// The process of the test below.
TEST(StalledMountClient, DISABLED_OpensAndExits) {
  const char* path = getenv("PTOP_STALLED_FILE");
  if (!path) GTEST_SKIP();
  EXPECT_TRUE(absl::IsUnavailable(TargetFile::Open(TargetRoot::Open("/")->get(), path).status()));
}

TEST_F(StalledMountTest, KeepsNeitherTheProcessNorItsOutputOpen) {
  mount_.stalled = true;
  const Outcome outcome =
      RunShell(fmt::format("PTOP_STALLED_FILE={} /proc/{}/exe --gtest_also_run_disabled_tests "
                           "'--gtest_filter=StalledMountClient.*' | cat",
                           mount_ / "chain", getpid()));
  EXPECT_THAT(outcome.out, testing::HasSubstr("PASSED  ] 1 test"));
  EXPECT_TRUE(Eventually([&] { return mount_.unanswered == 1; }));
}

}  // namespace
}  // namespace ptop
