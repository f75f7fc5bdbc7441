#include "collector/file/recording_origin.h"

#include <sys/sysmacros.h>
#include <sys/utsname.h>

#include "collector/file/record_stream.h"
#include "collector/records/record_decoder.h"
#include "symbols/files/target_file.h"
#include "symbols/kernel/kernel_symbols.h"

namespace ptop {
namespace {

constexpr std::string_view kRecordedKernelName = "[kernel.kallsyms]";

bool HeaderNamesThisMachine(const FileHeader& header) {
  utsname self{};
  uname(&self);
  if (header.host_name != self.nodename || header.kernel_release != self.release ||
      header.machine != self.machine) {
    return false;
  }
  const auto recorded = header.build_ids.find(kRecordedKernelName);
  if (recorded == header.build_ids.end()) return true;
  const std::string running = RunningKernelBuildId();
  return running.empty() || running == recorded->second;
}

// A cut or unfinished file has lost the host's name. It counts as this machine's if a mapped file exists here
// with the recorded device and inode, and the kernel is at the recorded address.
class MappingWitness : public RecordSink {
 public:
  void OnMmap(const MmapRecord& mmap) override {
    if (mmap.guest) return;
    if (mmap.kernel && mmap.path.starts_with(kRecordedKernelName) && !kernel_checked_) {
      kernel_checked_ = true;
      const std::optional<RuntimeAddress> here =
          KernelSymbols("/proc/kallsyms", false).AddressOf(mmap.path.substr(kRecordedKernelName.size()));
      other_kernel_ = here && mmap.offset.value != 0 && here->value != mmap.offset.value;
    }
    if (mmap.inode == 0 || !mmap.path.starts_with('/') || !host_) return;
    const StatusOr<std::shared_ptr<TargetFile>> file = TargetFile::Open(host_.get(), std::string(mmap.path));
    same_file_ |= file.ok() && (*file)->facts().inode == mmap.inode &&
                  (*file)->facts().device == makedev(mmap.device_major, mmap.device_minor);
  }

  bool decided() const { return same_file_ || other_kernel_; }
  bool this_machine() const { return same_file_ && !other_kernel_; }

 private:
  const std::shared_ptr<const TargetRoot> host_ = TargetRoot::Open("/").value_or(nullptr);
  bool kernel_checked_ = false;
  bool other_kernel_ = false;
  bool same_file_ = false;
};

bool MappingsShowThisMachine(const FileHeader& header, RecordingFiles& files) {
  constexpr int kRecordsToAsk = 4096;
  RecordDecoder decoder(header.events, header.swap);
  MappingWitness witness;
  for (size_t part = 0; part < files.parts() && !witness.decided(); ++part) {
    const uint64_t offset = part == 0 ? header.data_offset : 0;
    RecordStream stream(files.Input(part, offset, UINT64_MAX, false), offset, header.swap);
    for (int asked = 0; asked < kRecordsToAsk && !witness.decided(); ++asked) {
      const std::optional<FramedRecord> record = stream.Next();
      if (!record || !decoder.Decode(record->bytes, witness).ok()) break;
    }
  }
  return witness.this_machine();
}

}  // namespace

Arch RecordedArch(const FileHeader& header) {
  if (!header.machine.empty()) return ArchNamed(header.machine);
  for (const RecordedEvent& event : header.events) {
    constexpr uint64_t kVectorGranule = uint64_t{1} << 46;
    const uint64_t mask = (event.attr.sample_regs_user | event.attr.sample_regs_intr) & ~kVectorGranule;
    // i386 and 32-bit ARM have the same mask, so it tells neither.
    for (const Arch arch : {Arch::kX86_64, Arch::kAarch64}) {
      if (mask == ArchitectureOf(arch).perf_mask) return arch;
    }
  }
  return Arch::kUnknown;
}

RecordOrigin OriginOf(const FileHeader& header, RecordingFiles& files, const ResolveOptions& options) {
  RecordOrigin origin{
      .arch = RecordedArch(header), .foreign_byte_order = header.swap, .build_ids = header.build_ids};
  origin.monotonic_times = std::ranges::any_of(header.events, [](const RecordedEvent& event) {
    return event.attr.use_clockid && event.attr.clockid == CLOCK_MONOTONIC;
  });
  origin.written_epoch_nanos = files.written_epoch_nanos();
  origin.epoch_offset_nanos = header.epoch_offset_nanos;
  const bool header_lost = header.state != FileHeader::State::kWhole && header.machine.empty();
  origin.this_machine =
      !header.swap && !options.symfs_only &&
      (header_lost ? MappingsShowThisMachine(header, files) : HeaderNamesThisMachine(header));
  if (origin.this_machine && origin.arch == Arch::kUnknown) origin.arch = HostArch();
  return origin;
}

}  // namespace ptop
