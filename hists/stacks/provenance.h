#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "hists/query/query.h"

namespace ptop {

// Where a profile comes from. Its text is untrusted, and never holds a command's arguments.
struct Provenance {
  // Saved profiles hold these numbers: add at the end.
  enum class Span : uint8_t {
    kUnknown,
    kRun,     // A command from its start to its exit.
    kWindow,  // A stretch of something that went on.
  };

  std::string name;     // Of the file, folder or window of history that it was read from. It is not saved.
  std::string subject;  // What was sampled: `xz`, `pid 12 (xz)`, `whole machine`.
  std::string host;
  std::vector<std::string> filters;  // That left samples out: `--comms xz`.
  Span span = Span::kUnknown;

  bool operator==(const Provenance&) const = default;
  // Makes it that of a sum with another profile.
  void Merge(const Provenance& other);
  void AddFilters(const std::vector<std::string>& more);
};

// One for each way in which the filter narrows a profile. Those of the command line come first.
std::vector<std::string> FilterWords(const Filter& filter);

// Safe text: `xz on web-1, 2027-01-04 14:00:00 UTC, filtered by --comms xz`, less what is not known.
std::string ProvenanceText(const Provenance& provenance, int64_t start_epoch_nanos);

}  // namespace ptop
