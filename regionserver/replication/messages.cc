#include "regionserver/replication/messages.h"

namespace regiondb {
namespace {

void PutPosition(std::string& out, LogPosition position) {
  PutVarint(out, position.epoch.value());
  PutVarint(out, position.index.value());
}

LogPosition TakePosition(Decoder& in) { return {Epoch(in.Varint()), LogIndex(in.Varint())}; }

}  // namespace

std::string NewMessage(MessageKind kind, ServerId from) {
  std::string message;
  PutByte(message, static_cast<uint8_t>(kind));
  PutVarint(message, from.value());
  return message;
}

void AppendRequest::Put(std::string& out) const {
  PutVarint(out, region.value());
  PutVarint(out, epoch.value());
  PutPosition(out, previous);
  PutVarint(out, committed.value());
  PutVarint(out, entries.size());
  for (const auto& entry : entries) {
    PutVarint(out, entry->position.epoch.value());
    PutBytes(out, entry->changes);
  }
}

AppendRequest AppendRequest::Take(Decoder& in) {
  AppendRequest request{RegionId(in.Varint()), Epoch(in.Varint()), TakePosition(in),
                        LogIndex(in.Varint())};
  for (uint64_t count = in.Varint(); count > 0 && in.ok(); --count) {
    const LogPosition position{Epoch(in.Varint()), request.end().Next()};
    request.entries.push_back(
        std::make_shared<LogEntry>(LogEntry{position, std::string(in.Bytes())}));
  }
  return request;
}

void LeaseRequest::Put(std::string& out) const {
  PutVarint(out, region.value());
  PutVarint(out, epoch.value());
  PutByte(out, release ? 1 : 0);
}

LeaseRequest LeaseRequest::Take(Decoder& in) {
  return {RegionId(in.Varint()), Epoch(in.Varint()), in.Byte() != 0};
}

void CopyChunk::Put(std::string& out) const {
  for (const uint64_t field : {region.value(), epoch.value(), copy, number, total_bytes}) {
    PutVarint(out, field);
  }
  PutByte(out, last ? 1 : 0);
  PutBytes(out, changes);
}

CopyChunk CopyChunk::Take(Decoder& in) {
  return {RegionId(in.Varint()), Epoch(in.Varint()), in.Varint(), in.Varint(),
          in.Varint(),           in.Byte() != 0,     in.Bytes()};
}

void Answer::Put(std::string& out) const {
  PutByte(out, kind);
  if (kind != kMismatch) return;
  PutPosition(out, last);
  PutPosition(out, committed);
}

Answer Answer::Take(Decoder& in) {
  Answer answer{static_cast<Kind>(in.Byte())};
  if (answer.kind == kMismatch) answer = {kMismatch, TakePosition(in), TakePosition(in)};
  return in.ok() && answer.kind <= kNotNow ? answer : Answer{kNotNow};
}

}  // namespace regiondb
