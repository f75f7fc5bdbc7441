#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "tests/support/paths.h"

namespace ptop {

struct PagePoint {
  double x = 0, y = 0;
};

// A headless browser with one tab. It opens only files.
class Browser {
 public:
  virtual ~Browser() = default;

  // Gives the page's address. `fragment` starts with `#`.
  std::string Open(const std::string& html, const std::string& fragment = "");
  // Loads the address afresh, as when a link is followed.
  void Visit(const std::string& address);
  // Keys by their DOM names, with blanks between them. One may start with `Shift+` or `Control+`.
  void Press(const std::string& keys);
  // Waits until the page has drawn what it was asked to.
  void Settle();
  // Does nothing unless PTOP_SCREENSHOTS names a directory.
  void Screenshot(const std::string& name);

  // The value of a JavaScript expression, as text. A promise is awaited.
  virtual std::string Evaluate(const std::string& expression) = 0;
  virtual void Type(const std::string& text) = 0;
  virtual void MoveTo(PagePoint point) = 0;
  virtual void Click(PagePoint point, int times = 1) = 0;
  virtual void Drag(PagePoint from, PagePoint to) = 0;
  virtual void Resize(int width, int height) = 0;
  // Exceptions since the last call, and in Chromium what the page's policy blocked.
  virtual std::string TakeErrors() = 0;

 protected:
  virtual void Navigate(const std::string& address) = 0;
  virtual void WatchForErrors() {}
  virtual void PressKey(std::string_view modifier, std::string_view key) = 0;
  virtual std::string PictureInBase64() = 0;

  TempDir directory_;

 private:
  int pages_ = 0;
};

std::unique_ptr<Browser> StartChromium();
std::unique_ptr<Browser> StartFirefox();

}  // namespace ptop
