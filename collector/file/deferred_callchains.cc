#include "collector/file/deferred_callchains.h"

#include "collector/file/file_limits.h"

namespace ptop {
namespace {

// Points the view at the copy, whose elements stay where they are when it is moved.
template <typename Element>
size_t KeepCopy(std::span<const Element>& view, std::vector<Element>& copy) {
  copy.assign(view.begin(), view.end());
  view = copy;
  return view.size_bytes();
}

}  // namespace

void DeferredCallchains::Hold(const SampleRecord& sample) {
  const uint64_t cookie = sample.callchain.back();
  // A thread has one cookie for each time that it enters the kernel, so an earlier one's record was lost.
  const auto earlier = cookie_of_thread_.find(sample.tid);
  if (earlier != cookie_of_thread_.end() && earlier->second != cookie) GiveUp(sample.tid);
  Held held{.sample = sample};
  held.sample.callchain = sample.callchain.first(sample.callchain.size() - 2);
  held.bytes = sizeof held + KeepCopy(held.sample.callchain, held.callchain) +
               KeepCopy(held.sample.user_registers.values, held.user_registers) +
               KeepCopy(held.sample.interrupt_registers.values, held.interrupt_registers) +
               KeepCopy(held.sample.branches, held.branches) +
               KeepCopy(held.sample.user_stack, held.user_stack);
  held_bytes_ += held.bytes;
  cookie_of_thread_[sample.tid] = cookie;
  by_cookie_[cookie].push_back(std::move(held));
  if (held_bytes_ > kMaxDeferredBytes) GiveUpAll();
}

void DeferredCallchains::Complete(uint64_t cookie, std::span<const uint64_t> user_frames) {
  auto waiting = by_cookie_.extract(cookie);
  if (!waiting) return;
  std::vector<uint64_t> whole;
  for (Held& held : waiting.mapped()) {
    whole = held.callchain;
    if (!user_frames.empty()) whole.push_back(PERF_CONTEXT_USER);
    whole.insert(whole.end(), user_frames.begin(), user_frames.end());
    held.sample.callchain = whole;
    held_bytes_ -= held.bytes;
    cookie_of_thread_.erase(held.sample.tid);
    deliver_(held.sample);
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
