#include "hists/stacks/provenance.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <string_view>

#include "base/local_time.h"
#include "base/safe_text.h"

namespace ptop {

void Provenance::Merge(const Provenance& other) {
  const auto merge = [](std::string& mine, const std::string& theirs, std::string_view mixed) {
    if (!theirs.empty() && theirs != mine) mine = mine.empty() ? std::string_view(theirs) : mixed;
  };
  merge(name, other.name, "several files");
  merge(subject, other.subject, "several targets");
  merge(host, other.host, "several hosts");
  // A run with a window added to it is no longer a run.
  span = std::max(span, other.span);
  AddFilters(other.filters);
}

void Provenance::AddFilters(const std::vector<std::string>& more) {
  for (const std::string& filter : more) {
    if (std::find(filters.begin(), filters.end(), filter) == filters.end()) filters.push_back(filter);
  }
}

std::vector<std::string> FilterWords(const Filter& filter) {
  std::vector<std::string> words;
  const auto listed = [&words](std::string_view option, const auto& values) {
    if (!values.empty()) words.push_back(fmt::format("{} {}", option, fmt::join(values, ",")));
  };
  listed("--comms", filter.comms);
  listed("--dsos", filter.dsos);
  listed("--symbols", filter.symbols);
  listed("--pid", filter.pids);
  listed("--tid", filter.tids);
  listed("--cpu", filter.cpus);
  if (filter.exclude_other) words.emplace_back("--exclude-other");
  if (filter.hide_unresolved) words.emplace_back("--hide-unresolved");
  if (filter.hide_kernel) words.emplace_back("no kernel");
  if (filter.hide_user) words.emplace_back("no user code");
  for (const Zoom& zoom : filter.zooms) {
    // These words are saved, and arguments can hold secrets.
    words.push_back(zoom.key.kind == SortKey::Kind::kCommandLine ? "one command line" : zoom.label);
  }
  if (!filter.symbol_substring.empty()) words.push_back("/" + filter.symbol_substring);
  return words;
}

std::string ProvenanceText(const Provenance& provenance, int64_t start_epoch_nanos) {
  std::string text = provenance.subject;
  const auto add = [&text](std::string_view joint, const std::string& part) {
    text.append(text.empty() ? "" : joint).append(part);
  };
  if (!provenance.host.empty()) add(" ", "on " + provenance.host);
  if (start_epoch_nanos != 0) add(", ", FormatLocalTime("%F %T %Z", absl::FromUnixNanos(start_epoch_nanos)));
  if (!provenance.filters.empty())
    add(", ", fmt::format("filtered by {}", fmt::join(provenance.filters, " and ")));
  return SafeText(text);
}

}  // namespace ptop
