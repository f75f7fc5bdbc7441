#pragma once

#include <string>
#include <string_view>

namespace ptop {

// Text with a field separator ends up in spreadsheets, and its names are untrusted.

// One cell, in which a separator becomes `.`. A leading `'` keeps it from being a formula, and one that has a
// double quote is quoted as in CSV.
std::string SeparatedCell(std::string text, std::string_view separator);

// For lines that are not rows, whose start is ptop's own: all that follows a separator is made such a cell.
std::string SeparatedLines(std::string_view lines, std::string_view separator);

}  // namespace ptop
