// Keys and values are bytes. These functions show them to people and read them back.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "regiondb/status.h"

namespace regiondb {

// UTF-8 text, with \xNN for a backslash, a control character's bytes or an invalid byte.
std::string Escape(std::string_view bytes);

// The reverse of Escape. A backslash that does not start \xNN is an error.
Result<std::string> Unescape(std::string_view text);

// Escaped, in single quotes and shortened if long: for messages.
std::string Quote(std::string_view bytes);

bool IsUtf8(std::string_view bytes);

// Counters are 8 bytes, big-endian, as in HBase.
std::string EncodeInt64(int64_t number);
Result<int64_t> DecodeInt64(std::string_view bytes);

}  // namespace regiondb
