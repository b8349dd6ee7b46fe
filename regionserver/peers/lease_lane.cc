// Asks for leases and gives them up. The peer answers without waiting for its disk.
#include "regionserver/peers/lane.h"

namespace regiondb {
namespace {

class LeaseLane : public Lane {
 public:
  using Lane::Lane;

 private:
  std::string Compose() override {
    asked_ms_ = agenda().now_ms();
    for (const RegionId region : agenda().Take(queue_)) {
      const std::shared_ptr<Replica> replica = replicas_.Find(region);
      if (replica == nullptr) continue;
      replica->Step([&](Protocol& protocol) {
        if (const auto request = protocol.NextLease(peer())) sent_.push_back(*request);
      });
    }
    std::string message = sent_.empty() ? "" : NewMessage(MessageKind::kLease);
    for (const LeaseRequest& request : sent_) request.Put(message);
    return message;
  }

  void Digest(Decoder& answers) override {
    for (const LeaseRequest& request : std::exchange(sent_, {})) {
      const Answer::Kind answer = Answer::Take(answers).kind;
      const std::shared_ptr<Replica> replica = replicas_.Find(request.region);
      // A release that is lost only makes the next primary wait.
      if (replica == nullptr || request.release) continue;
      replica->Step([&](Protocol& protocol) {
        protocol.OnLeaseAnswer(peer(), request.epoch, asked_ms_, answer);
      });
    }
  }

  void Abandon() override {
    Decoder none("");
    Digest(none);
  }

  std::vector<LeaseRequest> sent_;
  int64_t asked_ms_ = 0;
};

}  // namespace

std::unique_ptr<Lane> NewLeaseLane(const ReplicaSet& replicas, ServerId peer) {
  return std::make_unique<LeaseLane>(replicas, Agenda::Queue{Task::kLeases, peer});
}

}  // namespace regiondb
