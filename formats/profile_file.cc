#include "formats/profile_file.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "formats/foreign_formats.h"
#include "formats/pprof.h"
#include "formats/pprof_gzip.h"
#include "formats/text/folded_reader.h"
#include "formats/text/perf_script_reader.h"

namespace ptop {
namespace {

bool StartsAsText(std::string_view bytes) {
  const std::string_view start = bytes.substr(0, 4096);
  // Every pprof profile has an empty string and small numbers. Names in text can hold a stray control byte.
  const auto controls = std::count_if(start.begin(), start.end(), [](unsigned char c) { return c < '\t'; });
  return start.find('\0') == std::string_view::npos && static_cast<size_t>(controls) * 32 < start.size();
}

// Whether the first byte is the tag of one of a profile's fields.
bool StartsAsPprof(std::string_view bytes) {
  return !bytes.empty() &&
         std::string_view("\n\x12\x1a\"*28@HPZ`hjp\xc2").find(bytes[0]) != std::string_view::npos;
}

StatusOr<ProfileFile> ReadPprofFile(std::string_view plain) {
  ProfileFile file;
  ASSIGN_OR_RETURN(file.profile, DecodePprof(plain, &file.has_bare_addresses));
  for (const Profile::Event& event : file.profile.events) {
    const std::string_view name = event.description.name;
    if (!name.ends_with(kDecreaseSuffix)) continue;
    file.notes.push_back(
        fmt::format("this is a difference: {} has the stacks that grew, and {} those that shrank",
                    name.substr(0, name.size() - kDecreaseSuffix.size()), name));
  }
  return file;
}

StatusOr<ProfileFile> ReadPlainProfile(std::string_view plain, const std::string& name) {
  if (const std::optional<std::string> foreign = DescribeForeignFormat(plain, name))
    return absl::UnimplementedError(fmt::format("{} is {}", name, *foreign));
  const bool is_text = StartsAsText(plain);
  StatusOr<ProfileFile> (*const read)(std::string_view) =
      !is_text              ? (StartsAsPprof(plain) ? ReadPprofFile : nullptr)
      : IsPerfScript(plain) ? ReadPerfScript
      : IsFolded(plain)     ? ReadFolded
                            : nullptr;
  if (read == nullptr) {
    return absl::UnimplementedError(
        fmt::format("{} is in no format that ptop knows. It reads perf.data, pprof profiles, the text of "
                    "perf script, and "
                    "folded stacks, whose lines look like `main;parse 12`",
                    name));
  }
  StatusOr<ProfileFile> file = read(plain);
  if (!file.ok()) return Failure("cannot read {}: {}", name, MessageOf(file.status()));
  return file;
}

}  // namespace

std::string_view ProfileFile::FormatName() const {
  return format == Format::kPprof ? "pprof" : format == Format::kFolded ? "folded" : "perf script";
}

StatusOr<ProfileFile> ReadProfileFile(std::string_view bytes, const std::string& name) {
  if (!IsGzip(bytes)) return ReadPlainProfile(bytes, name);
  const StatusOr<std::string> plain = Gunzip(bytes, kMaxPprofBytes);
  if (!plain.ok()) return Failure("cannot read {}: {}", name, MessageOf(plain.status()));
  return ReadPlainProfile(*plain, name);
}

}  // namespace ptop
