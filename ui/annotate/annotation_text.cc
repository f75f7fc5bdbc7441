#include <algorithm>

#include "base/safe_text.h"
#include "ui/annotate/listing.h"
#include "ui/terminal_view.h"

namespace ptop {
namespace {

bool IsNamed(const Names& names, FunctionId function, const std::string& name) {
  return std::ranges::count(SpellingsOf(names, function), name) != 0;
}

std::optional<FunctionRef> HottestNamed(const Table& table, const std::string& name) {
  for (const Row& row : table.rows) {
    if (!IsNamed(*table.names, (*table.names)[row.frame].function, name)) continue;
    if (std::optional<FunctionRef> function = FunctionOfRow(table, row)) return function;
  }
  return std::nullopt;
}

}  // namespace

StatusOr<std::string> AnnotationText(ProfileSource& source, const ViewOptions& options,
                                     const std::string& symbol) {
  ProfileStore& store = source.store();
  Query query{.keys = {{.kind = SortKey::Kind::kDso}, {.kind = SortKey::Kind::kSymbol}},
              .fields = {Field{}},
              .order = {Field{}},
              .side_by_side = false,
              .window = options.query.window,
              .filter = options.query.filter,
              .split_namesakes = true,
              .parent_pattern = options.query.parent_pattern};
  const std::vector<EventDescription>& events = store.events();
  std::string text;
  for (size_t event = 0; event < events.size(); ++event) {
    std::optional<FunctionRef> function = HottestNamed(store.Snapshot(event, query), symbol);
    if (!function) continue;
    Annotation annotation = Annotation::Read(*std::move(function), options.annotate);
    annotation.SetHits(store.Hits(event, query.window, annotation.function.code));
    annotation.caveat = CaveatUnder(query.filter);
    if (events.size() > 1) text += fmt::format("# Event '{}'\n", SafeText(events[event].name));
    text += Listing(annotation, ListingStyleOf(options.annotate)).Text();
  }
  if (!text.empty()) return text;
  return Failure(
      "no function named '{}' has samples of its own; run without --sym-annotate to see which have",
      SafeText(symbol));
}

}  // namespace ptop
