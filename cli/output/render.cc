#include "cli/output/render.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/log.h"
#include "cli/profile_source.h"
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

std::string TextThatFits(Source& source, const ViewPlan& plan, size_t height) {
  const size_t room = std::max<size_t>(height, 2) - 1;  // The cursor takes a line.
  Query query = plan.view.query;
  std::string text = TextReport(source, query, plan.text);
  // Several tables share the screen.
  const size_t tables = source.histograms().TableLeaders(query).size();
  while (tables > 1 && query.max_rows > 1 && CountLines(text) > room) {
    query.max_rows -= std::clamp<size_t>((CountLines(text) - room) / tables, 1, query.max_rows - 1);
    text = TextReport(source, query, plan.text);
  }
  // Long lines must not wrap.
  return fmt::format("\x1b[?7l{}\x1b[?7h", FirstLines(text, room));
}

std::string JsonOfSource(Source& source, const Query& query) {
  Histograms& histograms = source.histograms();
  std::vector<Table> tables;
  for (const size_t event : histograms.TableLeaders(query))
    tables.push_back(histograms.Snapshot(event, query));
  return ToJson(tables);
}

StatusOr<std::string> FoldedOfProfile(const Profile& profile, const ViewPlan& plan) {
  std::vector<std::string_view> names;
  std::vector<size_t> candidates;
  for (size_t i = 0; i < profile.events.size(); ++i) {
    const Profile::Event& event = profile.events[i];
    names.push_back(event.description.name);
    if (plan.folded_event.empty() ? !event.stacks.empty() : plan.folded_event == names.back()) {
      candidates.push_back(i);
    }
  }
  if (candidates.empty() && plan.folded_event.empty()) return std::string();
  if (candidates.empty()) {
    return UsageError("--folded-event: '{}' is not one of {}", plan.folded_event, fmt::join(names, ", "));
  }
  if (candidates.size() > 1 && plan.folded_event.empty()) {
    Log(LogLevel::kWarning, "the folded format holds one event, here {}; --folded-event chooses among {}",
        names[candidates.front()], fmt::join(names, ", "));
  }
  return ToFolded(profile, candidates.front(), plan.view.query.name_style);
}

std::string HtmlOfSource(Source& source, const ViewPlan& plan, const Profile* baseline) {
  const Query& query = plan.view.query;
  const Profile profile = source.histograms().Export(query);
  if (baseline == nullptr) return ToHtml(profile, source.State().title);
  const Profile filtered = ProfileSource(*baseline, {}, plan.histograms).histograms().Export(query);
  return ToHtml(profile, source.State().title, &filtered);
}

}  // namespace

StatusOr<std::string> RenderSource(Source& source, const ViewPlan& plan, const Profile* baseline) {
  const Query& query = plan.view.query;
  switch (plan.format) {
    case OutputFormat::kJson:
      return JsonOfSource(source, query);
    case OutputFormat::kFolded:
      return FoldedOfProfile(source.histograms().Export(query), plan);
    case OutputFormat::kPprof:
      return ToPprof(source.histograms().Export(query));
    case OutputFormat::kHtml:
      return HtmlOfSource(source, plan, baseline);
    case OutputFormat::kText:
      break;
  }
  if (!plan.annotated_symbol.empty()) return AnnotationText(source, plan.view, plan.annotated_symbol);
  return plan.fit_height ? TextThatFits(source, plan, *plan.fit_height)
                         : TextReport(source, query, plan.text);
}

}  // namespace ptop
