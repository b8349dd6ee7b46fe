#include "common/byte_input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>

#include "common/errors.h"
#include "common/units.h"

namespace regiondb {
namespace {

constexpr size_t kBlockSize = 64 * kKiB;
constexpr std::string_view kGzipMark = "\x1F\x8B";

}  // namespace

void ByteInput::EndInflating::operator()(z_stream_s* stream) const {
  inflateEnd(stream);
  delete stream;
}

Result<ByteInput> ByteInput::Open(const std::string& path) {
  ByteInput input;
  if (path != "-") {
    ASSIGN_OR_RETURN(input.file_, File::Open(path, O_RDONLY));
  }
  struct stat facts {};
  if (fstat(input.descriptor(), &facts) == 0 && S_ISREG(facts.st_mode)) input.size_ = facts.st_size;
  while (!input.ended_ && input.stored_.size() < kGzipMark.size()) {
    RETURN_IF_ERROR(input.ReadStored().status().WithContext(path));
  }
  if (!input.stored_.starts_with(kGzipMark)) return input;
  constexpr int kGzipWindow = 16 + MAX_WBITS;
  input.inflater_.reset(new z_stream{});
  if (inflateInit2(input.inflater_.get(), kGzipWindow) != Z_OK) return IoError("zlib cannot start");
  return input;
}

Result<bool> ByteInput::ReadStored() {
  if (ended_) return false;
  const size_t kept = stored_.size();
  stored_.resize(kept + kBlockSize);
  ssize_t size = 0;
  do {
    size = read(descriptor(), stored_.data() + kept, kBlockSize);
  } while (size < 0 && errno == EINTR);
  stored_.resize(kept + std::max<ssize_t>(size, 0));
  if (size < 0) return SystemError("read", "it");
  read_ += size;
  ended_ = size == 0;
  return !ended_;
}

Result<bool> ByteInput::Read(std::string& out) {
  if (stored_.empty()) RETURN_IF_ERROR(ReadStored().status());
  if (inflater_ != nullptr) return Inflate(out);
  const bool more = !stored_.empty();
  out += stored_;
  stored_.clear();
  return more;
}

// A file may hold several gzip members, and be padded with zeros.
Result<bool> ByteInput::Inflate(std::string& out) {
  if (between_members_) {
    stored_.erase(0, stored_.find_first_not_of('\0'));
    if (stored_.empty()) return !ended_;
    inflateReset(inflater_.get());
  }
  const size_t kept = out.size();
  out.resize(kept + kBlockSize);
  z_stream& stream = *inflater_;
  stream.next_in = reinterpret_cast<Bytef*>(stored_.data());
  stream.avail_in = static_cast<uInt>(stored_.size());
  stream.next_out = reinterpret_cast<Bytef*>(out.data() + kept);
  stream.avail_out = kBlockSize;
  const int code = inflate(&stream, Z_NO_FLUSH);
  out.resize(out.size() - stream.avail_out);
  stored_.erase(0, stored_.size() - stream.avail_in);
  between_members_ = code == Z_STREAM_END;
  if (code == Z_OK || code == Z_STREAM_END) return true;
  return Corruption("its gzip data is damaged or cut short");
}

std::optional<double> ByteInput::share_read() const {
  if (size_ == 0) return std::nullopt;
  return std::min(1.0, static_cast<double>(read_) / static_cast<double>(size_));
}

}  // namespace regiondb
