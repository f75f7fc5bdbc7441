// What keeps the linked-in libraries from relying on the distribution that they were built for.
#include <nss.h>

namespace {

// nsswitch.conf may name modules, such as sss or systemd, that work only with the host's own C library. These
// services are built in.
[[gnu::constructor]] void LookUpNamesWithoutModules() {
  __nss_configure_lookup("passwd", "files");
  __nss_configure_lookup("group", "files");
  __nss_configure_lookup("hosts", "files dns");
}

}  // namespace

// OpenSSL would load the providers that the host's openssl.cnf names, and with them a second C library.
// cmake/one_file.cmake has the linker send its calls here.
extern "C" void* __wrap_dlopen(const char* /*file*/, int /*flags*/) { return nullptr; }
