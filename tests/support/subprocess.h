#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "base/unique_fd.h"

namespace ptop {

struct Outcome {
  int status = -1;  // The exit status, or 128 plus the signal.
  std::string out;
  std::string err;
};

// A child in a process group of its own, with no input. The group is killed when this goes away.
class Subprocess {
 public:
  explicit Subprocess(const std::vector<std::string>& command, const std::string& directory = ".");
  Subprocess(const Subprocess&) = delete;
  ~Subprocess();

  pid_t pid() const { return pid_; }
  // What it has written so far.
  std::string out() const;
  std::string err() const;
  Outcome Wait();

 private:
  UniqueFd out_;
  UniqueFd err_;
  bool runs_ptop_;
  pid_t pid_ = -1;
  bool reaped_ = false;
};

Outcome RunCommand(const std::vector<std::string>& command, const std::string& directory = ".");
Outcome RunShell(const std::string& script, const std::string& directory = ".");
Outcome RunPtop(std::vector<std::string> arguments, const std::string& directory = ".");

// Polls, so that a test waits for what it needs and not for a fixed time. The limit suits a busy machine.
bool Eventually(const std::function<bool()>& condition,
                std::chrono::seconds limit = std::chrono::seconds(30));

bool HasTool(const std::string& name);
// CI installs every package that a test needs, so there a skip would hide a gap in packages.txt.
#define SKIP_WITHOUT_TOOL(name)                                                 \
  if (!HasTool(name)) {                                                         \
    if (std::getenv("CI") != nullptr)                                           \
      GTEST_FAIL() << (name) << " is missing: add its package to packages.txt"; \
    GTEST_SKIP() << (name) << " is not installed";                              \
  }

}  // namespace ptop
