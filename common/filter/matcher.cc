#include "common/filter/matcher.h"

#include <re2/re2.h>

#include "common/errors.h"
#include "common/key_ranges.h"
#include "common/units.h"
#include "regiondb/bytes.h"

namespace regiondb {
namespace {

constexpr int64_t kMemoryPerPattern = kMiB;

// As Java reads bytes: each that is not UTF-8 becomes U+FFFD, so that '.' matches it.
std::string AsText(std::string_view bytes) {
  constexpr size_t kLongestCharacter = 4;
  std::string text;
  while (!bytes.empty()) {
    size_t size = 1;
    while (size <= kLongestCharacter && !IsUtf8(bytes.substr(0, size))) ++size;
    const bool valid = size <= kLongestCharacter;
    text.append(valid ? bytes.substr(0, size) : "\xEF\xBF\xBD");
    bytes.remove_prefix(valid ? size : 1);
  }
  return text;
}

// What every match starts with, where the pattern plainly says so.
std::string_view AnchoredPrefix(std::string_view pattern) {
  if (!pattern.starts_with('^') || pattern.find('|') != std::string_view::npos) return "";
  pattern.remove_prefix(1);
  size_t size = 0;
  const auto is_plain = [](char c) {
    return c >= ' ' && c <= '~' &&
           std::string_view(R"(\.+*?()[]{}^$)").find(c) == std::string::npos;
  };
  while (size < pattern.size() && is_plain(pattern[size])) ++size;
  // A repetition may follow the last character, even after an empty group of flags or quotes.
  const std::string_view rest = pattern.substr(size);
  const bool firm = rest.empty() || rest[0] == '.' || rest[0] == '[' || rest[0] == '$';
  return pattern.substr(0, firm || size == 0 ? size : size - 1);
}

bool IsPattern(Match::Kind kind) { return kind >= Match::Kind::kSubstring; }

std::vector<KeyRange> ReachOf(const Match& match) {
  const auto& [compare, operand, kind] = match;
  if (IsPattern(kind)) {
    const bool anchors = kind == Match::Kind::kRegex && compare == Compare::kEqual;
    return {KeyRange::Prefix(anchors ? AnchoredPrefix(operand) : "")};
  }
  const KeyRange equal =
      kind == Match::Kind::kPrefix ? KeyRange::Prefix(operand) : KeyRange::Only(operand);
  std::vector<KeyRange> ranges;
  if (Holds(compare, -1) && !equal.start.empty()) ranges.push_back({"", equal.start});
  if (Holds(compare, 0)) ranges.push_back(equal);
  if (Holds(compare, 1) && !equal.stop.empty()) ranges.push_back({equal.stop, ""});
  return Unite(std::move(ranges));
}

}  // namespace

bool Holds(Compare compare, int order) {
  if (order == 0) {
    return compare == Compare::kAtMost || compare == Compare::kEqual ||
           compare == Compare::kAtLeast;
  }
  return compare == Compare::kNotEqual ||
         (order < 0 ? compare < Compare::kEqual : compare > Compare::kNotEqual);
}

Matcher::Matcher(Match match) : match_(std::move(match)), reach_(ReachOf(match_)) {}

Result<Matcher> Matcher::Of(Match match) {
  Matcher matcher(std::move(match));
  const auto& [compare, operand, kind] = matcher.match_;
  if (!IsPattern(kind)) return matcher;
  if (compare != Compare::kEqual && compare != Compare::kNotEqual) {
    return InvalidArgument("a substring or a regular expression takes only = and !=");
  }
  RE2::Options options(RE2::Quiet);
  options.set_max_mem(kMemoryPerPattern);
  options.set_dot_nl(true);
  options.set_never_capture(true);
  options.set_literal(kind == Match::Kind::kSubstring);
  options.set_case_sensitive(kind == Match::Kind::kRegex);
  matcher.pattern_ = std::make_shared<const RE2>(AsText(operand), options);
  if (matcher.pattern_->ok()) return matcher;
  if (kind == Match::Kind::kSubstring) return InvalidArgument("the substring is too long");
  return InvalidArgument("RE2 refuses the regular expression: {}",
                         Quote(matcher.pattern_->error()));
}

bool Matcher::Passes(std::string_view bytes) const {
  if (pattern_ == nullptr) {
    if (match_.kind == Match::Kind::kPrefix) bytes = bytes.substr(0, match_.operand.size());
    return Holds(match_.compare, bytes.compare(match_.operand));
  }
  const bool found = IsUtf8(bytes) ? RE2::PartialMatch({bytes.data(), bytes.size()}, *pattern_)
                                   : RE2::PartialMatch(AsText(bytes), *pattern_);
  return found == (match_.compare == Compare::kEqual);
}

}  // namespace regiondb
