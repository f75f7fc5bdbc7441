#pragma once

#include <gmock/gmock.h>

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "formats/pprof.h"
#include "tests/support/tmux_pane.h"
#include "tests/ui/shop_profile.h"

namespace ptop {

// Drives the real view. Patterns are POSIX extended expressions, in which `_*` is the rest of a line.
class ViewTest : public testing::Test {
 protected:
  // `ptop` in the script is the binary under test, and shop.pb.gz is ShopProfile::Usual with a second event.
  void Start(const std::string& script, const PaneOptions& options = {}) {
    ShopProfile shop = ShopProfile::Usual();
    shop.NextEvent("page-faults").Add(7, "main;serve;render;libc:memcpy");
    directory_.Write("shop.pb.gz", ToPprof(shop.profile()));
    const std::string path = PtopPath();
    pane_.emplace(fmt::format("export PATH='{}':$PATH PERF_CONFIG=/dev/null\n{}",
                              path.substr(0, path.rfind('/')), script),
                  directory_.path(), options);
  }

  // Without colours, so that the selection is the line in reverse video.
  void Report(const std::string& options = "", int width = 80, int height = 24) {
    Start(fmt::format("ptop report -i shop.pb.gz -s dso,symbol {}; echo status $?; read line", options),
          {width, height, {"NO_COLOR=1"}});
    Expect("Help");
  }

  void Press(const std::vector<std::string>& keys) { pane_->Press(keys); }

  void Expect(const std::string& pattern) {
    Await(pattern, true, [this] { return pane_->Screen(); });
  }
  void ExpectNo(const std::string& pattern) {
    Await(pattern, false, [this] { return pane_->Screen(); });
  }
  void ExpectSelected(const std::string& pattern) {
    Await(pattern, true, [this] { return Selection(); });
  }

  // The line number of the first match.
  int LineOf(const std::string& text) {
    const std::string screen = pane_->Screen();
    return std::count(screen.begin(), screen.begin() + std::min(screen.find(text), screen.size()), '\n');
  }

  std::string FileText(const std::string& name) {
    return ReadFile(directory_ / name).value_or("no such file");
  }

  TempDir directory_;
  std::optional<TmuxPane> pane_;

 private:
  // What is in reverse video below the title.
  std::string Selection() {
    const std::string styled = pane_->StyledScreen();
    std::string text;
    bool reversed = false;
    for (size_t at = 0; at < styled.size(); ++at) {
      if (styled[at] != '\033') {
        if (reversed && at > styled.find('\n')) text += styled[at];
        continue;
      }
      const size_t end = styled.find('m', at);
      for (const std::string_view code : Split(std::string_view(styled).substr(at + 2, end - at - 2), ';')) {
        reversed = code == "7" || (reversed && code != "0" && code != "27");
      }
      at = end;
    }
    return text;
  }

  // Throws, since the keys that follow would make no sense.
  void Await(std::string pattern, bool wanted, const std::function<std::string()>& read) {
    for (size_t at; (at = pattern.find("_*")) != std::string::npos;) pattern.replace(at, 2, "[^\n]*");
    const testing::Matcher<std::string> matcher = testing::ContainsRegex(pattern);
    std::string text;
    if (Eventually([&] { return matcher.Matches(text = read()) == wanted; })) return;
    throw std::runtime_error(fmt::format("{} `{}` in\n{}\n{}", wanted ? "no" : "still", pattern, text,
                                         text == pane_->Screen() ? "" : pane_->Screen()));
  }
};

}  // namespace ptop
