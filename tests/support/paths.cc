#include "tests/support/paths.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>

namespace ptop {
namespace {

std::string EnvironmentOr(const char* variable, const char* fallback) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : fallback;
}

std::string BinaryDir() { return EnvironmentOr("PTOP_BINARY_DIR", PTOP_BINARY_DIR); }

}  // namespace

std::string SourcePath(const std::string& relative) {
  return EnvironmentOr("PTOP_SOURCE_DIR", PTOP_SOURCE_DIR) + "/" + relative;
}
std::string PtopPath() { return BinaryDir() + "/ptop"; }
std::string ProgramPath(const std::string& name) { return BinaryDir() + "/tests/programs/" + name; }

TempDir::TempDir() : path_(std::filesystem::temp_directory_path() / "ptop-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempDir::Write(const std::string& name, const std::string& content) const {
  const std::filesystem::path file = *this / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << content;
  return file;
}

}  // namespace ptop
