#include "daemon/history/history.h"

#include <malloc.h>

#include <chrono>

#include "base/files.h"
#include "base/log.h"
#include "base/plural.h"
#include "base/time_range.h"
#include "daemon/history/load_steps.h"

namespace ptop {
namespace {

constexpr std::string_view kPushedFact = "pushed";
constexpr std::chrono::seconds kWriteRetryDelay(2);

}  // namespace

History::History(StateDirectory directory, const Retention& retention)
    : directory_(std::move(directory)), retention_(retention) {}

StatusOr<std::unique_ptr<History>> History::Open(const std::string& directory, const Retention& retention) {
  ASSIGN_OR_RETURN(StateDirectory locked, StateDirectory::Lock(directory));
  std::unique_ptr<History> history(new History(std::move(locked), retention));
  // Other faults may pass, and the writer goes on trying.
  const Status opened = history->OpenStore();
  if (absl::IsUnimplemented(opened) || absl::IsPermissionDenied(opened)) {
    return Failure("cannot use the history in {}: {}", directory, MessageOf(opened));
  }
  history->writer_ = std::thread(&History::Work, history.get());
  return history;
}

History::~History() {
  if (!writer_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  writer_.join();
  if (const size_t left = backlog_.All().size(); left != 0 && !trouble_.empty()) {
    Log(LogLevel::kError, "lost {} that could not be written", Quantity(left, "interval"));
  }
}

Status History::CloseInterval() {
  RETURN_IF_ERROR(backlog_.CloseInterval());
  const std::lock_guard lock(mutex_);
  work_due_ = true;
  changed_.notify_all();
  return OkStatus();
}

void History::SetRetention(const Retention& retention) {
  const std::lock_guard lock(mutex_);
  retention_ = retention;
  work_due_ = true;
  changed_.notify_all();
}

TimeRange History::Extent() const {
  TimeRange extent;
  for (const PackedProfile& piece : backlog_.All()) extent = Hull(extent, piece.range);
  const std::lock_guard lock(mutex_);
  return Hull(extent, stored_extent_);
}

std::string History::Trouble() const {
  const std::lock_guard lock(mutex_);
  return trouble_;
}

void History::AwaitWriter() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !work_due_ && !working_; });
}

void History::Work() {
  std::unique_lock lock(mutex_);
  for (bool last = false; !last;) {
    const auto woken = [&] { return work_due_ || stopping_; };
    if (trouble_.empty()) {
      changed_.wait(lock, woken);
    } else {
      changed_.wait_for(lock, kWriteRetryDelay, woken);
    }
    last = stopping_;
    work_due_ = false;
    working_ = true;
    const Retention retention = retention_;
    Status status = std::exchange(damage_, OkStatus());
    lock.unlock();
    if (status.ok()) status = Tend(retention);
    if (absl::IsDataLoss(status)) {
      status = SetStoreAside(status);
      if (status.ok()) status = Tend(retention);
    }
    Report(status);
    lock.lock();
    working_ = false;
    changed_.notify_all();
  }
}

void History::Report(const Status& status) {
  const std::string trouble =
      status.ok() ? "" : fmt::format("cannot write {}: {}", directory_.DatabasePath(), MessageOf(status));
  if (trouble == Trouble()) return;
  if (status.ok()) {
    Log(LogLevel::kInfo, "history is being written again");
  } else {
    Log(LogLevel::kError, "{}; sampling goes on, and intervals wait in memory until writing resumes",
        trouble);
  }
  const std::lock_guard lock(mutex_);
  trouble_ = trouble;
}

Status History::OpenStore() {
  const std::string boot_id = ReadFile("/proc/sys/kernel/random/boot_id").value_or("");
  const std::lock_guard lock(store_mutex_);
  const std::string path = directory_.DatabasePath();
  writable_ = false;
  store_.reset();
  RETURN_IF_ERROR(directory_.Renew());
  StatusOr<HistoryStore> store = HistoryStore::Open(path, boot_id, Moment::Now());
  Status opened = store.status();
  if (absl::IsUnavailable(opened)) store = HistoryStore::OpenReadOnly(path);
  if (absl::IsUnavailable(store.status()))
    return absl::UnavailableError(MessageOf(opened) +
                                  "; nor can what it holds be read, so none of that is shown");
  if (!store.ok()) return opened;
  ASSIGN_OR_RETURN(pushed_id_, store->Fact(kPushedFact));
  store_ = *std::move(store);
  writable_ = opened.ok();
  opened.Update(UpdateExtent());
  return opened;
}

Status History::KeepStoreOpen() {
  if (!writable_) return OpenStore();
  {
    const std::lock_guard lock(store_mutex_);
    if (!store_->Displaced()) return OkStatus();
    // If only the log is gone, or the file was only renamed, this loses nothing.
    store_->Checkpoint().IgnoreError();
  }
  Log(LogLevel::kWarning, "{} or its log was removed or replaced; history goes on with what is there now",
      directory_.DatabasePath());
  return OpenStore();
}

Status History::UpdateExtent() {
  ASSIGN_OR_RETURN(const TimeRange extent, store_->Extent());
  const std::lock_guard lock(mutex_);
  stored_extent_ = extent;
  return OkStatus();
}

Status History::SetStoreAside(const Status& damage) {
  {
    const std::lock_guard lock(store_mutex_);
    writable_ = false;
    store_.reset();
  }
  RETURN_IF_ERROR(directory_.Renew());
  ASSIGN_OR_RETURN(const std::string aside, directory_.SetDatabaseAside());
  Log(LogLevel::kError, "history is damaged ({}); it is kept as {}, and a new one begins", MessageOf(damage),
      aside);
  const std::lock_guard lock(mutex_);
  damage_ = OkStatus();
  return OkStatus();
}

// New intervals come before every step of the upkeep, so that none waits long to be durable.
Status History::Tend(const Retention& retention) {
  Status written;
  for (bool more = true; more;) {
    RETURN_IF_ERROR(KeepStoreOpen());
    written = WriteBacklog();
    if (absl::IsDataLoss(written)) return written;
    if (written.ok()) {
      ASSIGN_OR_RETURN(more, RollUpOne(retention));
      if (more) continue;
    }
    const std::lock_guard lock(store_mutex_);
    ASSIGN_OR_RETURN(more, ExpireOne(*store_, retention, Moment::Now().boot));
  }
  const std::lock_guard lock(store_mutex_);
  RETURN_IF_ERROR(UpdateExtent());
  RETURN_IF_ERROR(written);
  // New profiles reuse free pages, so the file needs to shrink only when the limits do.
  if (trimmed_to_bytes_ != retention.max_bytes) RETURN_IF_ERROR(store_->ReturnFreeSpace());
  trimmed_to_bytes_ = retention.max_bytes;
  return OkStatus();
}

Status History::WriteBacklog() {
  while (const std::optional<PackedProfile> interval = backlog_.Oldest()) {
    const std::lock_guard store_lock(store_mutex_);
    RETURN_IF_ERROR(store_->AddInterval(*interval));
    newest_end_ = interval->range.end_epoch_nanos;
    {
      const std::lock_guard lock(mutex_);
      stored_extent_ = Hull(stored_extent_, interval->range);
    }
    backlog_.RemoveOldest();
    Log(LogLevel::kDebug, "stored the interval that ends at {}", interval->range.end_epoch_nanos);
  }
  return OkStatus();
}

StatusOr<bool> History::RollUpOne(const Retention& retention) {
  std::unique_lock lock(store_mutex_);
  ASSIGN_OR_RETURN(const std::vector<StoredProfile> roots, store_->Roots());
  std::vector<StoredProfile> children;
  if (newest_end_) children = NextRollUp(roots, *newest_end_);
  if (children.empty()) {
    ASSIGN_OR_RETURN(children, EarlyRollUp(*store_, retention));
  }
  lock.unlock();
  if (children.empty()) return false;
  ProfileSum sum;
  for (const StoredProfile& child : children) {
    const StatusOr<std::string> packed = ProfileOf(child);
    if (absl::IsNotFound(packed.status())) return absl::DataLossError(packed.status().message());
    RETURN_IF_ERROR(packed.ok() ? sum.Add(*packed) : packed.status());
  }
  const std::string packed = sum.TakePacked(kRollUpBytes);
  malloc_trim(0);
  lock.lock();
  RETURN_IF_ERROR(store_->AddRollUp(children, packed));
  return true;
}

template <typename Result>
Result History::Noticing(Result result) {
  if (absl::IsDataLoss(result.status())) {
    const std::lock_guard lock(mutex_);
    damage_ = result.status();
    work_due_ = true;
    changed_.notify_all();
  }
  return result;
}

StatusOr<History::Window> History::Cover(TimeRange range) {
  const std::lock_guard lock(store_mutex_);
  Window window{.unwritten = backlog_.All()};
  std::erase_if(window.unwritten,
                [&](const PackedProfile& piece) { return OverlapNanos(piece.range, range) == 0; });
  int64_t budget = kWindowReadBytes;
  for (const PackedProfile& piece : window.unwritten) budget -= UnpackedSize(*piece.packed);
  if (store_) {
    ASSIGN_OR_RETURN(window.stored, Noticing(CoverWindow(*store_, range, budget)));
  }
  return window;
}

StatusOr<std::string> History::ProfileOf(const StoredProfile& span) {
  const std::lock_guard lock(store_mutex_);
  if (!store_) return absl::NotFoundError("history was set aside");
  return Noticing(store_->ProfileOf(span));
}

StatusOr<std::vector<std::optional<double>>> History::Load(TimeRange range, size_t steps) {
  LoadSteps load(range, steps);
  const std::lock_guard lock(store_mutex_);
  for (const PackedProfile& piece : backlog_.All()) load.Add(piece.range, piece.busy_nanos);
  if (store_) {
    RETURN_IF_ERROR(
        store_->EachInterval(range, [&](TimeRange interval, int64_t busy) { load.Add(interval, busy); }));
  }
  return load.Loads();
}

StatusOr<std::vector<TimeRange>> History::StalledIntervals(TimeRange range) {
  const std::lock_guard lock(store_mutex_);
  std::vector<TimeRange> intervals;
  if (store_) {
    ASSIGN_OR_RETURN(intervals, store_->StalledIntervals(range));
  }
  for (const PackedProfile& piece : backlog_.All()) {
    if (piece.has_stalls && OverlapNanos(piece.range, range) != 0) intervals.push_back(piece.range);
  }
  return intervals;
}

StatusOr<std::optional<History::Unpushed>> History::NextToPush(int64_t ending_after) {
  const std::lock_guard lock(store_mutex_);
  if (!writable_) return std::nullopt;  // It could not be marked as pushed.
  ASSIGN_OR_RETURN(const std::optional<StoredProfile> span, store_->IntervalAfter(pushed_id_, ending_after));
  if (!span) return std::nullopt;
  Unpushed next{.span = *span};
  ASSIGN_OR_RETURN(next.packed, store_->ProfileOf(*span));
  if (pushed_id_ != 0) {
    ASSIGN_OR_RETURN(next.passed_over, store_->IntervalsBetween(pushed_id_, span->id));
  }
  return next;
}

void History::MarkPushed(const StoredProfile& span) {
  const std::lock_guard lock(store_mutex_);
  if (!store_ || absl::IsNotFound(store_->ProfileOf(span).status())) return;  // It was of an earlier store.
  pushed_id_ = span.id;
  // If the disk is full, the writer says so; the worst is that a restart pushes an interval again.
  store_->SetFact(kPushedFact, span.id).IgnoreError();
}

}  // namespace ptop
