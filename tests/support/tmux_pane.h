#pragma once

#include <string>
#include <vector>

#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace ptop {

struct PaneOptions {
  int width = 80;
  int height = 24;
  std::vector<std::string> environment;  // `NAME=VALUE`, over a UTF-8 locale and 256 colours.
};

// A shell script on a real terminal: a tmux server of the test's own, which ends with this object.
class TmuxPane {
 public:
  TmuxPane(const std::string& script, const std::string& directory, const PaneOptions& options = {});

  // Keys by tmux's names: `a`, `Down`, `Enter`, `C-z`.
  void Press(const std::vector<std::string>& keys);
  void Type(const std::string& text);
  void Click(int x, int y, int button = 0) { Mouse(button, x, y); }
  void Wheel(bool down) { Mouse(down ? 65 : 64, 0, 0); }
  void Resize(int width, int height);
  // Closes the terminal, as a broken connection does.
  void HangUp();

  std::string Screen();
  // With the escape codes of its colours and attributes.
  std::string StyledScreen();
  // A tmux format, such as `#{alternate_on}`.
  std::string Ask(const std::string& format);

 private:
  std::string Tmux(std::vector<std::string> arguments);
  void Mouse(int button, int x, int y);

  TempDir files_;
  Subprocess server_;
};

}  // namespace ptop
