#include "collector/runtimes/php/generated_frames.h"

#include <algorithm>
#include <string>

namespace ptop::php {
namespace {

constexpr uint64_t kCodePage = 4096, kLongestRegexPages = 64, kLongestPrologue = 32;
// Pushes of rbx, r15, r14, r13 and rbp, in an order that no compiler uses.
constexpr std::string_view kRegexStart = "\x53\x41\x57\x41\x56\x41\x55\x55";

}  // namespace

std::optional<FrameShape> ShapeAfterPrologue(std::string_view code) {
  constexpr uint8_t kPush = 0x50, kPushFramePointer = 0x55;
  uint32_t pushed = 0;
  std::optional<uint32_t> pushed_to_frame_pointer;
  for (size_t length = 0; !code.empty(); code.remove_prefix(std::min(length, code.size()))) {
    const auto first = ValueAt<uint8_t>(code, 0);
    if (code.starts_with("\xf3\x0f\x1e\xfa")) {  // endbr64
      length = 4;
    } else if (code.starts_with("\x48\x89") &&
               ValueAt<uint8_t>(code, 2) >= 0xc0) {  // A move between registers.
      length = 3;
    } else if (const bool is_extended = first == 0x41;
               (ValueAt<uint8_t>(code, is_extended ? 1 : 0) & 0xf8) == kPush) {
      length = is_extended ? 2 : 1;
      pushed += 8;
      if (first == kPushFramePointer) pushed_to_frame_pointer = pushed;
    } else if (code.starts_with("\x48\x83\xec") || code.starts_with("\x48\x81\xec")) {  // The room is made.
      const uint32_t size =
          pushed + (code[1] == '\x83' ? ValueAt<uint8_t>(code, 3) : ValueAt<uint32_t>(code, 3));
      return FrameShape{
          size, pushed_to_frame_pointer ? std::optional(size - *pushed_to_frame_pointer) : std::nullopt};
    } else {
      break;
    }
  }
  return std::nullopt;
}

void GeneratedFrames::Forget() {
  pages_ = {};
  bytes_ = 0;
}

const GeneratedFrames::Page& GeneratedFrames::PageAt(uint64_t address) {
  const auto [place, is_new] = pages_.try_emplace(address);
  Page& page = place->second;
  if (!is_new) return page;
  std::string code = memory_.Text(address, kCodePage, SIZE_MAX).value_or("");
  page.is_readable = !code.empty();
  if (page.is_readable) code += memory_.Text(address + kCodePage, kLongestPrologue, SIZE_MAX).value_or("");
  for (size_t at = code.find(kRegexStart); at < kCodePage; at = code.find(kRegexStart, at + 1)) {
    if (const auto shape = ShapeAfterPrologue(std::string_view(code).substr(at, kLongestPrologue)))
      page.regexes.push_back({address + at, *shape});
  }
  bytes_ += sizeof *place + page.regexes.size() * sizeof(Regex);
  return page;
}

std::optional<FrameShape> GeneratedFrames::RegexAround(uint64_t pc) {
  for (uint64_t back = 0; back < kLongestRegexPages; ++back) {
    const Page& page = PageAt((pc / kCodePage - back) * kCodePage);
    if (!page.is_readable) break;
    for (auto regex = page.regexes.rbegin(); regex != page.regexes.rend(); ++regex) {
      if (regex->start <= pc) return regex->shape;
    }
  }
  return std::nullopt;
}

FrameStepper::Outcome GeneratedFrames::Step(const FrameCursor& frame, const StackDump& dump,
                                            FrameCursor& caller) {
  const std::optional<FrameShape> regex = RegexAround(frame.pc), shape = regex ? regex : loop_;
  if (!shape) return FrameStepper::Outcome::kNotMine;
  const uint64_t slot = frame.sp + shape->return_address;
  if (!dump.HasWord(slot)) return FrameStepper::Outcome::kDumpEnded;
  if (!calls_.OneReturnsTo(dump.WordAt(slot))) {
    // The page may have got another expression since it was read.
    pages_.erase(frame.pc / kCodePage * kCodePage);
    return FrameStepper::Outcome::kNotMine;
  }
  caller = {dump.WordAt(slot), slot + 8,
            shape->frame_pointer ? dump.Word(frame.sp + *shape->frame_pointer).value_or(0) : frame.fp};
  return FrameStepper::Outcome::kStepped;
}

}  // namespace ptop::php
