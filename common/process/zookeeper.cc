#include "common/process/zookeeper.h"

#include <glog/logging.h>
#include <zookeeper/zookeeper.h>

#include <algorithm>

#include "common/errors.h"
#include "common/security/secret_file.h"

namespace regiondb {
namespace {

constexpr int kResolveEveryMs = 1000;

Status Translate(int code, std::string_view path) {
  if (code == ZOK) return {};
  if (code == ZNOAUTH) {
    return PermissionDenied(
        "ZooKeeper's {} is closed: the cluster is secure, and setting "
        "'security.folder' is empty or has another's secret",
        path);
  }
  const StatusCode kind = code == ZNODEEXISTS   ? StatusCode::kAlreadyExists
                          : code == ZNONODE     ? StatusCode::kNotFound
                          : code == ZBADVERSION ? StatusCode::kBusy
                                                : StatusCode::kUnavailable;
  return {kind, fmt::format("ZooKeeper, at {}: {}", path, zerror(code))};
}

void Prepare(const ZooKeeper::Op& op, const std::string& path, const ACL_vector& acl,
             zoo_op_t& out) {
  const int size = static_cast<int>(op.data.size());
  switch (op.kind) {
    case ZooKeeper::Op::kCreate:
    case ZooKeeper::Op::kCreateEphemeral:
      return zoo_create_op_init(&out, path.c_str(), op.data.data(), size, &acl,
                                op.kind == ZooKeeper::Op::kCreate ? ZOO_PERSISTENT : ZOO_EPHEMERAL,
                                nullptr, 0);
    case ZooKeeper::Op::kSet:
      return zoo_set_op_init(&out, path.c_str(), op.data.data(), size, op.version, nullptr);
    case ZooKeeper::Op::kDelete:
      return zoo_delete_op_init(&out, path.c_str(), op.version);
    case ZooKeeper::Op::kCheck:
      return zoo_check_op_init(&out, path.c_str(), op.version);
  }
}

struct Answers {
  std::mutex mutex{};
  std::condition_variable complete{};
  size_t unanswered = 0;
  Status status{};
};

struct Question {
  std::string path;
  ZooKeeper::Node& node;
  Answers& answers;
};

void OnAnswer(int code, const char* data, int size, const Stat* stat, const void* context) {
  const auto& question = *static_cast<const Question*>(context);
  if (code == ZOK) question.node = {size > 0 ? std::string(data, size) : "", stat->version};
  Answers& answers = question.answers;
  const std::lock_guard lock(answers.mutex);
  if (answers.status.ok()) answers.status = Translate(code, question.path);
  if (--answers.unanswered == 0) answers.complete.notify_one();
}

}  // namespace

Result<std::unique_ptr<ZooKeeper>> ZooKeeper::Connect(const std::string& servers, std::string root,
                                                      Millis session_timeout, Millis wait,
                                                      std::function<void()> on_event,
                                                      const std::string& secret_file) {
  std::unique_ptr<ZooKeeper> session(new ZooKeeper(std::move(root), std::move(on_event)));
  std::string hosts = servers;
  std::erase(hosts, ' ');
  // The library would log each failed attempt to connect; OnEvent logs the changes that matter.
  session->handle_ =
      zookeeper_init2(hosts.c_str(), OnEvent, static_cast<int>(session_timeout.count()), nullptr,
                      session.get(), 0, [](const char*) {});
  if (session->handle_ == nullptr) {
    return Unavailable("cannot resolve ZooKeeper's address, {}", servers);
  }
  // By default it looks the names up again for every request.
  zoo_set_servers_resolution_delay(session->handle_, kResolveEveryMs);
  std::unique_lock lock(session->mutex_);
  if (!session->changed_.wait_for(lock, wait, [&] { return session->connected(); })) {
    return Unavailable("ZooKeeper at {} did not answer within {}", servers, FormatDuration(wait));
  }
  lock.unlock();
  if (!secret_file.empty()) RETURN_IF_ERROR(session->LogIn(secret_file));
  return session;
}

// The library sends it ahead of any later request, and again on each new connection.
Status ZooKeeper::LogIn(const std::string& secret_file) {
  ASSIGN_OR_RETURN(const std::string secret, ReadSecretFile(secret_file));
  const std::string login = "regiondb:" + secret.substr(0, secret.find_first_of("\r\n"));
  RETURN_IF_ERROR(Translate(zoo_add_auth(handle_, "digest", login.data(),
                                         static_cast<int>(login.size()), nullptr, nullptr),
                            root_));
  logged_in_ = true;
  return CloseTree("");
}

// ACLs are not inherited. A node is closed after its children, so a closed one stands for them all.
Status ZooKeeper::CloseTree(const std::string& path) {
  const std::string full = root_ + path;
  ACL_vector acl{};
  Stat stat{};
  const int code = zoo_get_acl(handle_, full.c_str(), &acl, &stat);
  if (code == ZNONODE) return {};
  RETURN_IF_ERROR(Translate(code, full));
  const bool open = std::any_of(acl.data, acl.data + acl.count, [](const ACL& entry) {
    return std::string_view(entry.id.scheme) == "world";
  });
  deallocate_ACL_vector(&acl);
  if (!open) return {};
  const Result<std::vector<std::string>> names =
      stat.numChildren > 0 ? Children(path) : std::vector<std::string>();
  if (names.status().code() == StatusCode::kNotFound) return {};
  RETURN_IF_ERROR(names.status());
  for (const std::string& name : *names)
    RETURN_IF_ERROR(CloseTree(fmt::format("{}/{}", path, name)));
  const int set = zoo_set_acl(handle_, full.c_str(), kAnyVersion, &ZOO_CREATOR_ALL_ACL);
  return set == ZNONODE ? Status() : Translate(set, full);
}

ZooKeeper::~ZooKeeper() {
  if (handle_ != nullptr) zookeeper_close(handle_);
}

void ZooKeeper::OnEvent(zhandle_t* /*handle*/, int type, int state, const char* /*path*/,
                        void* context) {
  auto& self = *static_cast<ZooKeeper*>(context);
  if (type == ZOO_SESSION_EVENT) {
    const State now = state == ZOO_CONNECTED_STATE         ? State::kConnected
                      : state == ZOO_EXPIRED_SESSION_STATE ? State::kExpired
                                                           : State::kConnecting;
    const std::lock_guard lock(self.mutex_);
    LOG_IF(WARNING, self.connected() && now == State::kConnecting) << "lost touch with ZooKeeper";
    LOG_IF(WARNING, !self.expired() && now == State::kExpired) << "the ZooKeeper session expired";
    self.state_ = now;
    self.changed_.notify_all();
  }
  self.on_event_();
}

Result<std::optional<ZooKeeper::Node>> ZooKeeper::Read(const std::string& path, Watch watch) {
  const std::string full = root_ + path;
  std::string data(kKiB, '\0');
  while (true) {
    int size = static_cast<int>(data.size());
    Stat stat{};
    int code = zoo_get(handle_, full.c_str(), watch == Watch::kYes, data.data(), &size, &stat);
    if (code == ZNONODE && watch == Watch::kYes) {
      // Only `exists` can watch a missing node.
      code = zoo_exists(handle_, full.c_str(), 1, &stat);
      if (code == ZOK) continue;
    }
    if (code == ZNONODE) return std::optional<Node>();
    RETURN_IF_ERROR(Translate(code, full));
    const bool whole = static_cast<size_t>(stat.dataLength) <= data.size();  // It cuts silently.
    data.resize(stat.dataLength);
    if (!whole) continue;
    const bool ours = stat.ephemeralOwner == zoo_client_id(handle_)->client_id;
    return std::optional<Node>({std::move(data), stat.version, ours});
  }
}

Result<std::vector<ZooKeeper::Node>> ZooKeeper::ReadAll(const std::vector<std::string>& paths) {
  Answers answers{.unanswered = paths.size()};
  std::vector<Node> nodes(paths.size());
  std::vector<Question> questions;
  questions.reserve(paths.size());
  for (size_t i = 0; i < paths.size(); ++i) {
    const Question& question =
        questions.emplace_back(Question{root_ + paths[i], nodes[i], answers});
    const int code = zoo_aget(handle_, question.path.c_str(), 0, OnAnswer, &question);
    if (code != ZOK) OnAnswer(code, nullptr, 0, nullptr, &question);
  }
  // The library answers every request, if only with the loss of its connection.
  std::unique_lock lock(answers.mutex);
  answers.complete.wait(lock, [&] { return answers.unanswered == 0; });
  RETURN_IF_ERROR(answers.status);
  return nodes;
}

Result<std::vector<std::string>> ZooKeeper::Children(const std::string& path, Watch watch) {
  const std::string full = root_ + path;
  String_vector found{};
  RETURN_IF_ERROR(
      Translate(zoo_get_children(handle_, full.c_str(), watch == Watch::kYes, &found), full));
  std::vector<std::string> names(found.data, found.data + found.count);
  deallocate_String_vector(&found);
  return names;
}

Status ZooKeeper::RemoveTree(const std::string& path) {
  ASSIGN_OR_RETURN(const std::optional<Node> node, Read(path));
  if (!node) return {};
  ASSIGN_OR_RETURN(const std::vector<std::string> names, Children(path));
  for (const std::string& name : names)
    RETURN_IF_ERROR(RemoveTree(fmt::format("{}/{}", path, name)));
  const Status removed = Write({{Op::kDelete, path}});
  return removed.code() == StatusCode::kNotFound ? Status() : removed;
}

Status ZooKeeper::Write(const std::vector<Op>& ops) {
  size_t size = 0;
  std::vector<std::string> paths;
  for (const Op& op : ops) {
    size += op.size();
    paths.push_back(root_ + op.path);
  }
  if (size > kMaxWriteSize) return InvalidArgument("{} bytes are too many for ZooKeeper", size);
  std::vector<zoo_op_t> prepared(ops.size());
  for (size_t i = 0; i < ops.size(); ++i)
    Prepare(ops[i], paths[i], logged_in_ ? ZOO_CREATOR_ALL_ACL : ZOO_OPEN_ACL_UNSAFE, prepared[i]);
  std::vector<zoo_op_result_t> results(ops.size());
  const int code =
      zoo_multi(handle_, static_cast<int>(ops.size()), prepared.data(), results.data());
  size_t failed = 0;
  while (failed + 1 < ops.size() && results[failed].err != code) ++failed;
  return Translate(code, paths.at(failed));
}

}  // namespace regiondb
