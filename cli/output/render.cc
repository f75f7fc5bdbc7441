#include "cli/output/render.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/log.h"
#include "cli/saved_source.h"
#include "formats/folded.h"
#include "formats/html.h"
#include "formats/json.h"
#include "formats/pprof.h"

namespace ptop {
namespace {

size_t CountLines(std::string_view text) { return std::count(text.begin(), text.end(), '\n'); }

std::string_view FirstLines(std::string_view text, size_t count) {
  size_t end = 0;
  while (count-- > 0 && end < text.size()) end = std::min(text.find('\n', end), text.size() - 1) + 1;
  return text.substr(0, end);
}

std::string TextThatFits(ProfileSource& source, const ViewPlan& plan, size_t height) {
  const size_t room = std::max<size_t>(height, 2) - 1;  // The cursor takes a line.
  Query query = plan.view.query;
  std::string text = TextReport(source, query, plan.text);
  // Several tables share the screen.
  const size_t tables = source.store().TableLeaders(query).size();
  while (tables > 1 && query.max_rows > 1 && CountLines(text) > room) {
    query.max_rows -= std::clamp<size_t>((CountLines(text) - room) / tables, 1, query.max_rows - 1);
    text = TextReport(source, query, plan.text);
  }
  // Long lines must not wrap.
  return fmt::format("\x1b[?7l{}\x1b[?7h", FirstLines(text, room));
}

std::string JsonOfSource(ProfileSource& source, const Query& query) {
  ProfileStore& store = source.store();
  std::vector<Table> tables;
  for (const size_t event : store.TableLeaders(query)) tables.push_back(store.Snapshot(event, query));
  return ToJson(tables);
}

std::string EventNamesOf(ProfileSource& source) {
  std::vector<std::string_view> names;
  for (const EventDescription& event : source.store().events()) names.push_back(event.name);
  return fmt::format("{}", fmt::join(names, ", "));
}

// For the formats that other tools draw, which would hide them.
void WarnOfCaveats(const Profile::Event& event) {
  // Cut stacks show in the drawing, under [truncated].
  EventCounts hidden = event.counts;
  hidden.truncated = 0;
  for (const std::string& caveat : CaveatsOf(hidden))
    Log(LogLevel::kWarning, "{}: {}", event.description.name, caveat);
}

std::string FoldedOfSource(ProfileSource& source, const ViewPlan& plan) {
  const Profile profile = source.store().Export(plan.view.query);
  const auto is_wanted = [&plan](const Profile::Event& event) {
    return plan.folded_event.empty() ? !event.stacks.empty() : plan.folded_event == event.description.name;
  };
  const auto event = std::find_if(profile.events.begin(), profile.events.end(), is_wanted);
  if (event == profile.events.end()) {
    std::for_each(profile.events.begin(), profile.events.end(), WarnOfCaveats);
    return "";
  }
  if (plan.folded_event.empty() && std::any_of(event + 1, profile.events.end(), is_wanted)) {
    Log(LogLevel::kWarning, "the folded format holds one event, here {}; --folded-event chooses among {}",
        event->description.name, EventNamesOf(source));
  }
  WarnOfCaveats(*event);
  return ToFolded(profile, event - profile.events.begin(), plan.view.query.name_style);
}

std::string PprofOfSource(ProfileSource& source, const Query& query) {
  const Profile profile = source.store().Export(query);
  std::for_each(profile.events.begin(), profile.events.end(), WarnOfCaveats);
  return ToPprof(profile);
}

std::string HtmlOfSource(ProfileSource& source, const ViewPlan& plan, const Profile* baseline) {
  const Query& query = plan.view.query;
  std::optional<Profile> filtered;
  if (baseline != nullptr) filtered = SavedSource(*baseline, {}, plan.store).store().Export(query);
  return ToHtml(source.store(), query,
                {.title = source.State().title, .baseline = filtered ? &*filtered : nullptr});
}

Status WriteAnnotation(ProfileSource& source, const ViewPlan& plan, Output& output) {
  const StatusOr<std::string> text = AnnotationText(source, plan.view, plan.annotated_symbol);
  if (text.ok()) return output.Write(*text);
  if (plan.kind != ViewPlan::Kind::kEachRefresh || !source.State().live) return text.status();
  // The function may have samples by the next refresh.
  LogLine(LogLevel::kWarning, MessageOf(text.status()));
  return OkStatus();
}

Status WriteTables(ProfileSource& source, const ViewPlan& plan, Output& output) {
  if (plan.fit_height) return output.Write(TextThatFits(source, plan, *plan.fit_height));
  // While sampling goes on, a slow reader must not hold up the store.
  if (plan.kind == ViewPlan::Kind::kEachRefresh)
    return output.Write(TextReport(source, plan.view.query, plan.text));
  return WriteTextReport(source, plan.view.query, plan.text,
                         [&output](std::string_view piece) { return output.Write(piece); });
}

}  // namespace

Status CheckRenderable(ProfileSource& source, ViewPlan& plan) {
  const std::vector<EventDescription>& events = source.store().events();
  const auto is_folded = [&plan](const EventDescription& event) { return event.name == plan.folded_event; };
  if (!plan.folded_event.empty() && std::none_of(events.begin(), events.end(), is_folded)) {
    return UsageError("--folded-event: '{}' is not one of {}", plan.folded_event, EventNamesOf(source));
  }
  return source.Serve(plan.view.query);
}

Status RenderSource(ProfileSource& source, const ViewPlan& plan, const Profile* baseline, Output& output) {
  switch (plan.format) {
    case OutputFormat::kJson:
      return output.Write(JsonOfSource(source, plan.view.query));
    case OutputFormat::kFolded:
      return output.Write(FoldedOfSource(source, plan));
    case OutputFormat::kPprof:
      return output.Write(PprofOfSource(source, plan.view.query));
    case OutputFormat::kHtml:
      return output.Write(HtmlOfSource(source, plan, baseline));
    case OutputFormat::kText:
      break;
  }
  return plan.annotated_symbol.empty() ? WriteTables(source, plan, output)
                                       : WriteAnnotation(source, plan, output);
}

}  // namespace ptop
