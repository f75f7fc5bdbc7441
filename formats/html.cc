#include "formats/html.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "base/text.h"
#include "formats/html/page_data.h"
#include "html_assets.h"

namespace ptop {
namespace {

std::string PolicySourceOf(std::string_view sha256_in_hex) {
  std::string digest;
  for (size_t at = 0; at < sha256_in_hex.size(); at += 2)
    digest += static_cast<char>(ParseInteger<uint8_t>(sha256_in_hex.substr(at, 2), 16).value_or(0));
  return fmt::format("'sha256-{}'", absl::Base64Escape(digest));
}

}  // namespace

std::string ToHtml(ProfileStore& store, const Query& query, const PageOptions& options) {
  // Without a `<`, no name can end the script element or open a comment in it.
  const std::string data = absl::StrReplaceAll(PageData(store, query, options), {{"<", "\\u003c"}});
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none'; form-action 'none';
 require-trusted-types-for 'script'; script-src {}; style-src {}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>ptop</title>
<style>{}</style>
</head>
<body>
{}<script type="application/json" id="profile">{}</script>
<script>{}</script>
</body>
</html>
)",
                     PolicySourceOf(html_assets::kScriptHash), PolicySourceOf(html_assets::kStyleHash),
                     html_assets::kStyle, html_assets::kBody, data, html_assets::kScript);
}

}  // namespace ptop
