#pragma once

#include <cstddef>

#include "collector/records/ring.h"

namespace ptop {

// Sees records where they lie, in time order, on the reader thread. Those of the rings of switches go no
// further: there may be a million a second.
class RecordWatcher {
 public:
  virtual ~RecordWatcher() = default;

  // Any record in such a ring. False for the switch of a thread that it does not know; if that thread is the
  // target's, OnFirstSwitch follows.
  virtual bool OnSwitchRing(const RingRecord& record) = 0;
  virtual void OnFirstSwitch(const RingRecord& record) = 0;
  // A sample of the target, which goes into the queue next.
  virtual void OnSample(const RingRecord& record, size_t event) = 0;
  // A sample of an event that the reader was not told of.
  virtual void OnOtherSample(const RingRecord& record) = 0;
  // A record about the target's tasks or mappings.
  virtual void OnTaskRecord(const RingRecord& record) = 0;
};

}  // namespace ptop
