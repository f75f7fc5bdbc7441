#include "cli/options/arguments.h"

#include <fmt/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <map>

namespace ptop {
namespace {

// Stands for an empty value, in place of which CLI11 would take the next word. No argument holds a NUL.
constexpr std::string_view kEmptyValueMark("\0", 1);

// One way to type an option.
struct OptionForm {
  const Option* option = nullptr;
  bool negated = false;
};

// Adds to CLI11 what it lacks: prefixes of long names, and optional values that leave the next word alone.
// Only the forms that a command line may mean reach CLI11, whose set-up time is quadratic in their number.
class PerfStyleParser {
 public:
  explicit PerfStyleParser(const std::vector<OptionGroup>& groups) {
    app_.set_help_flag();
    app_.allow_extras();
    for (const OptionGroup& group : groups) {
      for (const Option& option : group.options) AddForms(option);
    }
  }

  StatusOr<Arguments> Parse(const std::vector<std::string>& words, OperandStyle style) {
    std::vector<std::string> spelled = words;
    for (size_t i = 0; i < words.size() && words[i] != "--"; ++i) {
      spelled[i] = Spell(words[i], i + 1 < words.size() ? words[i + 1] : "");
    }
    std::reverse(spelled.begin(), spelled.end());
    app_.prefix_command(style == OperandStyle::kCommandLine);
    try {
      app_.parse(spelled);
    } catch (const CLI::ArgumentMismatch&) {
      return UsageError("{} needs a value", words.back());
    } catch (const CLI::Error& error) {
      return UsageError("{}", error.what());
    }
    Arguments arguments;
    ASSIGN_OR_RETURN(arguments.operands, Operands(words, style));
    ASSIGN_OR_RETURN(arguments.settings, Settings());
    return arguments;
  }

 private:
  void AddForms(const Option& option) {
    if (option.letter != 0) forms_[{'-', option.letter}] = {&option};
    if (option.name.empty()) return;
    forms_[option.Spelling()] = {&option};
    if (option.kind == Option::Kind::kSwitch) forms_["--" + option.NegatedName()] = {&option, true};
  }

  std::vector<std::string> FormsStartingWith(const std::string& start) const {
    if (forms_.contains(start)) return {start};
    std::vector<std::string> names;
    for (auto form = forms_.lower_bound(start); form != forms_.end() && form->first.starts_with(start);
         ++form) {
      names.push_back(form->first);
    }
    return names;
  }

  // Makes a form known to CLI11.
  const Option& Declare(const std::string& name) {
    const OptionForm& form = forms_.at(name);
    if (app_.get_option_no_throw(name) == nullptr) {
      CLI::Option* declared = app_.add_option(name);
      declared->expected(form.option->kind == Option::Kind::kSwitch ? 0 : 1)->take_all();
      declared_[declared] = form;
    }
    return *form.option;
  }

  static bool GoesWithoutValue(const Option& option, std::string_view next) {
    return option.kind == Option::Kind::kOptionalValue &&
           (next.empty() || next.starts_with('-') || !option.takes_next_word ||
            !option.takes_next_word(next));
  }

  std::string Spell(const std::string& word, std::string_view next) {
    if (word.starts_with("--")) return SpellLong(word, next);
    for (size_t i = 1; word.starts_with('-') && i < word.size() && forms_.contains({'-', word[i]}); ++i) {
      const Option& option = Declare({'-', word[i]});
      if (i + 1 == word.size() && GoesWithoutValue(option, next)) return word + std::string(kEmptyValueMark);
      if (option.kind != Option::Kind::kSwitch) break;
    }
    return word;
  }

  std::string SpellLong(const std::string& word, std::string_view next) {
    const size_t equals = std::min(word.find('='), word.size());
    const std::vector<std::string> names = FormsStartingWith(word.substr(0, equals));
    if (names.size() != 1) return word;
    const Option& option = Declare(names.front());
    const std::string value = word.substr(equals);
    const bool empty = value == "=" || (value.empty() && GoesWithoutValue(option, next));
    return names.front() + (empty ? "=" + std::string(kEmptyValueMark) : value);
  }

  Status UnknownOption(const std::string& word) const {
    const std::string name = word.substr(0, word.starts_with("--") ? word.find('=') : 2);
    const std::vector<std::string> names = FormsStartingWith(name);
    if (names.size() < 2) return UsageError("unknown option {}", name);
    return UsageError("{} could be {}", name, fmt::join(names, " or "));
  }

  StatusOr<std::vector<std::string>> Operands(const std::vector<std::string>& words,
                                              OperandStyle style) const {
    std::vector<std::string> rest = app_.remaining();
    for (auto word = rest.begin(); word != rest.end(); ++word) {
      if (*word == "--") {
        rest.erase(word);
        break;
      }
      if (word->size() > 1 && word->starts_with('-')) return UnknownOption(*word);
      if (style == OperandStyle::kCommandLine) break;
    }
    if (style == OperandStyle::kAmongOptions) return rest;
    // As typed: the command's own options may have been mistaken for ours, and spelled out.
    return std::vector<std::string>(words.end() - static_cast<ptrdiff_t>(rest.size()), words.end());
  }

  StatusOr<std::vector<Arguments::Setting>> Settings() const {
    std::vector<Arguments::Setting> settings;
    std::map<const CLI::Option*, size_t> uses;
    for (const CLI::Option* declared : app_.parse_order()) {
      const OptionForm& form = declared_.at(declared);
      std::string value = declared->results().at(uses[declared]++);
      if (value == kEmptyValueMark) value.clear();
      if (form.negated) {
        if (value != "true") return UsageError("{} takes no value", declared->get_name());
        value = "false";
      }
      settings.push_back({form.option, std::move(value)});
    }
    return settings;
  }

  std::map<std::string, OptionForm> forms_;
  std::map<const CLI::Option*, OptionForm> declared_;
  CLI::App app_;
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
  return PerfStyleParser(groups).Parse(words, style);
}

}  // namespace ptop
