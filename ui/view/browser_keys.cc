#include <fmt/format.h>

#include <algorithm>

#include "base/plural.h"
#include "ui/annotate/annotate_screen.h"
#include "ui/draw/figures.h"
#include "ui/draw/short_name.h"
#include "ui/graphs/calls_screen.h"
#include "ui/graphs/flame_screen.h"
#include "ui/view/browser.h"
#include "ui/view/header.h"
#include "ui/view/query_keys.h"
#include "ui/view/save.h"
#include "ui/view/text_screen.h"

namespace ptop {
namespace {

constexpr int kWheelLines = 3;
constexpr int kSavedHeaderWidth = 1000;
constexpr size_t kMostNamesakesOffered = 200;

void AddFunctionDetails(const FunctionRef& ref, Lines& lines) {
  const Function& function = ref.function;
  lines.insert(lines.end(), {Line(), DetailLine("Full name", ref.full_name)});
  if (!ref.symbol.empty() && ref.symbol != ref.full_name) lines.push_back(DetailLine("Mangled", ref.symbol));
  lines.push_back(DetailLine("File", ref.module.path.empty() ? ref.module.name : ref.module.path));
  if (!ref.module.build_id.empty()) lines.push_back(DetailLine("Build id", ref.module.build_id));
  if (function.size > 0) {
    lines.push_back(DetailLine(
        "Code", fmt::format("{} at {:#x}", Quantity(function.size, "byte"), function.start.value)));
  }
}

// With all that may tell it from its namesakes.
std::string NamesakeText(const FunctionRef& ref) {
  constexpr int kNameWidth = 32;
  constexpr size_t kBuildDigits = 8;
  const std::string& build = ref.module.build_id;
  return fmt::format("{}  {}+{:#x}{}{}", ShortName(ref.full_name, kNameWidth), ref.module.name,
                     ref.function.start.value, build.empty() ? "" : "  build ",
                     build.substr(0, kBuildDigits));
}

}  // namespace

Bindings Browser::MoveKeys() {
  const auto move = [this](int lines) { return [this, lines] { screen().MoveBy(lines); }; };
  const int page = std::max(screen_band_.height - 1, 1);
  return {{{kKeyUp}, "", move(-1)},
          {{kKeyDown}, "", move(1)},
          {{kKeyPageUp}, "", move(-page)},
          {{kKeyPageDown, ' '}, "", move(page)},
          {{kKeyHome}, "", move(-kFarthestMove)},
          {{kKeyEnd}, "", move(kFarthestMove)},
          {{kKeyWheelUp}, "", move(-kWheelLines)},
          {{kKeyWheelDown}, "", move(kWheelLines)}};
}

Bindings Browser::ScreenKeys() {
  const auto flame = [this] {
    Navigator& navigator = *this;
    Open(std::make_unique<FlameScreen>(model_, navigator, screen().SelectedFunction()));
  };
  const bool stacks = model_.has_stacks();
  return {{{'a'}, "Annotate: source and instructions", [this] { OpenAnnotation(); }, "Annotate", 3, true},
          {{'c'}, "Callers and callees", [this] { OpenCalls(); }, stacks ? "Calls" : "", 3, true},
          {{'g'}, "Flame graph", flame, stacks ? "Flame" : "", 3, true},
          {{'v'}, "Details: the full name, module and addresses", [this] { OpenDetails(); }, "", 0, true},
          {{'m'}, "Menu for the selection", [this] { OfferActions(); }, "Menu", 6},
          {{'!'}, "Notes: what is hidden or nameless, and why", [this] { OpenNotes(); }},
          {{'P'}, "Save what is shown to a new file", [this] { Save(); }, "Save", 8}};
}

Bindings Browser::GeneralKeys() {
  const auto step_back = [this] {
    if (!screen().StepBack() && !opened_.empty()) Back();
  };
  const bool reading = screen().IsPage();
  return {{{'?', 'h', kKeyF0 + 1},
           "This help",
           [this, reading] { reading ? Back() : OpenHelp(); },
           reading ? "" : "Help",
           0},
          {{kKeyEscape}, "Undo the search or zoom; else go back", [this] { Escape(); }},
          {{kKeyBackspace, kKeyLeft}, "The same, but never quit", step_back},
          {{'q'}, "Go back; from the list, quit", [this] { Back(); }, opened_.empty() ? "Quit" : "Back", -1},
          {{'Q', kKeyF0 + 10}, "Quit, as Ctrl-C does", [this] { quits_ = true; }}};
}

std::vector<Browser::KeyGroup> Browser::KeyGroups() {
  std::vector<KeyGroup> groups = {{"This screen", screen().Keys()}, {"", MoveKeys()}};
  if (!screen().IsPage()) {
    groups.push_back({"Other screens", ScreenKeys()});
    groups.push_back({"Which samples count", SampleKeys(model_)});
    if (model_.timeline() != nullptr)
      groups.push_back({"The timeline", timeline_.Keys([this] { return NeedFunction(); })});
  }
  groups.push_back({"Leaving", GeneralKeys()});
  std::vector<int> taken;
  const auto is_taken = [&taken](int key) {
    return std::find(taken.begin(), taken.end(), key) != taken.end();
  };
  for (KeyGroup& group : groups) {
    for (Binding& binding : group.bindings) {
      std::erase_if(binding.keys, is_taken);
      taken.insert(taken.end(), binding.keys.begin(), binding.keys.end());
    }
    std::erase_if(group.bindings, [](const Binding& binding) { return binding.keys.empty(); });
  }
  return groups;
}

Bindings Browser::AllKeys() {
  Bindings all;
  for (KeyGroup& group : KeyGroups())
    std::move(group.bindings.begin(), group.bindings.end(), std::back_inserter(all));
  return all;
}

void Browser::OpenHelp() {
  Lines lines = {Line("Arrows, PgUp, PgDn, Space, Home, End and the wheel move. A click selects."),
                 Line("Self is time in a function's own code; Children adds all that it calls.")};
  for (const KeyGroup& group : KeyGroups()) {
    if (group.title.empty()) continue;
    lines.emplace_back();
    lines.emplace_back(group.title, Ink::kStrong);
    for (const Binding& binding : group.bindings) lines.push_back(HelpLine(binding));
  }
  Open(std::make_unique<TextScreen>("help", std::move(lines)));
}

void Browser::OpenNotes() {
  const SourceState& state = model_.state();
  Lines lines;
  std::vector<Note> notes = {state.ending, state.progress};
  notes.insert(notes.end(), model_.notes().begin(), model_.notes().end());
  for (const TableEvent& event : model_.table().events) {
    for (std::string& caveat : CaveatsOf(event.counts)) notes.push_back(std::move(caveat));
  }
  for (const Note& note : notes) {
    if (!note.text.empty()) lines.insert(lines.end(), {Line(), Line(note.text)});
  }
  if (lines.empty()) return model_.Say("There are no notes.");
  Open(std::make_unique<TextScreen>("notes", std::move(lines)));
}

void Browser::OpenDetails() {
  Lines lines = screen().Details();
  if (const std::optional<FunctionRef> ref = screen().SelectedFunction()) {
    const std::vector<Namesake> namesakes = NamesakesOfSelection(*ref);
    if (namesakes.empty()) AddFunctionDetails(*ref, lines);
    for (const Namesake& namesake : namesakes) {
      AddFunctionDetails(namesake.function, lines);
      if (namesakes.size() > 1) lines.push_back(DetailLine("Self", ShareText(namesake.self_percent)));
    }
  }
  if (lines.empty()) return model_.Say("Nothing is selected.");
  lines.emplace(lines.begin());
  Open(std::make_unique<TextScreen>("details", std::move(lines)));
}

std::optional<FunctionRef> Browser::NeedFunction() {
  std::optional<FunctionRef> function = screen().SelectedFunction();
  if (!function)
    model_.Say("The selection is not one known function. In the list, s then f sorts by function.");
  return function;
}

void Browser::OpenCalls() {
  if (!model_.has_stacks()) return model_.Say("Callers and callees need stacks. Sample with -g.");
  if (std::optional<FunctionRef> function = NeedFunction()) {
    Open(std::make_unique<CallsScreen>(model_, *std::move(function)));
  }
}

std::vector<Namesake> Browser::NamesakesOfSelection(const FunctionRef& function) {
  // A screen of code has chosen already.
  if (screen().ShowsCode()) return {};
  std::vector<Namesake> namesakes = NamesakesOf(function, model_.store(), model_.event(), model_.query());
  if (namesakes.size() > kMostNamesakesOffered) namesakes.resize(kMostNamesakesOffered);
  return namesakes;
}

void Browser::OpenAnnotation() {
  const std::optional<FunctionRef> shown = NeedFunction();
  if (!shown) return;
  const auto annotate = [this](const FunctionRef& function) {
    Navigator& navigator = *this;
    Open(std::make_unique<AnnotateScreen>(model_, navigator, function,
                                          ListingStyleOf(model_.annotate_style())));
  };
  const std::vector<Namesake> namesakes = NamesakesOfSelection(*shown);
  if (namesakes.size() < 2) return annotate(namesakes.empty() ? *shown : namesakes.front().function);
  Menu menu{.title = "Annotate which function of that name?"};
  for (const Namesake& namesake : namesakes) {
    menu.items.push_back({ShareText(namesake.self_percent), NamesakeText(namesake.function),
                          [annotate, function = namesake.function] { annotate(function); }});
  }
  Ask(std::move(menu));
}

void Browser::Save() {
  std::string text;
  for (const Line& line :
       {TitleLine(model_, screen().Title(), kSavedHeaderWidth, false), CountsLine(model_, kSavedHeaderWidth),
        screen().IsNarrowed() ? Breadcrumb(model_.query(), kSavedHeaderWidth, false) : Line()}) {
    if (line.width() > 0) text += "#" + line.Text() + "\n";
  }
  const StatusOr<std::string> path = SaveToNewFile(model_.save_place(), text + screen().Text());
  model_.Say(path.ok() ? "Saved to " + *path : MessageOf(path.status()));
}

}  // namespace ptop
