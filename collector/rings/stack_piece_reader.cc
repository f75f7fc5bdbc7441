#include "collector/rings/stack_piece_reader.h"

#include <bpf/libbpf.h>

#include <algorithm>
#include <span>
#include <utility>

#include "base/clock.h"

namespace ptop {
namespace {

constexpr size_t kMostHeldStackBytes = 32 << 20;
constexpr size_t kMostReservedStackBytes = 1 << 20;
// The program may write as fast as this reads, and the rings of samples must not wait for that.
constexpr size_t kMostPiecesInOneDrain = 4096;

}  // namespace

void StackPieceReader::Close::operator()(ring_buffer* ring) const { ring_buffer__free(ring); }

bool StackPieceReader::Open(int ring_fd) {
  const auto on_piece = [](void* context, void* data, size_t size) {
    auto* const reader = static_cast<StackPieceReader*>(context);
    if (size == sizeof(StackPiece)) reader->Add(*static_cast<const StackPiece*>(data));
    return ++reader->drained_ < kMostPiecesInOneDrain ? 0 : -1;
  };
  ring_.reset(ring_buffer__new(ring_fd, on_piece, this, nullptr));
  return is_open();
}

void StackPieceReader::Drain() {
  drained_ = 0;
  if (is_open()) ring_buffer__consume(ring_.get());
}

void StackPieceReader::Read(uint64_t now) {
  now_ = now;
  absl::erase_if(waiting_, [now](const auto& entry) { return entry.second.since + kNanosPerSecond < now; });
  Drain();
}

StackPieceReader::Waiting& StackPieceReader::WaitingFor(uint64_t serial) {
  Waiting& waiting = waiting_[serial];
  if (!waiting.stack) {
    waiting = {std::make_shared<CountedStack>(), now_};
    waiting.stack->held = held_;
  }
  return waiting;
}

bool StackPieceReader::Add(const StackPiece& piece) {
  if (*held_ >= kMostHeldStackBytes) return false;
  Waiting& waiting = WaitingFor(piece.serial);
  ++waiting.pieces;
  CopiedStack& stack = *waiting.stack;
  if (stack.parts.empty())
    stack.bytes.reserve(std::min<uint64_t>(piece.end - piece.address, kMostReservedStackBytes));
  if (stack.parts.empty() || stack.parts.back().start + stack.parts.back().size != piece.address)
    stack.parts.push_back({.start = piece.address, .offset = stack.bytes.size()});
  const Bytes bytes = std::as_bytes(std::span(piece.page)).subspan(piece.address % kStackPieceBytes);
  stack.bytes.insert(stack.bytes.end(), bytes.begin(), bytes.end());
  stack.parts.back().size += bytes.size();
  *held_ += bytes.size();
  return true;
}

std::shared_ptr<const CopiedStack> StackPieceReader::Take(StackReceipt receipt) {
  const uint64_t serial = receipt.serial;
  if (WaitingFor(serial).pieces < receipt.pieces) Drain();
  const Waiting waiting = std::move(waiting_.extract(serial).mapped());
  waiting.stack->was_shed = receipt.ran_out || waiting.pieces < receipt.pieces;
  return waiting.stack;
}

}  // namespace ptop
