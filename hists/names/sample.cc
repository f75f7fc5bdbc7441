#include "hists/names/sample.h"

namespace ptop {

EventCounts& EventCounts::operator+=(const EventCounts& other) {
  samples += other.samples;
  dropped += other.dropped;
  idle += other.idle;
  filtered += other.filtered;
  lost += other.lost;
  truncated += other.truncated;
  trimmed += other.trimmed;
  throttled += other.throttled;
  period += other.period;
  return *this;
}

}  // namespace ptop
