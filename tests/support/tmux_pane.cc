#include "tests/support/tmux_pane.h"

#include <fmt/format.h>

#include <stdexcept>

#include "base/text.h"

namespace ptop {
namespace {

constexpr char kTmuxSettings[] = R"(
set -g status off
set -g remain-on-exit on
set -g default-shell /bin/sh
set -g default-terminal tmux-256color
)";

}  // namespace

TmuxPane::TmuxPane(const std::string& script, const std::string& directory, const PaneOptions& options)
    : server_({"tmux", "-u", "-D", "-S", files_ / "socket", "-f", files_.Write("tmux.conf", kTmuxSettings)}) {
  // -N keeps a client that comes too early from starting a server of its own.
  Eventually([this] {
    return RunCommand({"tmux", "-N", "-S", files_ / "socket", "list-sessions"}).status == 0;
  });
  std::vector<std::string> command = {"new-session", "-d",
                                      "-c",          directory,
                                      "-x",          std::to_string(options.width),
                                      "-y",          std::to_string(options.height),
                                      "env",         "-u",
                                      "NO_COLOR",    "-u",
                                      "LINES",       "-u",
                                      "COLUMNS",     "LC_ALL=C.UTF-8"};
  command.insert(command.end(), options.environment.begin(), options.environment.end());
  command.insert(command.end(), {"sh", files_.Write("script", script)});
  Tmux(command);
}

std::string TmuxPane::Tmux(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"tmux", "-u", "-N", "-S", files_ / "socket"});
  const Outcome outcome = RunCommand(arguments);
  if (outcome.status != 0) throw std::runtime_error("tmux failed: " + outcome.err + server_.err());
  return outcome.out;
}

void TmuxPane::Press(const std::vector<std::string>& keys) {
  std::vector<std::string> command = {"send-keys", "--"};
  command.insert(command.end(), keys.begin(), keys.end());
  Tmux(command);
}

void TmuxPane::Type(const std::string& text) { Tmux({"send-keys", "-l", "--", text}); }

void TmuxPane::Mouse(int button, int x, int y) {
  const bool sgr = Ask("#{mouse_sgr_flag}") == "1";
  // The button goes down, and up again unless it is the wheel.
  for (int step = 0; step < (button < 64 ? 2 : 1); ++step) {
    Type(sgr ? fmt::format("\033[<{};{};{}{}", button, x + 1, y + 1, step == 0 ? 'M' : 'm')
             : fmt::format("\033[M{:c}{:c}{:c}", ' ' + (step == 0 ? button : 3), '!' + x, '!' + y));
  }
}

void TmuxPane::Resize(int width, int height) {
  Tmux({"resize-window", "-x", std::to_string(width), "-y", std::to_string(height)});
}

void TmuxPane::HangUp() { Tmux({"kill-pane"}); }

std::string TmuxPane::Screen() { return Tmux({"capture-pane", "-p"}); }

std::string TmuxPane::StyledScreen() { return Tmux({"capture-pane", "-p", "-e"}); }

std::string TmuxPane::Ask(const std::string& format) {
  return std::string(Trim(Tmux({"display-message", "-p", format})));
}

}  // namespace ptop
