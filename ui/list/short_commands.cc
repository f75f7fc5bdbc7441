#include "ui/list/short_commands.h"

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "ui/draw/line.h"

namespace ptop {
namespace {

// The different command lines of one program.
struct ProgramCalls {
  size_t count = 0;
  std::map<std::string_view, size_t> with_word;
};

std::string_view WithoutFolders(std::string_view word) {
  const size_t slash = word.rfind('/');
  return word.starts_with('-') || slash == std::string_view::npos || slash + 1 == word.size()
             ? word
             : word.substr(slash + 1);
}

std::string WhatSetsApart(const std::vector<std::string_view>& words, const ProgramCalls& calls) {
  std::string text(WithoutFolders(words.front()));
  for (const std::string_view word : std::span(words).subspan(1)) {
    if (calls.count == 1 || calls.with_word.at(word) < calls.count) {
      text.append(" ").append(WithoutFolders(word));
    } else if (!text.ends_with(" …")) {
      text += " …";
    }
  }
  return text;
}

void ShortenColumn(size_t key, std::span<RowText> rows, int cells) {
  std::map<std::string, std::vector<std::string_view>> words_of;
  std::map<std::string_view, ProgramCalls> programs;
  for (const RowText& row : rows) {
    const auto [line, is_new] = words_of.try_emplace(row.cells[key]);
    if (!is_new || TextWidth(line->first) <= cells) continue;
    line->second = Split(line->first, ' ');
    if (line->second.empty()) continue;
    ProgramCalls& calls = programs[line->second.front()];
    ++calls.count;
    for (const std::string_view word : std::set(line->second.begin(), line->second.end()))
      ++calls.with_word[word];
  }
  for (RowText& row : rows) {
    const std::vector<std::string_view>& words = words_of[row.cells[key]];
    if (!words.empty()) row.cells[key] = WhatSetsApart(words, programs[words.front()]);
  }
}

}  // namespace

void ShortenCommandLines(const Query& query, std::span<RowText> rows, int cells) {
  for (size_t key = 0; key < query.keys.size(); ++key) {
    if (query.keys[key].kind == SortKey::Kind::kCommandLine) ShortenColumn(key, rows, cells);
  }
}

}  // namespace ptop
