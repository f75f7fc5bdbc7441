#include "ui/terminal/terminal_type.h"

#include <langinfo.h>
#include <unistd.h>

#include <clocale>
#include <cstdlib>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.h"
#include "terminfo.h"

#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>

namespace ptop {
namespace {

// ssh passes on the name of a locale that the host may lack, and then the name is all there is to go by.
bool UserReadsUtf8() {
  if (const locale_t own = newlocale(LC_CTYPE_MASK, "", nullptr)) {
    // A statically linked nl_langinfo_l answers for the current locale, whichever it is given.
    const locale_t previous = uselocale(own);
    const bool utf8 = std::string_view(nl_langinfo(CODESET)) == "UTF-8";
    uselocale(previous);
    freelocale(own);
    return utf8;
  }
  for (const char* variable : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const char* value = getenv(variable);
    if (value == nullptr || *value == '\0') continue;
    const std::string name = Lowercase(value);
    return name.find("utf-8") != std::string::npos || name.find("utf8") != std::string::npos;
  }
  return false;
}

const BuiltInTerminfo* TerminfoOfFamily(std::string_view type) {
  constexpr std::pair<std::string_view, const BuiltInTerminfo*> kFamilies[] = {
      {"xterm", &kXtermTerminfo},   {"alacritty", &kXtermTerminfo}, {"foot", &kXtermTerminfo},
      {"wezterm", &kXtermTerminfo}, {"ghostty", &kXtermTerminfo},   {"kitty", &kXtermTerminfo},
      {"contour", &kXtermTerminfo}, {"screen", &kScreenTerminfo},   {"tmux", &kScreenTerminfo},
      {"rxvt", &kScreenTerminfo},   {"putty", &kScreenTerminfo},    {"linux", &kLinuxTerminfo},
      {"vt1", &kVt100Terminfo},     {"vt2", &kVt100Terminfo}};
  for (const auto& [family, terminfo] : kFamilies) {
    if (type.starts_with(family)) return terminfo;
  }
  return nullptr;
}

// ncurses takes a description from memory only through $TERMINFO. Other threads may be reading the
// environment, so it is not changed: a copy, which is never freed, stands in for a moment.
screen* StartScreenWith(const BuiltInTerminfo& terminfo, FILE* input) {
  static auto& copy = *new std::vector<char*>;
  copy = {const_cast<char*>(terminfo.variable)};
  for (char** variable = environ; *variable != nullptr; ++variable) copy.push_back(*variable);
  copy.push_back(nullptr);
  char** const original = std::exchange(environ, copy.data());
  screen* const started = newterm(terminfo.type, stdout, input);
  environ = original;
  return started;
}

}  // namespace

// No other kind of locale is ever set: converting its characters would load modules of the host's C library.
bool ChooseUtf8Locale() {
  return UserReadsUtf8() && (setlocale(LC_CTYPE, "") != nullptr || setlocale(LC_CTYPE, "C.UTF-8") != nullptr);
}

screen* StartScreen(const std::string& type, FILE* input) {
  if (screen* const started = newterm(nullptr, stdout, input)) return started;
  const BuiltInTerminfo* terminfo = TerminfoOfFamily(type);
  return terminfo == nullptr ? nullptr : StartScreenWith(*terminfo, input);
}

}  // namespace ptop
