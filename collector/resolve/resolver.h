#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/note.h"
#include "collector/modules/resolve_options.h"
#include "collector/records/elapsed_time.h"
#include "collector/records/records.h"
#include "collector/records/shed_mappings.h"
#include "hists/profile_store.h"

namespace ptop {

// Records in, named stacks into ProfileStore. It owns processes, modules and their caches, which need no
// lock: one thread makes every call, other than Remarks. Live, it reads /proc for a process that it has not
// met.
class Resolver : public ElapsedTimeSink {
 public:
  struct Remarks {
    std::vector<Note> notes;
    std::string progress;
  };

  Resolver(ResolveOptions options, RecordOrigin origin, ProfileStore& store);
  ~Resolver() override;

  void OnSample(const SampleRecord& sample) override;
  void OnMmap(const MmapRecord& mmap) override;
  void OnComm(const CommRecord& comm) override;
  void OnFork(const TaskRecord& task) override;
  void OnExit(const TaskRecord& task) override;
  void OnKsymbol(const KsymbolRecord& symbol) override;
  void OnCgroup(uint64_t id, std::string_view path) override;
  void OnLost(size_t event, uint64_t count) override;
  void OnThrottle(size_t event) override;
  void Hold(const SampleRecord& sample, HeldStack& stack) override;
  void HoldWaker(const SampleRecord& sample, HeldWaker& waker) override;
  void Credit(const TimeCredit& credit) override;

  // Records of mappings or tasks were lost, so /proc must be asked again.
  void DoubtMappings();
  void OnShed(const ShedMappings& shed);
  // From the next sample on.
  void SetNeeds(const Needs& needs);
  // Reads a running process from /proc now, in case it is gone by the time that its samples arrive.
  void Meet(int pid);
  void ReadKernelNames();
  // Hands over the samples that wait in batches, and does the housekeeping. Call it before each refresh.
  void Flush();
  // Flush, after waiting for the downloads that are under way. For the end of a one-off report.
  void Finish();
  // As of the last Flush. Any thread.
  Remarks remarks() const;
  // From the start. Any thread.
  uint64_t idle_samples() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace ptop
