#pragma once

#include <cstdio>
#include <string>

struct screen;

namespace ptop {

// Sets the locale that ncurses draws in, and says whether that is UTF-8. Otherwise only ASCII may be drawn.
bool ChooseUtf8Locale();

// Starts ncurses on standard output. If the host has no terminfo for the type, the built-in description of
// its family serves. Null if there is neither.
screen* StartScreen(const std::string& type, FILE* input);

}  // namespace ptop
