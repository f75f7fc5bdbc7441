#pragma once

#include <string>

namespace ptop {

// The environment variables PTOP_SOURCE_DIR and PTOP_BINARY_DIR move these, for a run in a guest.
std::string SourcePath(const std::string& relative);
std::string PtopPath();
// A program made by ptop_test_program() in CMake.
std::string ProgramPath(const std::string& name);

// Removed with all that it holds.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  ~TempDir();

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }
  // Returns the file's path.
  std::string Write(const std::string& name, const std::string& content) const;

 private:
  std::string path_;
};

}  // namespace ptop
