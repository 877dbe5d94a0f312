#include "http/server/message.h"

#include <absl/strings/str_replace.h>
#include <boost/url/parse.hpp>

#include "base/text.h"

namespace usage_adapter {
namespace {

std::string Decoded(boost::urls::pct_string_view text, bool is_form) {
  if (text.decoded_size() == text.size() && text.find('+') == std::string_view::npos) {
    return {text.data(), text.size()};
  }
  boost::urls::encoding_opts options;
  options.space_as_plus = is_form;
  return text.decode(options);
}

}  // namespace

absl::Status HttpRequest::SetTarget(std::string_view target) {
  // People type Google's metric names into curl with bare pipes.
  std::string escaped(target);
  if (target.find('|') != std::string_view::npos) absl::StrReplaceAll({{"|", "%7C"}}, &escaped);
  const auto url = boost::urls::parse_origin_form(escaped);
  if (!url) return BadRequest("the URL is not valid; percent-encode its special characters");
  path.reserve(url->encoded_segments().size());
  for (const boost::urls::pct_string_view segment : url->encoded_segments()) {
    if (!segment.empty()) path.push_back(Decoded(segment, /*is_form=*/false));
    if (segment.empty() || path.back().find('/') != std::string::npos) path_is_plain = false;
  }
  for (const auto& parameter : url->encoded_params()) {
    query.emplace_back(Decoded(parameter.key, /*is_form=*/true),
                       Decoded(parameter.value, /*is_form=*/true));
  }
  return absl::OkStatus();
}

std::vector<std::string> HttpRequest::QueryValues(std::string_view name) const {
  std::vector<std::string> values;
  for (const auto& [key, value] : query) {
    if (key == name) values.push_back(value);
  }
  return values;
}

std::vector<std::string> HttpRequest::HeaderValues(std::string_view name) const {
  std::vector<std::string> values;
  for (const auto& [key, value] : headers) {
    if (EqualsIgnoringCase(key, name)) values.push_back(value);
  }
  return values;
}

}  // namespace usage_adapter
