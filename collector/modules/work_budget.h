#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/note.h"
#include "base/token_bucket.h"

namespace ptop {

class Process;

// The resolver's work whose amount the targets decide, and not the sampling rate.
enum class Chore : uint8_t {
  kLookAhead,   // Opening a file or reading maps that no sample has needed yet.
  kNameSample,  // The same, for a sample.
  kRereadMaps,
  kReadJitFiles,
};
inline constexpr size_t kChores = 4;

// What one process may still spend on each chore. Filled in on first use.
using ChoreAllowances = std::array<std::optional<TokenBucket>, kChores>;

// Limits the CPU time of each kind of chore. One process gets only part of that, so a flooding process loses
// its own names and not those of others. It counts all work that was refused. Resolver thread only.
class WorkBudget {
 public:
  // Charges the thread's CPU time, for as long as it lives. The work is allowed only if it converts to true.
  class Permit {
   public:
    Permit(const Permit&) = delete;
    ~Permit();

    explicit operator bool() const { return granted_; }
    // For work that this one commits to, and that comes later.
    void AddNanos(uint64_t nanos) { later_nanos_ += nanos; }

   private:
    friend class WorkBudget;
    Permit(TokenBucket* shared, TokenBucket* own, bool granted);

    TokenBucket* shared_;  // Null if there is nothing to charge.
    TokenBucket* own_;
    bool granted_;
    uint64_t began_;
    uint64_t later_nanos_ = 0;
  };

  // A recording has an end, so nothing is refused. `frugal` is as in ResolveOptions.
  WorkBudget(bool live, bool frugal);

  bool live() const { return live_; }
  Permit Ask(Process& process, Chore chore);
  void CountShedMappings(const Process& process, uint64_t count) { shed_mappings_.Add(process, count); }
  // Of something that a sample needed.
  void CountRefusal(const Process& process) { refusals_.Add(process, 1); }
  std::vector<Note> Notes() const;

 private:
  struct Tally {
    void Add(const Process& process, uint64_t more);

    uint64_t count = 0;
    int pid = 0;  // The latest.
    std::string name;
  };

  bool live_;
  bool frugal_;
  std::vector<TokenBucket> shared_;
  Tally shed_mappings_, refusals_;
};

}  // namespace ptop
