// What keeps the linked-in libraries from relying on the distribution that they were built for.
// cmake/one_file.cmake has the linker send calls of NAME to __wrap_NAME.
#include <nss.h>
#include <unistd.h>

#include <initializer_list>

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
extern "C" void* __wrap_dlopen(const char* /*file*/, int /*flags*/) { return nullptr; }

// The authorities that the host trusts. $SSL_CERT_FILE still comes first.
extern "C" const char* __wrap_X509_get_default_cert_file() {
  for (const char* bundle : {"/etc/ssl/certs/ca-certificates.crt",                 // Debian, Arch, Alpine
                             "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Red Hat
                             "/etc/ssl/ca-bundle.pem"}) {                          // SUSE
    if (access(bundle, R_OK) == 0) return bundle;
  }
  return "/etc/ssl/cert.pem";
}
