#pragma once

#include <string>
#include <vector>

#include "ui/view/screen.h"

namespace ptop {

std::string KeyName(int code);

Line HelpLine(const Binding& binding);

// The keys along the bottom, as many as fit.
class KeyBar {
 public:
  Line Draw(const Bindings& bindings, int width);
  // The key drawn at that column, or zero.
  int KeyAt(int x) const;

 private:
  struct Button {
    int end = 0;
    int key = 0;
  };
  std::vector<Button> buttons_;
};

}  // namespace ptop
