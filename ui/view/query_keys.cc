#include "ui/view/query_keys.h"

#include <absl/strings/numbers.h>

#include "base/text.h"

namespace ptop {
namespace {

using Direction = CallGraphStyle::Direction;

template <typename Edit>
bool EditQuery(ViewModel& model, Edit edit) {
  Query query = model.query();
  edit(query);
  return model.SetQuery(std::move(query));
}

void SetWindow(ViewModel& model, Window window) {
  if (!model.has_present()) return model.Say("These figures are totals; only a live view has other windows.");
  EditQuery(model, [window](Query& query) { query.window = window; });
}

void NextWindow(ViewModel& model) {
  const Window window = model.query().window;
  SetWindow(model, window == Window::kDecayed        ? Window::kLastInterval
                   : window == Window::kLastInterval ? Window::kSinceStart
                                                     : Window::kDecayed);
}

void ToggleZeroing(ViewModel& model) {
  SetWindow(model, model.query().window == Window::kLastInterval ? Window::kDecayed : Window::kLastInterval);
}

void ToggleHidden(ViewModel& model, bool Filter::*level, bool Filter::*other_level) {
  EditQuery(model, [=](Query& query) {
    query.filter.*level = !(query.filter.*level);
    query.filter.*other_level = false;
  });
}

void ToggleRelative(ViewModel& model) {
  EditQuery(model, [](Query& query) { query.relative = !query.relative; });
  model.Say(model.query().relative ? "Shares are relative: of what the zoom and filter keep."
                                   : "Shares are absolute: of all samples.");
}

void ToggleAmounts(ViewModel& model) {
  EditQuery(model, [](Query& query) { query.amounts = !query.amounts; });
}

void ToggleParameters(ViewModel& model) {
  if (model.query().name_style == NameStyle::kRaw) return model.Say("--no-demangle keeps names as they are.");
  EditQuery(model, [](Query& query) {
    query.name_style = query.name_style == NameStyle::kPlain ? NameStyle::kFull : NameStyle::kPlain;
  });
}

void ToggleChildren(ViewModel& model) {
  if (!model.has_stacks()) return model.Say("Children needs stacks. Sample with -g.");
  ColumnChoices columns = model.columns();
  columns.children = !model.query().children;
  if (!model.SetColumns(columns, model.query().hierarchy)) return;
  model.SetDirection(columns.children ? Direction::kCallerFirst : Direction::kCalleeFirst);
}

void InvertTrees(ViewModel& model) {
  const bool callers = model.call_graph().direction == Direction::kCallerFirst;
  model.SetDirection(callers ? Direction::kCalleeFirst : Direction::kCallerFirst);
  model.Say(callers ? "Trees lead from a function to its callers." : "Trees lead from callers to callees.");
}

void ToggleCounts(ViewModel& model) {
  ColumnChoices columns = model.columns();
  columns.show_samples = !columns.show_samples;
  model.SetColumns(columns, model.query().hierarchy);
}

void SortBy(ViewModel& model, const std::string& keys) {
  ColumnChoices columns = model.columns();
  columns.sort = keys;
  if (!columns.fields.starts_with('+')) columns.fields.clear();
  model.SetColumns(columns, model.query().hierarchy);
}

void AskForSortKeys(ViewModel& model, Navigator& navigator) {
  std::string keys;
  for (const SortKey& key : model.query().keys) keys += (keys.empty() ? "" : ",") + key.Name();
  navigator.Ask(Prompt{.label = "Sort keys", .text = keys, .on_enter = [&model](const std::string& text) {
                         SortBy(model, text);
                       }});
}

void OfferSortKeys(ViewModel& model, Navigator& navigator) {
  struct Choice {
    char key;
    const char* text;
    const char* keys;
  };
  constexpr Choice kChoices[] = {{'f', "Function", "dso,symbol"},
                                 {'a', "Command and function", "comm,dso,symbol"},
                                 {'d', "Module", "dso"},
                                 {'c', "Command", "comm"},
                                 {'p', "Process", "pid"},
                                 {'t', "Thread", "tid"},
                                 {'u', "Cgroup", "cgroup"},
                                 {'C', "CPU", "cpu"},
                                 {'l', "Source line", "symbol,srcline"}};
  constexpr Choice kWaitChoices[] = {{'r', "State", "state"},
                                     {'w', "Call and waker", "symbol,waker,waits,longest"},
                                     {'k', "Lock and waker", "lock,waker,waits,longest"}};
  std::vector<Choice> choices(std::begin(kChoices), std::end(kChoices));
  if (model.has_thread_states())
    choices.insert(choices.end(), std::begin(kWaitChoices), std::end(kWaitChoices));
  Menu menu{.title = "One row for each"};
  for (const Choice& choice : choices) {
    menu.items.push_back({std::string(1, choice.key), fmt::format("{:<22}{}", choice.text, choice.keys),
                          [&model, choice] { SortBy(model, choice.keys); }, choice.key});
  }
  menu.items.push_back({"0", "The default keys", [&model] { SortBy(model, ""); }, '0'});
  menu.items.push_back({"s", "Other keys, as for --sort", [&] { AskForSortKeys(model, navigator); }, 's'});
  navigator.Ask(std::move(menu));
}

void AskForFilter(ViewModel& model, Navigator& navigator) {
  const auto filter = [&model](const std::string& text) {
    if (text == model.query().filter.symbol_substring) return;
    EditQuery(model, [&](Query& query) { query.filter.symbol_substring = text; });
  };
  // It starts empty, so that `/` and Enter clears the filter.
  navigator.Ask(Prompt{.label = "Filter",
                       .on_edit = filter,
                       .on_enter = filter,
                       .on_cancel = [filter, old = model.query().filter.symbol_substring] { filter(old); }});
}

void SetPercentLimit(ViewModel& model, std::string_view typed) {
  std::string_view text = Trim(typed);
  if (text.ends_with('%')) text.remove_suffix(1);
  double limit = 0;
  if (!text.empty() && !(absl::SimpleAtod(std::string(text), &limit) && limit >= 0 && limit <= 100)) {
    return model.Say(
        fmt::format("'{}' is not a percentage. Type a number from 0 to 100, such as 0.5.", typed));
  }
  EditQuery(model, [limit](Query& query) { query.percent_limit = limit; });
}

void AskForPercentLimit(ViewModel& model, Navigator& navigator) {
  navigator.Ask(Prompt{.label = "Hide rows under this percentage",
                       .on_enter = [&model](const std::string& text) { SetPercentLimit(model, text); }});
}

}  // namespace

Bindings SampleKeys(ViewModel& model) {
  const bool live = model.state().live;
  return {
      {{'f'},
       "Pause sampling, or go on",
       [&] { model.TogglePause(); },
       !live            ? ""
       : model.paused() ? "Go on"
                        : "Pause",
       5},
      {{'w'},
       "Next window: decayed, last interval, since start",
       [&] { NextWindow(model); },
       live ? "Window" : "",
       7},
      {{'z'}, "Start each refresh from zero, or decay", [&] { ToggleZeroing(model); }},
      {{'b'},
       "Take the present as the baseline, or drop it",
       [&] { model.ToggleBaseline(); },
       live ? "Baseline" : "",
       7},
      {{kKeyTab}, "Next event", [&] { model.StepEvent(1); }},
      {{kKeyBackTab}, "Previous event", [&] { model.StepEvent(-1); }},
      {{'K'},
       "Hide or show the kernel",
       [&] { ToggleHidden(model, &Filter::hide_kernel, &Filter::hide_user); }},
      {{'U'},
       "Hide or show user code",
       [&] { ToggleHidden(model, &Filter::hide_user, &Filter::hide_kernel); }},
      {{'F'}, "Shares of all samples, or of the zoom and filter", [&] { ToggleRelative(model); }},
      {{'%'},
       "Shares, or amounts in their unit",
       [&] { ToggleAmounts(model); },
       model.query().amounts ? "Shares" : "Amounts",
       5},
  };
}

Bindings RowKeys(ViewModel& model, Navigator& navigator) {
  const std::string_view other_measure = !model.has_stacks()      ? ""
                                         : model.query().children ? "Self"
                                                                  : "Children";
  return {
      {{'/', kKeyF0 + 3, kKeyF0 + 4},
       "Filter by name as you type",
       [&] { AskForFilter(model, navigator); },
       "Filter",
       2},
      {{'s', kKeyF0 + 6}, "Choose the sort keys", [&] { OfferSortKeys(model, navigator); }, "Sort", 4},
      {{'S'}, "Rank by Self or by Children", [&] { ToggleChildren(model); }, other_measure, 4},
      {{'i'},
       "Invert the trees: callers or callees",
       [&] { InvertTrees(model); },
       model.has_stacks() ? "Invert" : "",
       8},
      {{'T', kKeyF0 + 5},
       "Nest the sort keys in a hierarchy, or not",
       [&] { model.SetColumns(model.columns(), !model.query().hierarchy); },
       "Hierarchy",
       8},
      {{'n'}, "Show or hide the number of samples", [&] { ToggleCounts(model); }},
      {{'V'}, "Names with parameters, which gives each overload a row", [&] { ToggleParameters(model); }},
      {{'L'}, "Hide rows under a percentage", [&] { AskForPercentLimit(model, navigator); }},
  };
}

bool UndoNarrowing(ViewModel& model) {
  const Filter& present = model.query().filter;
  if (present.symbol_substring.empty() && present.zooms.empty()) return false;
  return EditQuery(model, [](Query& query) {
    if (query.filter.symbol_substring.empty()) query.filter.zooms.pop_back();
    query.filter.symbol_substring.clear();
  });
}

}  // namespace ptop
