#include "daemon/fleet/secret.h"

#include <absl/strings/escaping.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/files.h"
#include "base/text.h"
#include "base/unique_fd.h"

namespace ptop {
namespace {

constexpr size_t kMaxSecretBytes = 4096;

std::array<unsigned char, SHA256_DIGEST_LENGTH> DigestOf(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return digest;
}

}  // namespace

// No error quotes the path either, in case the secret itself was typed in its place.
StatusOr<Secret> Secret::Read(const std::string& path) {
  const UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat file {};
  if (!fd.valid() || fstat(fd.get(), &file) != 0)
    return Failure("cannot open secret-file: {}", ErrnoText(errno));
  if ((file.st_mode & S_IRWXO) != 0)
    return Failure("secret-file {0} is open to all users; run chmod 600 {0}", path);
  const StatusOr<std::string> text = ReadAll(fd.get(), kMaxSecretBytes);
  if (!text.ok()) return Failure("cannot read secret-file {}: {}", path, MessageOf(text.status()));
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  std::string_view line = *text;
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  Secret secret;
  secret.value_ = Trim(line);
  const auto is_printable = [](char c) { return c >= ' ' && c <= '~'; };
  if (secret.value_.empty() || !std::all_of(secret.value_.begin(), secret.value_.end(), is_printable)) {
    return Failure("secret-file {} must hold one line of ASCII, as from `openssl rand -hex 32`", path);
  }
  return secret;
}

std::string Secret::Authorization(const std::string& user) const {
  return user.empty() ? "Bearer " + value_ : "Basic " + absl::Base64Escape(user + ":" + value_);
}

bool Secret::Authorizes(std::string_view authorization) const {
  const std::string scheme = Lowercase(authorization.substr(0, authorization.find(' ')));
  std::string offered(Trim(authorization.substr(scheme.size())));
  if (scheme == "basic") {
    std::string pair;
    if (!absl::Base64Unescape(offered, &pair) || pair.find(':') == std::string::npos) return false;
    offered = pair.substr(pair.find(':') + 1);
  } else if (scheme != "bearer") {
    return false;
  }
  return CRYPTO_memcmp(DigestOf(offered).data(), DigestOf(value_).data(), SHA256_DIGEST_LENGTH) == 0;
}

bool Secret::IsIn(std::string_view text, const std::string& user) const {
  const std::string sent = Authorization(user);
  return text.find(value_) != std::string_view::npos ||
         text.find(sent.substr(sent.find(' ') + 1)) != std::string_view::npos;
}

}  // namespace ptop
