#include "cli/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <optional>

#include "base/files.h"
#include "base/safe_text.h"
#include "cli/download_wait.h"
#include "cli/environment.h"
#include "cli/progress_line.h"
#include "cli/saved_source.h"
#include "collector/file/address_namer.h"
#include "formats/pprof.h"

namespace ptop {
namespace {

constexpr size_t kMagicSize = 8;
constexpr char kStandardInputName[] = "standard input";

mode_t FileTypeOf(int fd) {
  struct stat file {};
  return fstat(fd, &file) == 0 ? file.st_mode & S_IFMT : 0;
}

StatusOr<std::string> ReadMagic(int fd, const std::string& name) {
  if (FileTypeOf(fd) == S_IFDIR) return std::string();
  std::string start(kMagicSize, '\0');
  size_t have = 0;
  while (have < start.size()) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(fd, start.data() + have, start.size() - have));
    if (count < 0) return Failure("cannot read {}: {}", name, ErrnoText(errno));
    if (count == 0) break;
    have += count;
  }
  return start.substr(0, have);
}

// `start` has been read already.
StatusOr<std::string> ReadProfileBytes(int fd, const std::string& start, const std::string& name) {
  if (struct stat file{}; fstat(fd, &file) == 0 && static_cast<uint64_t>(file.st_size) > kMaxPprofBytes) {
    return Failure(
        "{} is not perf.data, and is larger than the limit of {} MiB for other formats; profile a shorter "
        "time",
        name, kMaxPprofBytes >> 20);
  }
  StatusOr<std::string> bytes = ReadAll(fd, kMaxPprofBytes);
  if (!bytes.ok()) return Failure("cannot read {}: {}", name, MessageOf(bytes.status()));
  bytes->insert(0, start);
  return bytes;
}

StatusOr<UniqueFd> OpenOwnFile(const std::string& path, bool force) {
  UniqueFd fd(open(path.c_str(), O_RDONLY | O_NOCTTY | O_CLOEXEC));
  struct stat file {};
  if (!fd.valid() || fstat(fd.get(), &file) != 0) {
    const int error = errno;
    return Failure("cannot open {}: {}{}", path, ErrnoText(error),
                   error == EACCES                          ? "; use sudo, or change its owner"
                   : error == ENOENT && path == "perf.data" ? "; name a recording or a pprof profile with -i"
                                                            : "");
  }
  if (!force && (S_ISREG(file.st_mode) || S_ISDIR(file.st_mode)) && !IsTrustedOwner(file.st_uid)) {
    return Failure("{} belongs to user {}, not to you or root; use -f to read it anyway", path, file.st_uid);
  }
  return fd;
}

void KeepInnermostFrames(size_t most, Profile::Event& event) {
  for (Profile::Stack& stack : event.stacks) {
    if (stack.depth <= most) continue;
    if (event.FramesOf(stack).back() != kTruncatedFrame) event.counts.truncated += stack.samples;
    const auto kept = event.FramesOf(stack).first(most);
    const std::vector<FrameId> frames(kept.begin(), kept.end());
    stack.first_frame = event.frames.size();
    stack.depth = most + 1;
    event.frames.insert(event.frames.end(), frames.begin(), frames.end());
    event.frames.push_back(kTruncatedFrame);
  }
}

}  // namespace

StatusOr<InputFile> InputFile::Open(const std::string& path, bool force) {
  if (path == "-" || (path.empty() && FileTypeOf(STDIN_FILENO) == S_IFIFO)) {
    if (isatty(STDIN_FILENO)) return UsageError("standard input is a terminal; pipe a recording into it");
    UniqueFd fd(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
    ASSIGN_OR_RETURN(std::string start, ReadMagic(fd.get(), kStandardInputName));
    if (!start.empty() || !path.empty())
      return Recognise(std::move(fd), std::move(start), kStandardInputName);
  }
  const std::string name = path.empty() ? "perf.data" : path;
  ASSIGN_OR_RETURN(UniqueFd fd, OpenOwnFile(name, force));
  ASSIGN_OR_RETURN(std::string start, ReadMagic(fd.get(), name));
  return Recognise(std::move(fd), std::move(start), name);
}

StatusOr<InputFile> InputFile::Recognise(UniqueFd fd, std::string start, const std::string& name) {
  const bool is_directory = FileTypeOf(fd.get()) == S_IFDIR;  // As perf record --threads writes.
  if (start.empty() && !is_directory) return Failure("{} is empty", name);
  InputFile input;
  input.name_ = name;
  if (is_directory || IsPerfData(AsBytes(start))) {
    ASSIGN_OR_RETURN(input.recording_, Recording::Open(std::move(fd), std::move(start), name));
    return input;
  }
  ASSIGN_OR_RETURN(const std::string bytes, ReadProfileBytes(fd.get(), start, name));
  ASSIGN_OR_RETURN(input.file_, ReadProfileFile(bytes, name));
  return input;
}

bool InputFile::has_stacks() const {
  const auto any_has = [](const auto& events) {
    return std::any_of(events.begin(), events.end(),
                       [](const auto& event) { return event.description.has_stacks; });
  };
  return recording_ ? any_has(recording_->events()) : any_has(file_.profile.events);
}

std::string InputFile::HeaderText() const {
  if (recording_) return recording_->HeaderText();
  const Profile& profile = file_.profile;
  std::string text = fmt::format("# format : {}\n# duration : {:.3f} s\n", FormatName(),
                                 static_cast<double>(profile.duration_nanos) / kNanosPerSecond);
  if (const std::string saved = ProvenanceText(profile.provenance, profile.start_epoch_nanos); !saved.empty())
    text += fmt::format("# recorded : {}\n", saved);
  for (const Profile::Event& event : profile.events) {
    text += fmt::format("# event : name = {}, samples = {}\n", SafeText(event.description.name),
                        event.counts.samples);
  }
  return text;
}

StatusOr<std::unique_ptr<ProfileSource>> InputFile::Read(ReadOptions options) {
  if (recording_) {
    std::optional<ProgressLine> line(std::in_place);
    options.progress = [&](uint64_t done, uint64_t total) {
      if (!line || !line->due()) return;
      line->Show(total != 0 ? fmt::format("reading {}: {}%", name_, done * 100 / total)
                            : fmt::format("reading {}: {} MB", name_, done / 1'000'000));
    };
    options.resolve.await_downloads = [&line](const DebugDownloads& downloads) {
      line.reset();
      AwaitDownloads(downloads);
    };
    return recording_->Read(std::move(options));
  }
  if (!options.time_window.empty() || options.store.mode != Mode::kNormal) {
    return Failure("{} is a {} profile, of which ptop keeps no times, branches or memory accesses", name_,
                   FormatName());
  }
  Profile profile = std::move(file_.profile);
  profile.provenance.name = name_;
  SavedSource::Extras extras;
  for (const std::string& note : file_.notes) extras.notes.emplace_back(note, Note::kWholeProfile);
  if (file_.has_bare_addresses) {
    const auto namer = std::make_shared<AddressNamer>(options.resolve);
    for (Note& note : namer->Name(profile)) extras.notes.push_back(std::move(note));
    extras.binaries = namer;
  }
  for (Profile::Event& event : profile.events) {
    if (options.resolve.max_stack != 0) KeepInnermostFrames(options.resolve.max_stack, event);
  }
  return std::make_unique<SavedSource>(profile, name_, std::move(options.store), std::move(extras));
}

}  // namespace ptop
