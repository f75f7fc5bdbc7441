#pragma once

namespace ptop {

// A byte that was typed, or one of these.
enum KeyCode : int {
  kKeyTab = '\t',
  kKeyEnter = '\n',
  kKeyRedraw = 'L' - '@',
  kKeyEraseLine = 'U' - '@',
  kKeyEscape = 27,
  kKeyBackspace = 127,
  kKeyUp = 256,
  kKeyDown,
  kKeyLeft,
  kKeyRight,
  kKeyPageUp,
  kKeyPageDown,
  kKeyHome,
  kKeyEnd,
  kKeyBackTab,
  kKeyClick,
  kKeyWheelUp,
  kKeyWheelDown,
  kKeyF0,  // F1 is the next, and so on to F12.
};

struct Key {
  int code = 0;
  int x = 0;  // Of a click.
  int y = 0;
};

}  // namespace ptop
