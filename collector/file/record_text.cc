#include "collector/file/record_text.h"

#include <fmt/format.h>

#include <bit>
#include <iterator>

#include "base/safe_text.h"
#include "base/text.h"
#include "collector/file/record_types.h"
#include "collector/file/recording_origin.h"

namespace ptop {
namespace {

class DumpWriter {
 public:
  explicit DumpWriter(std::string& text) : text_(text) {}

 protected:
  template <typename... Args>
  void Put(fmt::format_string<Args...> format, Args&&... args) {
    fmt::format_to(std::back_inserter(text_), format, std::forward<Args>(args)...);
  }

  void PutChain(std::span<const uint64_t> chain) {
    Put("\n... FP chain: nr:{}", chain.size());
    for (size_t index = 0; index < chain.size(); ++index) Put("\n..... {:2}: {:016x}", index, chain[index]);
  }

 private:
  std::string& text_;
};

class SideBandWriter : public DumpWriter, public RecordSink {
 public:
  using DumpWriter::DumpWriter;

  void OnMmap(const MmapRecord& mmap) override {
    Put(" {}/{}: [{:#x}({:#x}) @ {:#x}", mmap.pid, mmap.tid, mmap.start.value, mmap.length,
        mmap.offset.value);
    if (!mmap.build_id.empty()) Put(" <{}>", HexOf(mmap.build_id));
    if (mmap.inode != 0) Put(" {:02x}:{:02x} {}", mmap.device_major, mmap.device_minor, mmap.inode);
    Put("]: {} {}", mmap.executable ? 'x' : 'r', SafeText(mmap.path));
  }
  void OnComm(const CommRecord& comm) override {
    Put("{}: {}:{}/{}", comm.exec ? " exec" : "", SafeText(comm.comm), comm.pid, comm.tid);
  }
  void OnFork(const TaskRecord& task) override {
    Put("({}:{}):({}:{})", task.pid, task.tid, task.parent_pid, task.parent_tid);
  }
  void OnExit(const TaskRecord& task) override { OnFork(task); }
  void OnKsymbol(const KsymbolRecord& symbol) override {
    Put(" addr {:x} len {} {}name {}", symbol.start.value, symbol.length, symbol.removed ? "removed " : "",
        SafeText(symbol.name));
  }
  void OnCgroup(uint64_t id, std::string_view path) override { Put(" cgroup: {} {}", id, SafeText(path)); }
  void OnSwitch(const SwitchRecord& change) override {
    Put(" {}{} {}/{}", change.out ? "OUT" : "IN", change.preempted ? " preempt" : "", change.pid, change.tid);
  }
  void OnDeferredCallchain(uint64_t cookie, std::span<const uint64_t> user_frames) override {
    Put(": cookie {:#x}", cookie);
    PutChain(user_frames);
  }
  void OnLost(size_t /*event*/, uint64_t count) override { Put(": lost:{}", count); }
};

class SampleWriter : public DumpWriter {
 public:
  SampleWriter(std::string& text, const Architecture& architecture, bool swap)
      : DumpWriter(text), architecture_(architecture), swap_(swap) {}

  void Write(Bytes record, const RecordedEvent& event) {
    const perf_event_attr& attr = event.attr;
    const uint64_t type = attr.sample_type;
    RawSample sample;
    ParseSample(record, attr, sample, swap_);
    Put("(IP, {:#x}): {}/{}: {:#x} period: {} addr: {:#x}", HeaderOf(record, swap_).misc, sample.pid,
        sample.tid, sample.ip, sample.period, sample.address);
    Put("\n... event: {}", event.description.name);
    if (type & PERF_SAMPLE_READ) PutCounters(sample.counters, attr.read_format);
    if (type & PERF_SAMPLE_CALLCHAIN) PutChain(Words(sample.callchain));
    if (type & PERF_SAMPLE_RAW) Put("\n... raw: size {}\n..... {}", sample.raw.size(), HexOf(sample.raw));
    if (type & PERF_SAMPLE_BRANCH_STACK) PutBranches(sample.branches);
    if (type & PERF_SAMPLE_REGS_USER) PutRegisters("user", attr.sample_regs_user, sample.user_registers);
    if (type & PERF_SAMPLE_REGS_INTR) PutRegisters("intr", attr.sample_regs_intr, sample.interrupt_registers);
    if (type & PERF_SAMPLE_STACK_USER) PutStack(record, sample);
    PutScalars(type, sample);
  }

 private:
  std::vector<uint64_t> Words(Bytes bytes) const {
    std::vector<uint64_t> words;
    ReadWords(bytes, swap_, words);
    return words;
  }

  void PutCounters(Bytes counters, uint64_t format) {
    Put("\n... sample_read:");
    CounterReader reader(counters, format, swap_);
    for (CounterReader::Counter counter; reader.Next(counter);) {
      Put("\n..... id {:016x}, value {:016x}", counter.id, counter.value);
    }
  }

  void PutBranches(Bytes branches) {
    const size_t count = branches.size() / sizeof(perf_branch_entry);
    Put("\n... branch stack: nr:{}", count);
    ByteReader reader(branches, swap_);
    for (size_t index = 0; index < count; ++index) {
      const perf_branch_entry entry = ReadBranch(reader);
      Put("\n..... {:2}: {:016x} -> {:016x} {} cycles {}{}{}{}", index, entry.from, entry.to,
          static_cast<int>(entry.cycles), entry.mispred ? 'M' : ' ', entry.predicted ? 'P' : ' ',
          entry.abort ? 'A' : ' ', entry.in_tx ? 'T' : ' ');
    }
  }

  void PutRegisters(std::string_view kind, uint64_t mask, const RawRegisters& registers) {
    constexpr std::string_view kAbiNames[] = {"none", "32-bit", "64-bit", "unknown"};
    Put("\n... {} regs: mask {:#x} ABI {}", kind, mask, kAbiNames[std::min<uint64_t>(registers.abi, 3)]);
    for (const uint64_t value : Words(registers.values)) {
      const size_t number = std::countr_zero(mask);
      mask &= mask - 1;
      const bool named = number < architecture_.perf_names.size();
      Put("\n.... {:<5} {:#018x}",
          named ? std::string(architecture_.perf_names[number]) : fmt::format("reg{}", number), value);
    }
  }

  void PutStack(Bytes record, const RawSample& sample) {
    constexpr size_t kLineBytes = 32;
    Put("\n... ustack: size {}, offset {:#x}", sample.stack.size(),
        sample.stack_field.data() - record.data());
    const bool narrow = sample.user_registers.abi == PERF_SAMPLE_REGS_ABI_32;
    const size_t word_bytes = narrow ? sizeof(uint32_t) : sizeof(uint64_t);
    ByteReader reader(sample.stack, swap_);
    for (size_t offset = 0; offset + word_bytes <= sample.stack.size(); offset += word_bytes) {
      if (offset % kLineBytes == 0) Put("\n..... sp+{:04x}:", offset);
      Put(" {:0{}x}", narrow ? reader.U32() : reader.U64(), 2 * word_bytes);
    }
  }

  void PutScalars(uint64_t type, const RawSample& sample) {
    if (type & PERF_SAMPLE_WEIGHT_STRUCT) {
      Put("\n... weight: {},{:#x},{:#x}", sample.weight & UINT32_MAX, sample.weight >> 32 & 0xffff,
          sample.weight >> 48);
    } else if (type & PERF_SAMPLE_WEIGHT) {
      Put("\n... weight: {}", sample.weight);
    }
    if (type & PERF_SAMPLE_DATA_SRC) Put("\n... data_src: {:#x}", sample.data_source);
    if (type & PERF_SAMPLE_TRANSACTION) Put("\n... transaction: {:#x}", sample.transaction);
    if (type & PERF_SAMPLE_PHYS_ADDR) Put("\n... phys_addr: {:#x}", sample.physical_address);
    if (type & PERF_SAMPLE_CGROUP) Put("\n... cgroup: {}", sample.cgroup_id);
  }

  const Architecture& architecture_;
  bool swap_;
};

}  // namespace

RecordText::RecordText(const FileHeader& header)
    : decoder_(header.events, header.swap),
      architecture_(ArchitectureOf(RecordedArch(header))),
      swap_(header.swap) {}

void RecordText::Append(const TimedRecord& record, std::string& text) {
  const uint32_t type = HeaderOf(record.bytes, swap_).type;
  const std::optional<size_t> event = decoder_.EventOf(record.bytes);
  if (type < kFirstToolRecord) {
    const RecordStamp stamp = StampOf(record.bytes, decoder_.events()[event.value_or(0)].attr, swap_);
    if (stamp.cpu >= 0) text += fmt::format("{} ", stamp.cpu);
    text += fmt::format("{} ", stamp.time);
  }
  text +=
      fmt::format("{:#x} [{:#x}]: PERF_RECORD_{}", record.offset, record.bytes.size(), RecordTypeName(type));
  if (type != PERF_RECORD_SAMPLE) {
    SideBandWriter writer(text);
    decoder_.Decode(record.bytes, writer).IgnoreError();
  } else if (event) {
    SampleWriter(text, architecture_, swap_).Write(record.bytes, decoder_.events()[*event]);
  } else {
    text += ": of no known event";
  }
  text += "\n\n";
}

}  // namespace ptop
