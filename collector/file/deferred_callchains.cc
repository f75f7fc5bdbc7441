#include "collector/file/deferred_callchains.h"

#include "collector/file/file_limits.h"

namespace ptop {

void DeferredCallchains::Hold(const SampleRecord& sample) {
  const uint64_t cookie = sample.callchain.back();
  // Each entry into the kernel has its own cookie. A new cookie means that the callchain for the thread's
  // earlier one was lost.
  const auto earlier = cookie_of_thread_.find(sample.tid);
  if (earlier != cookie_of_thread_.end() && earlier->second != cookie) GiveUp(sample.tid);
  held_bytes_ += by_cookie_[cookie].emplace_back(sample).bytes();
  cookie_of_thread_[sample.tid] = cookie;
  if (held_bytes_ > kMaxDeferredBytes) GiveUpAll();
}

void DeferredCallchains::Complete(uint64_t cookie, std::span<const uint64_t> user_frames) {
  auto waiting = by_cookie_.extract(cookie);
  if (!waiting) return;
  std::vector<uint64_t> whole;
  for (const OwnedSample& held : waiting.mapped()) {
    SampleRecord sample = held.record();
    whole.assign(sample.callchain.begin(), sample.callchain.end() - 2);
    if (!user_frames.empty()) whole.push_back(PERF_CONTEXT_USER);
    whole.insert(whole.end(), user_frames.begin(), user_frames.end());
    sample.callchain = whole;
    held_bytes_ -= held.bytes();
    cookie_of_thread_.erase(sample.tid);
    deliver_(sample);
  }
}

void DeferredCallchains::GiveUp(int32_t tid) {
  if (const auto found = cookie_of_thread_.find(tid); found != cookie_of_thread_.end())
    Complete(found->second, {});
}

void DeferredCallchains::GiveUpAll() {
  std::vector<uint64_t> cookies;
  cookies.reserve(by_cookie_.size());
  for (const auto& waiting : by_cookie_) cookies.push_back(waiting.first);
  for (const uint64_t cookie : cookies) Complete(cookie, {});
}

}  // namespace ptop
