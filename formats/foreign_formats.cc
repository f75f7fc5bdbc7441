#include "formats/foreign_formats.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/lines.h"
#include "base/text.h"

namespace ptop {
namespace {

using namespace std::string_view_literals;

struct ForeignFormat {
  std::string_view start;   // Of the file, or of its first line that is not blank.
  std::string_view inside;  // Somewhere in its first few kilobytes.
  std::string_view name;
  std::string_view advice;  // FILE stands for its path.
};

constexpr std::string_view kByPprof = "convert it: go tool pprof -proto -output out.pb.gz PROGRAM FILE";
constexpr std::string_view kByIconv = "convert it: iconv -f UTF-16 -t UTF-8 FILE > out.txt";
constexpr std::string_view kSampleAgain =
    "nothing converts it to stacks; sample with: ptop -g -o out.pb.gz -- COMMAND";
constexpr std::string_view kUseItsSource =
    "give ptop the profile that it was made from, or save one with -o out.pb.gz";
constexpr std::string_view kGperftools = "a gperftools CPU profile";

// The first that fits counts.
constexpr ForeignFormat kForeignFormats[] = {
    // The words 0 and 3, of 64 or 32 bits in either byte order.
    {"\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0"sv, "", kGperftools, kByPprof},
    {"\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\3"sv, "", kGperftools, kByPprof},
    {"\0\0\0\0\3\0\0\0\0\0\0\0"sv, "", kGperftools, kByPprof},
    {"\0\0\0\0\0\0\0\3\0\0\0\0"sv, "", kGperftools, kByPprof},
    {"heap profile: ", "", "a gperftools or Go heap profile in text", kByPprof},
    {"goroutine profile: ", "", "a Go profile in text", kByPprof},
    {"threadcreate profile: ", "", "a Go profile in text", kByPprof},
    {"--- ", "cycles/second", "a contention profile in text", kByPprof},
    {"heap_v2/", "", "a jemalloc heap profile", "convert it: jeprof --collapsed PROGRAM FILE > out.folded"},
    {"go 1.", " trace\0"sv, "a Go execution trace", "convert it: go tool trace -pprof=sync FILE > out.pb.gz"},
    {"FLR\0"sv, "", "a Java Flight Recorder file",
     "convert it with async-profiler's: jfrconv -o collapsed FILE out.folded"},
    {"{", R"("callFrame")", "a V8 CPU profile",
     R"x(convert it: jq -r '(.nodes|INDEX(.id)) as $n|([.nodes[]|.id as $p|.children[]?|{key:tostring,value:$p}])x"
     R"x(|from_entries) as $up|.samples|group_by(.)[]|"\([.[0]|recurse($up[tostring]//empty)|$n[tostring])x"
     R"x(.callFrame.functionName]|reverse|join(";")) \(length)"' FILE > out.folded)x"},
    {"{", "speedscope", "a speedscope file",
     R"x(convert its samples: jq -r '.shared.frames as $f|.profiles[]|select(.samples)|[.samples,.weights])x"
     R"x(|transpose[]|"\(.[0]|map($f[.].name)|join(";")) \(.[1])"' FILE > out.folded)x"},
    {"{", R"("traceEvents")", "a Chrome trace",
     "convert it with FlameGraph's: stackcollapse-chrome-tracing.py FILE > out.folded"},
    {R"({"meta")", "", "a Firefox Profiler or samply file", kSampleAgain},
    {"{", R"("events": [{"name")", "ptop's JSON report", kUseItsSource},
    {"<", "<svg", "a drawing in SVG", kUseItsSource},
    {"<!", "<html", "an HTML page", kUseItsSource},
    {"#", "\n# Samples: ", "a text report of perf or ptop", kUseItsSource},
    {"# callgrind format", "", "a Callgrind profile", kSampleAgain},
    {"version: 1", "callgrind", "a Callgrind profile", kSampleAgain},
    {"gmon\1"sv, "", "a gprof profile", kSampleAgain},
    {"\xfb", "built-in method", "a profile of Python's cProfile",
     "convert it: flameprof --format=log FILE > out.folded"},
    {"{", "<built-in method builtins.exec>", "a profile of Python's cProfile",
     "convert it: flameprof --format=log FILE > out.folded"},
    {"Nettrace", "", "a .NET trace", kSampleAgain},
    {"SIMPLEPERF", "", "a simpleperf report", "give ptop the perf.data that it was made from"},
    {"Attaching ", "\n@", "bpftrace's output",
     "convert it with FlameGraph's: stackcollapse-bpftrace.pl FILE > out.folded"},
    {"@", "\n]: ", "bpftrace's output",
     "convert it with FlameGraph's: stackcollapse-bpftrace.pl FILE > out.folded"},
    {"\177ELF", "", "a program or a core dump", "to sample a program, run: ptop -g -- PROGRAM"},
    {"\xff\xfe", "", "text in UTF-16", kByIconv},
    {"\xfe\xff", "", "text in UTF-16", kByIconv},
    // These two are seen only inside one layer of gzip.
    {"PERFILE2", "", "a gzipped perf.data", "unpack it: zcat FILE > perf.data"},
    {"\x1f\x8b", "", "gzipped twice", "unpack it: zcat FILE > out.gz"},
    {"\x28\xb5\x2f\xfd", "", "compressed with zstd", "unpack it: zstd -dc FILE > out"},
    {"\xfd"
     "7zXZ",
     "", "compressed with xz", "unpack it: xz -dc FILE > out"},
    {"BZh", "1AY&SY", "compressed with bzip2", "unpack it: bzip2 -dc FILE > out"},
    {"\x04\x22\x4d\x18", "", "compressed with lz4", "unpack it: lz4 -dc FILE > out"},
    {"PK\3\4", "", "a zip archive", "unpack it: unzip FILE"},
};
constexpr ForeignFormat kTarArchive = {"", "", "a tar archive", "unpack it: tar xf FILE"};

std::string AsShellWord(std::string_view path) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || "/._-+"sv.find(c) != std::string_view::npos;
  };
  if (std::all_of(path.begin(), path.end(), is_plain)) return std::string(path);
  return "'" + absl::StrReplaceAll(std::string(path), {{"'", R"('\'')"}}) + "'";
}

const ForeignFormat* ForeignFormatOf(std::string_view bytes) {
  const std::string_view head = bytes.substr(0, 16 << 10);
  // Some writers of JSON put what tells its kind at the end.
  const std::string_view tail = bytes.substr(bytes.size() - std::min<size_t>(bytes.size(), 1024));
  std::string_view first_line;
  TextLines lines(head);
  while (const std::optional<std::string_view> line = lines.Next()) {
    first_line = Trim(*line);
    if (!first_line.empty()) break;
  }
  for (const ForeignFormat& format : kForeignFormats) {
    if ((head.starts_with(format.start) || first_line.starts_with(format.start)) &&
        (head.find(format.inside) != std::string_view::npos ||
         tail.find(format.inside) != std::string_view::npos))
      return &format;
  }
  constexpr size_t kTarMagicOffset = 257;
  return head.size() >= 512 && head[99] == 0 && head.substr(kTarMagicOffset).starts_with("ustar")
             ? &kTarArchive
             : nullptr;
}

}  // namespace

std::optional<std::string> DescribeForeignFormat(std::string_view bytes, std::string_view path) {
  const ForeignFormat* const format = ForeignFormatOf(bytes);
  if (format == nullptr) return std::nullopt;
  return fmt::format("{}, which ptop does not read; {}", format->name,
                     absl::StrReplaceAll(std::string(format->advice), {{"FILE", AsShellWord(path)}}));
}

}  // namespace ptop
