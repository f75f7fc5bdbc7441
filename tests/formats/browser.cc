#include "tests/formats/browser.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

#include "base/text.h"
#include "tests/support/subprocess.h"

namespace ptop {

std::string Browser::Open(const std::string& html, const std::string& fragment) {
  std::string address = "file://" + directory_.Write(fmt::format("page{}.html", ++pages_), html) + fragment;
  Visit(address);
  return address;
}

void Browser::Visit(const std::string& address) {
  const auto go = [this](const std::string& to) {
    Navigate(to);
    EXPECT_TRUE(
        Eventually([&] { return Evaluate("location.href + document.readyState") == to + "complete"; }));
  };
  // Within one file, the browser would only change the fragment.
  if (Evaluate("location.href").starts_with(address.substr(0, address.find('#')))) go("about:blank");
  go(address);
  WatchForErrors();
  // Until the page has been painted, the browser may drop input or send it to the page before.
  Settle();
}

void Browser::Press(const std::string& keys) {
  for (const std::string_view key : Split(keys, ' ')) {
    const size_t plus = key.find('+');
    PressKey(plus == key.npos ? "" : key.substr(0, plus), key.substr(plus + 1));
  }
}

void Browser::Settle() {
  Evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))");
}

void Browser::Screenshot(const std::string& name) {
  const char* directory = std::getenv("PTOP_SCREENSHOTS");
  if (directory == nullptr) return;
  std::string image;
  absl::Base64Unescape(PictureInBase64(), &image);
  std::ofstream(fmt::format("{}/{}.png", directory, name)) << image;
}

}  // namespace ptop
