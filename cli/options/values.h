#pragma once

#include <sys/types.h>

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/status.h"

namespace ptop {

// The values of options and of configuration keys. Each error is a usage error that quotes the text.

StatusOr<bool> ParseBoolean(std::string_view text);
StatusOr<uint64_t> ParseNumberBetween(std::string_view text, uint64_t least, uint64_t most);
// From zero, and from one, to the largest int.
StatusOr<int> ParseCount(std::string_view text);
StatusOr<int> ParsePositive(std::string_view text);
// `0.5` or `0.5%`.
StatusOr<double> ParsePercent(std::string_view text);
// Above zero: `1.5`, or with units, as `200ms` and `1h30m`.
StatusOr<double> ParseSeconds(std::string_view text);
// A number that ends in B, K, M or G, or else counts in `unit` bytes.
StatusOr<uint64_t> ParseBytes(std::string_view text, uint64_t unit);
StatusOr<uid_t> ParseUser(std::string_view text);
// `12,34`.
StatusOr<std::vector<int>> ParseIds(std::string_view text);
// `0,2-3`.
StatusOr<std::vector<int>> ParseCpus(std::string_view text);
// `a,b`, where `file://PATH` stands for that file's lines.
StatusOr<std::vector<std::string>> ParseNames(std::string_view text);

// The place of `text` among `words`, in any letter case; the start of only one word will do.
StatusOr<size_t> FindWord(std::string_view text, const std::vector<std::string_view>& words);

template <typename Value>
StatusOr<Value> ParseWord(std::string_view text,
                          std::initializer_list<std::pair<std::string_view, Value>> meanings) {
  std::vector<std::string_view> words;
  for (const auto& meaning : meanings) words.push_back(meaning.first);
  ASSIGN_OR_RETURN(const size_t index, FindWord(text, words));
  return meanings.begin()[index].second;
}

}  // namespace ptop
