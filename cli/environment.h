#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>
#include <string>

namespace ptop {

// Empty if it is not set.
std::string EnvironmentVariable(const char* name);

// If ptop was started with a standard stream closed, keeps its number from going to a file or an event.
void ReserveStandardDescriptors();

struct Account {
  uid_t user = 0;
  gid_t group = 0;
};

// Who called sudo, if that is how ptop came to be root.
std::optional<Account> SudoCaller();
// Root, the user that ptop runs as, or the one who called sudo.
bool IsTrustedOwner(uid_t owner);

// Whether keys can be read: from standard input, or from the terminal while data is fed to that.
bool HasKeyboard();
// Of the terminal behind a descriptor; nothing if there is none.
std::optional<size_t> TerminalHeight(int fd);

}  // namespace ptop
