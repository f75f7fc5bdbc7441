#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/byte_reader.h"
#include "base/status.h"
#include "base/unique_fd.h"
#include "collector/resolve/resolver.h"
#include "hists/profile_source.h"

namespace ptop {

// Whether a file that starts with these bytes (eight are enough) is perf.data.
bool IsPerfData(Bytes start);

// Takes text in pieces. An error stops the writer.
using TextSink = std::function<Status(std::string_view)>;

struct ReadOptions {
  ResolveOptions resolve;
  StoreOptions store;
  std::string time_window;  // --time, as typed.
  // Called now and then on a long read; the total is zero for a pipe.
  std::function<void(uint64_t done_bytes, uint64_t total_bytes)> progress;
};

// A perf.data file or pipe whose header has been read. Only one of the last three calls can follow.
class Recording {
 public:
  // `start` is what the caller has already read from `fd` to tell its format. `fd` may be a directory, as
  // `perf record --threads` writes; then `start` is empty. `name` is the path, where there is one.
  static StatusOr<std::unique_ptr<Recording>> Open(UniqueFd fd, std::string start, std::string name);
  virtual ~Recording() = default;

  virtual const std::vector<RecordedEvent>& events() const = 0;
  // Branch records that are not call stacks, which turn on branch mode unless the user says otherwise.
  virtual bool has_branches() const = 0;
  virtual std::string HeaderText() const = 0;

  virtual StatusOr<std::string> StatsText() = 0;
  virtual Status Dump(const TextSink& sink) = 0;
  // Reads every record. The source's store is ready to ask; warnings are among its notes.
  virtual StatusOr<std::unique_ptr<ProfileSource>> Read(ReadOptions options) = 0;
};

}  // namespace ptop
