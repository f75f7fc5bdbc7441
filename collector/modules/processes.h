#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "collector/modules/address_space.h"
#include "collector/records/records.h"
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

  std::shared_ptr<JitModule> jit;
  std::shared_ptr<ProcessRuntime> runtime;  // A fork starts with its parent's.
  bool runtime_is_inherited = false;        // For good.
  uint64_t maps_read_at = 0;
  bool maps_in_doubt = false;  // Records were lost since they were last known to be right.

 private:
  friend class Processes;  // So that every mapping comes in by AddMapping.
  AddressSpace maps_;
};

struct Thread {
  std::shared_ptr<Process> process;
  CachedName name;
  uint64_t last_seen = 0;
  std::optional<uint64_t> exited_at;
};

// The threads and processes that records have told of, as of the latest record. Live, the rest are read from
// /proc when they are first met. Resolver thread only. A thread goes a moment after its exit (live, also
// after a long silence, in case that record was lost), and a process with its last thread.
class Processes {
 public:
  // Told of each new mapping, whether a record or /proc brought it. It must not call back.
  using MappingObserver = std::function<void(Process&, const Mapping&)>;

  Processes(bool live, bool with_data, MappingObserver on_mapping)
      : live_(live), with_data_(with_data), on_mapping_(std::move(on_mapping)) {}

  // Valid until the next call.
  Thread& ThreadOf(int pid, int tid, uint64_t time);
  void AddMapping(Process& process, const MmapRecord& record);
  void OnComm(const CommRecord& comm);
  void OnFork(const TaskRecord& task);
  void OnExit(const TaskRecord& task);
  void OnLost();

  // Reads a live process's maps again, at most once a second. With `replace`, they win over what is known.
  void RereadMaps(Process& process, uint64_t time, bool replace);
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
  void Drop(int tid);

  bool live_;
  bool with_data_;
  MappingObserver on_mapping_;
  absl::flat_hash_map<int, Thread> threads_;
  absl::flat_hash_map<int, std::weak_ptr<Process>> processes_;
  struct Exit {
    int tid;
    uint64_t time;
  };
  std::deque<Exit> exits_;
  uint64_t last_sweep_ = 0;
};

}  // namespace ptop
