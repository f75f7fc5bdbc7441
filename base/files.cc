#include "base/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <memory>

#include "base/text.h"
#include "base/unique_fd.h"

namespace ptop {

StatusOr<std::string> ReadFile(const std::string& path, size_t limit) {
  const UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd.valid()) return Failure("cannot open {}: {}", path, ErrnoText(errno));
  StatusOr<std::string> text = ReadAll(fd.get(), limit);
  if (!text.ok()) return Failure("cannot read {}: {}", path, MessageOf(text.status()));
  return text;
}

StatusOr<std::string> ReadAll(int fd, size_t limit) {
  std::string text;
  std::array<char, 65536> block;
  while (const ssize_t count = TEMP_FAILURE_RETRY(read(fd, block.data(), block.size()))) {
    if (count < 0) return Failure("{}", ErrnoText(errno));
    if (text.size() + count > limit) return Failure("it is longer than the limit of {} bytes", limit);
    text.append(block.data(), count);
  }
  return text;
}

Status WriteAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (count < 0) return Failure("{}", ErrnoText(errno));
    bytes.remove_prefix(count);
  }
  return OkStatus();
}

std::vector<int> NumberedEntries(const std::string& directory) {
  std::vector<int> numbers;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(directory.c_str()), closedir);
  if (!listing) return numbers;
  while (const dirent* entry = readdir(listing.get())) {
    if (const std::optional<int> number = ParseInteger<int>(entry->d_name)) numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace ptop
