#pragma once

#include <sys/types.h>

#include "base/status.h"
#include "base/unique_fd.h"
#include "symbols/files/file_operations.h"

namespace ptop {

// Makes a request about `fd`, which is on `device`. Anywhere but on a local disk it has a deadline. A mount
// that misses it is refused at once, with an `unavailable` status, until that request is answered; then it
// counts as slow, and gets longer. `buffer` takes request.size bytes, at most FileAgent::kBufferBytes.
// Any thread.
StatusOr<FileReply> AskMount(int fd, dev_t device, const FileRequest& request, std::byte* buffer = nullptr,
                             UniqueFd* found = nullptr);

bool IsMountStalled(dev_t device);

// A `not found` status for a missing file.
Status StatusOfFileError(int error);

}  // namespace ptop
