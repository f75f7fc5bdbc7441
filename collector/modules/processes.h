#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "collector/modules/address_space.h"
#include "collector/modules/work_budget.h"
#include "collector/records/records.h"
#include "collector/records/shed_mappings.h"
#include "hists/names/names.h"

namespace ptop {

class JitModule;
class ProcessRuntime;

// A name, with its id in the present Names once that was asked for.
class CachedName {
 public:
  CachedName() = default;
  explicit CachedName(std::string text) : text_(std::move(text)) {}

  const std::string& text() const { return text_; }
  StringId IdIn(Names& names) { return id_ ? *id_ : *(id_ = names.Intern(text_)); }
  void ForgetId() { id_.reset(); }

 private:
  std::string text_;
  std::optional<StringId> id_;
};

class Process : public std::enable_shared_from_this<Process> {
 public:
  explicit Process(int id) : pid(id), proc_tid(id) {}

  const AddressSpace& maps() const { return maps_; }

  int pid;
  int parent_pid = -1;
  int proc_tid;  // The thread whose /proc folder leads to its files.
  bool proc_tid_exited = false;
  CachedName name;
  std::optional<CachedName> cgroup;  // Where samples do not say.
  // Until it has been read it is the parent's, or a stand-in.
  std::optional<CachedName> command_line;
  enum class Reading : uint8_t { kUntried, kFailed, kDone } command_line_reading = Reading::kUntried;

  std::shared_ptr<JitModule> jit;
  std::shared_ptr<ProcessRuntime> runtime;  // A fork starts with its parent's.
  bool runtime_is_inherited = false;        // For good.
  uint64_t maps_read_at = 0;
  bool maps_in_doubt = false;    // Records were lost since they were last known to be right.
  bool maps_have_holes = false;  // Some were let go, which /proc can bring back.
  ChoreAllowances allowances;

 private:
  friend class Processes;  // So that every mapping comes in by AddMapping.
  AddressSpace maps_;
  size_t added_bytes_ = 0;  // By its own mappings, some of which may have been replaced.
};

struct Thread {
  std::shared_ptr<Process> process;
  CachedName name;
  uint64_t last_seen = 0;
  std::optional<uint64_t> exited_at;
};

// The threads and processes that records have told of, as of the latest record. Live, the rest are read from
// /proc when they are first met. Resolver thread only. A thread goes a moment after its exit (live, also
// after a long silence, in case that record was lost), and a process with its last thread. Live, threads and
// mappings are also bounded: what is let go is read from /proc again when a sample needs it.
class Processes {
 public:
  // Told of each new mapping, whether a record or /proc brought it. It must not call back.
  using MappingObserver = std::function<void(Process&, const Mapping&)>;
  // Gives the mapping `copy` as one of the file that `part` maps, if it holds that file's text.
  using MovedTextFinder =
      std::function<std::optional<Mapping>(Process&, const Mapping& copy, const Mapping& part)>;

  static constexpr size_t kMostThreads = 24'000;
  static constexpr size_t kMostOwnMappingBytes = size_t{4} << 20;
  static constexpr size_t kMostMappingBytes = size_t{20} << 20;

  Processes(bool live, bool with_data, WorkBudget& budget, MappingObserver on_mapping,
            MovedTextFinder moved_text = nullptr)
      : live_(live),
        with_data_(with_data),
        budget_(budget),
        on_mapping_(std::move(on_mapping)),
        moved_text_(std::move(moved_text)) {}

  // Valid until the next call.
  Thread& ThreadOf(int pid, int tid, uint64_t time);
  void AddMapping(Process& process, const MmapRecord& record);
  void OnComm(const CommRecord& comm);
  void OnFork(const TaskRecord& task);
  void OnExit(const TaskRecord& task);
  void OnLost();
  void OnShed(const ShedMappings& shed);

  // For a sample: reads a live process's maps again, at most once a second. If they are in doubt, what /proc
  // says wins over what is known.
  void RereadMaps(Process& process, uint64_t time);
  void DropSilent(uint64_t now);
  void ForgetIds();

  template <typename Visit>
  void ForEach(Visit visit) const {
    for (const auto& [pid, known] : processes_) {
      if (const std::shared_ptr<Process> process = known.lock()) visit(*process);
    }
  }
  size_t thread_count() const { return threads_.size(); }

 private:
  std::shared_ptr<Process> ProcessOf(int pid);
  std::shared_ptr<Process> NewProcess(int pid);
  std::string FirstNameOf(int tid) const;
  void ReadMaps(Process& process, Chore chore);
  // `beside` are the mappings around it, where /proc has told of them.
  void Insert(Process& process, const MmapRecord& record, std::span<const MmapRecord> beside = {});
  Mapping OrMovedText(Process& process, Mapping mapping, std::span<const MmapRecord> beside) const;
  void LimitAllMappings();
  void LimitThreads();
  void Drop(int tid);

  bool live_;
  bool with_data_;
  WorkBudget& budget_;
  MappingObserver on_mapping_;
  MovedTextFinder moved_text_;
  absl::flat_hash_map<int, Thread> threads_;
  absl::flat_hash_map<int, std::weak_ptr<Process>> processes_;
  struct Exit {
    int tid;
    uint64_t time;
  };
  std::deque<Exit> exits_;
  uint64_t last_sweep_ = 0;
  size_t limit_mappings_at_ = kMostMappingBytes;
};

}  // namespace ptop
