#include "cli/options/arguments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

namespace ptop {
namespace {

// getopt_long cannot take an optional value from the next word, as perf does, nor say what exactly was wrong.
class PerfStyleParser {
 public:
  PerfStyleParser(const std::vector<std::string>& words, const std::vector<OptionGroup>& groups)
      : words_(words) {
    for (const OptionGroup& group : groups) {
      for (const Option& option : group.options) {
        if (option.letter != 0) forms_[{'-', option.letter}] = {&option};
        if (!option.name.empty()) forms_[option.Spelling()] = {&option};
        if (!option.name.empty() && option.kind == Option::Kind::kSwitch)
          forms_["--" + option.NegatedName()] = {&option, true};
      }
    }
  }

  StatusOr<Arguments> Parse(OperandStyle style) && {
    for (bool options_ended = false; next_ < words_.size();) {
      const std::string& word = words_[next_++];
      if (options_ended || word.size() < 2 || word[0] != '-') {
        arguments_.operands.push_back(word);
        options_ended |= style == OperandStyle::kCommandLine;
      } else if (word == "--") {
        options_ended = true;
      } else {
        RETURN_IF_ERROR(word[1] == '-' ? ParseLong(word) : ParseLetters(word));
      }
    }
    return std::move(arguments_);
  }

 private:
  // One way to type an option.
  struct Form {
    const Option* option = nullptr;
    bool negated = false;
  };

  Status ParseLong(const std::string& word) {
    const size_t equals = word.find('=');
    const std::string start = word.substr(0, equals);
    std::vector<std::string> names;
    for (auto form = forms_.lower_bound(start); form != forms_.end() && form->first.starts_with(start);
         ++form)
      names.push_back(form->first);
    if (names.empty()) return UsageError("unknown option {}", start);
    if (names.size() > 1 && names[0] != start)
      return UsageError("{} could be {}", start, fmt::join(names, " or "));
    return Take(names[0], equals == word.npos ? std::nullopt : std::optional(word.substr(equals + 1)));
  }

  Status ParseLetters(const std::string& word) {
    for (size_t at = 1; at < word.size(); ++at) {
      const std::string name{'-', word[at]};
      if (!forms_.contains(name)) return UsageError("unknown option {}", name);
      if (forms_[name].option->kind != Option::Kind::kSwitch && at + 1 < word.size())
        return Take(name, word.substr(at + 1));
      RETURN_IF_ERROR(Take(name, std::nullopt));
    }
    return OkStatus();
  }

  Status Take(const std::string& name, std::optional<std::string> value) {
    const auto [option, negated] = forms_[name];
    const std::string_view next = next_ < words_.size() ? std::string_view(words_[next_]) : "";
    if (negated && value) return UsageError("{} takes no value", name);
    if (!value && option->kind == Option::Kind::kSwitch) value = negated ? "false" : "true";
    if (!value && option->kind == Option::Kind::kOptionalValue &&
        (next.empty() || next[0] == '-' || !option->takes_next_word || !option->takes_next_word(next)))
      value = "";
    if (!value && next_ == words_.size()) return UsageError("{} needs a value", name);
    arguments_.settings.push_back({option, value ? *value : words_[next_++]});
    return OkStatus();
  }

  const std::vector<std::string>& words_;
  size_t next_ = 0;
  std::map<std::string, Form> forms_;
  Arguments arguments_;
};

std::string BothSpellings(const Option& option) {
  if (option.letter == 0 || option.name.empty()) return option.Spelling();
  return fmt::format("-{}/--{}", option.letter, option.name);
}

}  // namespace

std::optional<std::string> Arguments::Last(std::string_view name) const {
  for (auto setting = settings.rbegin(); setting != settings.rend(); ++setting) {
    if (!name.empty() && setting->option->name == name) return setting->value;
  }
  return std::nullopt;
}

Status Arguments::Apply() const {
  for (const Setting& setting : settings) {
    const Option& option = *setting.option;
    if (Last(option.excludes)) {
      return UsageError("{} and --{} cannot be used together", BothSpellings(option), option.excludes);
    }
    if (const Status status = option.set(setting.value); !status.ok()) {
      return {status.code(), fmt::format("{}: {}", BothSpellings(option), MessageOf(status))};
    }
  }
  return OkStatus();
}

StatusOr<Arguments> ParseArguments(const std::vector<std::string>& words,
                                   const std::vector<OptionGroup>& groups, OperandStyle style) {
  return PerfStyleParser(words, groups).Parse(style);
}

}  // namespace ptop
