#include "cli/list_command.h"

#include "base/log.h"
#include "base/safe_text.h"
#include "base/text.h"
#include "cli/output/output.h"
#include "collector/plan/event_listing.h"

namespace ptop {
namespace {

class ListCommand : public Command {
 public:
  CommandInfo Info() const override {
    return {.name = "list",
            .summary = "list the events that this machine can sample",
            .operands = "[PATTERN...]",
            .description =
                "A pattern is a part of a name, a glob, or a kind: hardware, software, cache, pmu, model or "
                "tracepoint. ptop -e takes each name as it is listed.",
            .examples = {{"ptop list", "Every event"},
                         {"ptop list software", "One kind"},
                         {"ptop list 'sched:*'", "The scheduler's tracepoints"}}};
  }

  std::vector<OptionGroup> Options() override {
    return {{"Output", {SwitchInto(0, "names", "Print only the names", names_only_)}}};
  }

  StatusOr<int> Run(const Arguments& arguments) override {
    std::vector<std::string> patterns = arguments.operands;
    if (patterns.empty()) patterns.emplace_back();
    std::string text;
    for (const std::string& pattern : patterns) {
      const EventListing listing = ListEvents(pattern);
      for (const std::string& note : listing.notes) LogLine(LogLevel::kWarning, note);
      if (listing.events.empty()) {
        return Failure("this machine can sample no event{}",
                       pattern.empty() ? "" : " that matches " + pattern);
      }
      for (const ListedEvent& event : listing.events) text += SafeText(Line(event)) + '\n';
    }
    return PrintText(text);
  }

 private:
  std::string Line(const ListedEvent& event) const {
    if (names_only_) return event.name;
    return std::string(Trim(fmt::format("{:<44} {:<11} {}", event.name, event.kind, event.description)));
  }

  bool names_only_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeListCommand() { return std::make_unique<ListCommand>(); }

}  // namespace ptop
