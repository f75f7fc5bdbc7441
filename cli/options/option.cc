#include "cli/options/option.h"

#include "cli/options/values.h"

namespace ptop {

std::string Option::Spelling() const {
  return name.empty() ? fmt::format("-{}", letter) : fmt::format("--{}", name);
}

std::string Option::NegatedName() const {
  constexpr std::string_view kNo = "no-";
  return name.starts_with(kNo) ? std::string(name.substr(kNo.size())) : fmt::format("{}{}", kNo, name);
}

Option Switch(char letter, std::string_view name, std::string_view help, std::function<void(bool)> set) {
  const auto set_from_text = [set = std::move(set)](std::string_view text) {
    const StatusOr<bool> on = ParseBoolean(text);
    if (on.ok()) set(*on);
    return on.status();
  };
  return {.letter = letter, .name = name, .help = help, .set = set_from_text};
}

Option Valued(char letter, std::string_view name, std::string_view value_name, std::string_view help,
              Option::Setter set) {
  return {.letter = letter,
          .name = name,
          .kind = Option::Kind::kValue,
          .value_name = value_name,
          .help = help,
          .set = std::move(set)};
}

Option Ignored(char letter, std::string_view name, std::string_view value_name) {
  Option option = Valued(letter, name, value_name, {}, [](std::string_view) { return OkStatus(); });
  if (value_name.empty()) option.kind = Option::Kind::kSwitch;
  return option;
}

Option Refused(char letter, std::string_view name, std::string_view advice) {
  Option option = Valued(letter, name, {}, {}, [advice](std::string_view) {
    return UsageError("ptop does not have this option of perf's{}{}", advice.empty() ? "" : "; ", advice);
  });
  option.kind = Option::Kind::kOptionalValue;
  return option;
}

Option::Setter StoreText(std::string& target) {
  return [&target](std::string_view text) {
    if (text.empty()) return UsageError("the value is empty");
    target = text;
    return OkStatus();
  };
}

Option::Setter AppendText(std::vector<std::string>& target) {
  return [&target](std::string_view text) { return StoreText(target.emplace_back())(text); };
}

const Option* FindOption(const std::vector<OptionGroup>& groups, std::string_view name) {
  for (const OptionGroup& group : groups) {
    for (const Option& option : group.options) {
      if (!name.empty() && option.name == name) return &option;
    }
  }
  return nullptr;
}

}  // namespace ptop
