#include "symbols/dwarf/debuginfod_client.h"

#include <gmock/gmock.h>

#include <filesystem>

#include "base/files.h"
#include "symbols/elf/elf_file.h"
#include "tests/support/paths.h"
#include "tests/support/scripted_server.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

using testing::HasSubstr;

class DebuginfodClientTest : public testing::Test {
 protected:
  // "fetched", or the error.
  std::string Fetch(const std::string& urls) const {
    const ScopedVariable servers("DEBUGINFOD_URLS", urls);
    const auto file = DebuginfodClient().Fetch(id_, {[](uint64_t, uint64_t) {}, [] { return false; }});
    if (!file.ok()) return MessageOf(file.status());
    return (*file)->ReadText(0, (*file)->facts().size).value() == bytes_ ? "fetched" : "other bytes";
  }

  const TempDir folder_;
  const std::string bytes_ = ReadFile(ProgramPath("chain")).value();
  const std::string id_ = ElfFile::Open(TargetFile::InMemory(bytes_)).value()->build_id();
  const std::string cache_ = folder_ / "caches/debuginfod_client";
  const ScopedVariable direct_{"no_proxy", "*"}, unchosen_{"DEBUGINFOD_CACHE_PATH", ""};
  const ScopedVariable home_{"HOME", folder_.path()}, caches_{"XDG_CACHE_HOME", folder_ / "caches"};
  const ScriptedServer good_{ScriptedServer::Ok(bytes_)}, lacking_{ScriptedServer::Empty(404)};
};

TEST_F(DebuginfodClientTest, SharesItsCacheWithOtherClients) {
  const ScopedVariable headers("DEBUGINFOD_HEADERS_FILE", folder_.Write("headers", "\r\nX-Key: 1\r\n"));
  EXPECT_EQ(Fetch(lacking_.url() + "  " + good_.url() + "/prefix/"), "fetched");
  EXPECT_THAT(good_.requests().at(0), HasSubstr("GET /prefix/buildid/" + id_ + "/debuginfo "));
  EXPECT_THAT(good_.requests().at(0), HasSubstr("X-Key: 1\r\n"));
  EXPECT_EQ(Fetch(lacking_.url()), "fetched");
  SKIP_WITHOUT_TOOL("debuginfod-find");
  EXPECT_EQ(RunCommand({"env", "-u", "DEBUGINFOD_CACHE_PATH", "DEBUGINFOD_URLS=" + lacking_.url(),
                        "debuginfod-find", "debuginfo", id_})
                .out,
            cache_ + "/" + id_ + "/debuginfo\n");
  EXPECT_EQ(lacking_.requests().size(), 1);
}

TEST_F(DebuginfodClientTest, RemembersAMissButNotAFailure) {
  const ScriptedServer failing(ScriptedServer::Empty(503));
  EXPECT_EQ(Fetch(failing.url() + " " + lacking_.url()), failing.url() + ": it answers 503");
  EXPECT_EQ(failing.requests().size(), 3);
  EXPECT_EQ(Fetch(lacking_.url()), "no server has it");
  EXPECT_EQ(Fetch(good_.url()), "no server has it");
  folder_.Write("caches/debuginfod_client/cache_miss_s", "0\n");
  EXPECT_EQ(Fetch(good_.url()), "fetched");
}

TEST_F(DebuginfodClientTest, KeepsNothingButTheWholeRightFile) {
  const std::string whole = ScriptedServer::Ok(bytes_);
  EXPECT_THAT(Fetch(ScriptedServer(whole.substr(0, whole.size() - 1)).url()), HasSubstr("broke"));
  EXPECT_THAT(Fetch(ScriptedServer(ScriptedServer::Ok("<html>Log in")).url()), HasSubstr("something other"));
  EXPECT_THAT(Fetch("ima:enforcing " + good_.url() + " ima:ignore"), HasSubstr("cannot check signatures"));
  const ScopedVariable limit("DEBUGINFOD_MAXSIZE", "100");
  EXPECT_THAT(Fetch(good_.url()), HasSubstr("more than 100 bytes"));
  EXPECT_TRUE(std::filesystem::is_empty(cache_));
}

TEST_F(DebuginfodClientTest, CopiesFromAFolderAndCleansWhatIsUnused) {
  ASSERT_EQ(
      RunShell(fmt::format("mkdir -p buildid/{0} {1}/aa {1}/bb && cp {2} buildid/{0}/debuginfo && cd {1} && "
                           "touch aa/debuginfo && touch -t 200001010000 aa/executable bb/debuginfo",
                           id_, cache_, ProgramPath("chain")),
               folder_.path())
          .status,
      0);
  EXPECT_EQ(Fetch("file://" + folder_.path()), "fetched");
  EXPECT_TRUE(std::filesystem::exists(cache_ + "/aa/debuginfo"));
  EXPECT_TRUE(std::filesystem::exists(cache_ + "/aa/executable"));
  EXPECT_FALSE(std::filesystem::exists(cache_ + "/bb"));
}

}  // namespace
}  // namespace ptop
