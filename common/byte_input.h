#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "common/files.h"

struct z_stream_s;

namespace regiondb {

// The bytes of a file or a pipe, with gzip undone if that is what they are. zlib's own gzread would
// wait for a pipe to fill its buffer.
class ByteInput {
 public:
  // "-" is standard input.
  static Result<ByteInput> Open(const std::string& path);

  // Appends some bytes, perhaps none. False at the end.
  Result<bool> Read(std::string& out);
  std::optional<double> share_read() const;  // Nothing for a pipe.

 private:
  struct EndInflating {
    void operator()(z_stream_s* stream) const;
  };

  ByteInput() = default;

  int descriptor() const { return file_.path().empty() ? 0 : file_.descriptor(); }
  Result<bool> ReadStored();
  Result<bool> Inflate(std::string& out);

  File file_;
  uint64_t size_ = 0;
  uint64_t read_ = 0;
  bool ended_ = false;
  std::string stored_;
  std::unique_ptr<z_stream_s, EndInflating> inflater_;
  bool between_members_ = false;
};

}  // namespace regiondb
