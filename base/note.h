#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace ptop {

// One line on what is hidden, nameless or missing in a profile, and what to do about it.
struct Note {
  static constexpr double kWholeProfile = 100;
  // The percentage for a note whose effect was not measured. It ranks between notes on a large and on a small
  // part of the profile.
  static constexpr double kUnmeasured = 10;
  // For a note that explains the CPU time that no sample stands for. RankedNotes puts in that share.
  static constexpr double kUnsampledPart = -1;

  // NOLINTBEGIN(google-explicit-constructor): any text makes a note, and a note reads as its text.
  Note(std::string line, double percent_concerned = kUnmeasured, std::string lasting_topic = {})
      : text(std::move(line)),
        percent(percent_concerned),
        topic(lasting_topic.empty() ? text : std::move(lasting_topic)) {}
  Note(const char* line) : Note(std::string(line)) {}
  operator std::string_view() const { return text; }
  // NOLINTEND(google-explicit-constructor)

  std::string text;
  double percent;  // How much of the profile it concerns. Views show the largest first.
  // The log prints each topic only once. A note whose text changes between refreshes needs one, or it would
  // be logged each time.
  std::string topic;
};

}  // namespace ptop
