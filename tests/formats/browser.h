#pragma once

#include <cstdio>
#include <memory>
#include <string>

#include "tests/support/paths.h"
#include "tests/support/subprocess.h"

namespace ptop {

// Headless Chromium with one tab, driven over a pair of pipes. It opens only files.
class Browser {
 public:
  Browser();
  ~Browser();

  void Open(const std::string& html);
  // The value of a JavaScript expression, as text.
  std::string Evaluate(const std::string& expression);
  // Keys by their DOM names, with blanks between them.
  void Press(const std::string& keys);
  void Type(const std::string& text);
  void Click(double x, double y);
  // Exceptions, and what the page's policy blocked, since the last call.
  std::string TakeErrors();
  // Does nothing unless PTOP_SCREENSHOTS names a directory.
  void Screenshot(const std::string& name);

 private:
  // Parameters and result are JSON.
  std::string Call(const std::string& method, const std::string& parameters);

  TempDir directory_;
  std::unique_ptr<Subprocess> process_;
  UniqueFd commands_;
  std::unique_ptr<FILE, int (*)(FILE*)> replies_{nullptr, fclose};
  std::string session_;
  std::string errors_;
  int calls_ = 0;
};

}  // namespace ptop
