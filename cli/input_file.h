#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/status.h"
#include "collector/file/recording_source.h"
#include "formats/profile_file.h"

namespace ptop {

// A perf.data recording or a finished profile, told apart by content.
class InputFile {
 public:
  // `-` is standard input. An empty path is standard input if something is piped in, else perf.data.
  // A file that another user owns needs `force`.
  static StatusOr<InputFile> Open(const std::string& path, bool force);

  const std::string& name() const { return name_; }
  // Null for a profile.
  Recording* recording() const { return recording_.get(); }
  std::string_view FormatName() const { return recording_ ? "perf.data" : file_.FormatName(); }
  bool has_stacks() const;
  bool has_modules() const { return recording_ || file_.format != ProfileFile::Format::kFolded; }
  bool has_branches() const { return recording_ && recording_->has_branches(); }
  std::string HeaderText() const;

  // Once only. A long read shows its progress, if standard error is a terminal.
  StatusOr<std::unique_ptr<ProfileSource>> Read(ReadOptions options);

 private:
  static StatusOr<InputFile> Recognise(UniqueFd fd, std::string start, const std::string& name);

  std::string name_;
  std::unique_ptr<Recording> recording_;
  ProfileFile file_;
};

}  // namespace ptop
