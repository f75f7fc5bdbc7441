#pragma once

#include <gtest/gtest.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "symbols/binary.h"
#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace ptop {

#define SKIP_UNLESS_X86_64() \
  if (HostArch() != Arch::kX86_64) GTEST_SKIP() << "this needs an x86-64 compiler"

// Null, and the test fails, if it cannot be opened. Debug files are looked for under `root`.
std::shared_ptr<Binary> OpenBinaryAt(const std::string& path, const std::string& root = "/");
// A rule as `cfa=r7+16 r6@-16 r16@-8`, `root` or `none`. `r30=r30` is a value that is in a register.
std::string RuleText(const std::optional<FrameRule>& rule);

// For tests that build binaries in a folder of their own, and hold ptop's answers against those of other
// tools.
class BuiltBinaryTest : public testing::Test {
 protected:
  void SetUp() override { SKIP_WITHOUT_TOOL("cc"); }

  // The test fails if the script does. `$P` is the folder of test programs. Returns its output.
  std::string Shell(const std::string& script) const;
  std::shared_ptr<Binary> Open(const std::string& name) const { return OpenBinaryAt(folder_ / name); }
  // By name, as readelf has them.
  std::map<std::string, AddressRange> SymbolsOf(const std::string& name) const;
  ElfAddress StartOf(const std::string& name, const std::string& symbol) const;

  TempDir folder_;
};

}  // namespace ptop
