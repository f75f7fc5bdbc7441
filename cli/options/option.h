#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace ptop {

// One option, described once for the parser, --help, the man pages and the shells' completions.
struct Option {
  enum class Kind {
    kSwitch,  // Set with "true", or with "false" by its --no- form.
    kValue,
    kOptionalValue,  // Set with an empty string when it has none.
  };
  // An error says what is wrong with the value; the caller adds where it was typed.
  using Setter = std::function<Status(std::string_view value)>;

  char letter = 0;
  std::string_view name;  // May be empty if there is a letter.
  Kind kind = Kind::kSwitch;
  // FILE, DIR, PATH, USER, PIDS, EVENT and `a|b` tell the shells what to complete.
  std::string_view value_name;
  std::string_view help;  // Empty keeps the option out of the help.
  Setter set;
  // An optional value is attached to its option, or is the next word if this accepts that word.
  std::function<bool(std::string_view word)> takes_next_word;
  std::string_view excludes;  // The name of an option that cannot be on the same command line.

  // `--name`, or `-x` if it has no name.
  std::string Spelling() const;
  // The other long form of a switch: `no-children` for `children`, and `inherit` for `no-inherit`.
  std::string NegatedName() const;
};

struct OptionGroup {
  std::string_view title;
  std::vector<Option> options;
};

// These keep a reference to `target`, which must outlive the option.
Option Switch(char letter, std::string_view name, std::string_view help, std::function<void(bool)> set);
template <typename Target>
Option SwitchInto(char letter, std::string_view name, std::string_view help, Target& target) {
  return Switch(letter, name, help, [&target](bool on) { target = on; });
}
Option Valued(char letter, std::string_view name, std::string_view value_name, std::string_view help,
              Option::Setter set);
// perf has it and ptop has no need of it.
Option Ignored(char letter, std::string_view name, std::string_view value_name = {});
// perf has it and ptop does not: a usage error, which ends with `advice`.
Option Refused(char letter, std::string_view name, std::string_view advice = {});

Option::Setter StoreText(std::string& target);
Option::Setter AppendText(std::vector<std::string>& target);
// `parse` gives a StatusOr.
template <typename Target, typename Parser>
Option::Setter Store(Target& target, Parser parse) {
  return [&target, parse](std::string_view text) -> Status {
    auto value = parse(text);
    if (!value.ok()) return value.status();
    target = *std::move(value);
    return OkStatus();
  };
}
// For a list that grows each time that its option is given.
template <typename Element, typename Parser>
Option::Setter Append(std::vector<Element>& target, Parser parse) {
  return [&target, parse](std::string_view text) {
    const auto values = parse(text);
    if (values.ok()) target.insert(target.end(), values->begin(), values->end());
    return values.status();
  };
}

// By long name, so that a configuration file can use the options' names as its keys. Null if there is none.
const Option* FindOption(const std::vector<OptionGroup>& groups, std::string_view name);

}  // namespace ptop
