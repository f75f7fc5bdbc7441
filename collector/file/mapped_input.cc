#include "collector/file/mapped_input.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>

namespace ptop {
namespace {

class MappedInput : public ByteInput {
 public:
  MappedInput(std::span<std::byte> mapping, size_t start, size_t resident_bytes)
      : mapping_(mapping), rest_(mapping.subspan(start)), resident_bytes_(resident_bytes), next_(first) {
    PreviousBusAction();
    first = this;
  }
  MappedInput(const MappedInput&) = delete;
  ~MappedInput() override {
    MappedInput** link = &first;
    while (*link != this) link = &(*link)->next_;
    *link = next_;
    munmap(mapping_.data(), mapping_.size());
  }

  Bytes Peek(size_t size) override { return rest_.first(std::min(size, rest_.size())); }

  bool Skip(uint64_t size) override {
    const Bytes skipped = rest_.first(std::min<uint64_t>(size, rest_.size()));
    WillRead(skipped);
    rest_ = rest_.subspan(skipped.size());
    return skipped.size() == size;
  }

  void WillRead(Bytes view) override {
    // Each page is met twice: when its records are queued, and when their turn comes.
    if (touched_bytes_ > 2 * resident_bytes_) DropTouchedPages();
    const size_t offset = view.data() - mapping_.data();
    touched_begin_ = std::min(touched_begin_, offset);
    touched_end_ = std::max(touched_end_, offset + view.size());
    touched_bytes_ += view.size();
  }

  bool mapped() const override { return true; }
  Status status() const override {
    return shrank_ ? Failure(
                         "the file shrank or its disk failed while it was being read; try again once "
                         "nothing writes to it")
                   : OkStatus();
  }

 private:
  void DropTouchedPages() {
    // A fault maps the pages around it too.
    constexpr size_t kFaultReach = size_t{2} << 20;
    const size_t begin = (std::max(touched_begin_, kFaultReach) / kFaultReach - 1) * kFaultReach;
    const size_t end = std::min(touched_end_ + kFaultReach, mapping_.size());
    madvise(&mapping_[begin], end - begin, MADV_DONTNEED);
    touched_begin_ = SIZE_MAX;
    touched_end_ = touched_bytes_ = 0;
  }

  // Puts zeros where the file was, so that the faulting instruction can go on.
  bool Rescue(const void* address) {
    if (address < mapping_.data() || address >= mapping_.data() + mapping_.size()) return false;
    shrank_ = true;
    constexpr int kFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE;
    return mmap(mapping_.data(), mapping_.size(), PROT_READ, kFlags, -1, 0) != MAP_FAILED;
  }

  static void OnBusError(int signal, siginfo_t* info, void* context) {
    for (MappedInput* input = first; input != nullptr && info->si_code > 0; input = input->next_) {
      if (input->Rescue(info->si_addr)) return;
    }
    const struct sigaction& previous = PreviousBusAction();
    if (previous.sa_flags & SA_SIGINFO) return previous.sa_sigaction(signal, info, context);
    sigaction(signal, &previous, nullptr);
    raise(signal);
  }

  // The first call installs the handler.
  static const struct sigaction& PreviousBusAction() {
    static const struct sigaction kPrevious = [] {
      struct sigaction ours = {}, previous = {};
      ours.sa_sigaction = OnBusError;
      ours.sa_flags = SA_SIGINFO;
      sigaction(SIGBUS, &ours, &previous);
      return previous;
    }();
    return kPrevious;
  }

  // This thread's inputs, for the signal handler, which can be told of them in no other way.
  static inline thread_local MappedInput* first = nullptr;

  std::span<std::byte> mapping_;
  Bytes rest_;
  size_t resident_bytes_;
  size_t touched_begin_ = SIZE_MAX;
  size_t touched_end_ = 0;
  size_t touched_bytes_ = 0;
  std::atomic<bool> shrank_ = false;
  MappedInput* next_;
};

// Under `ulimit -v`, or with 32 bits, a large mapping would take the room that the heap needs.
bool HasRoomToMap(uint64_t size) {
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  return size < std::min<uint64_t>(limit.rlim_cur, SIZE_MAX) / 8;
}

}  // namespace

std::unique_ptr<ByteInput> OpenFileRange(int fd, uint64_t offset, uint64_t size, size_t resident_bytes) {
  const size_t start = offset % sysconf(_SC_PAGESIZE);
  if (size != 0 && HasRoomToMap(size)) {
    void* mapping = mmap(nullptr, start + size, PROT_READ, MAP_PRIVATE, fd, offset - start);
    if (mapping != MAP_FAILED) {
      return std::make_unique<MappedInput>(std::span(static_cast<std::byte*>(mapping), start + size), start,
                                           resident_bytes);
    }
  }
  return std::make_unique<BufferedInput>([fd, offset, end = offset + size](std::span<std::byte> out) mutable {
    StatusOr<size_t> count =
        ReadFileRange(fd, offset, out.first(std::min<uint64_t>(out.size(), end - offset)));
    offset += count.value_or(0);
    return count;
  });
}

}  // namespace ptop
