// Every process answers HTTP on the port that it serves on. No Thrift message starts with a capital
// letter, so the first byte of a connection tells them apart.
#pragma once

#include <functional>
#include <map>
#include <string>

namespace regiondb {

struct HttpRequest {
  std::string path;
  std::map<std::string, std::string> query;

  std::string Get(const std::string& name) const {
    const auto found = query.find(name);
    return found == query.end() ? "" : found->second;
  }
};

struct HttpReply {
  std::string body;
  std::string type = "text/plain; charset=utf-8";
  int status = 200;
};

// Given GET and HEAD requests only, on several threads at once.
using HttpHandler = std::function<HttpReply(const HttpRequest& request)>;

// Waits for a new connection's first byte. If it speaks HTTP, this answers one request and returns
// true. Otherwise it has read nothing.
bool AnswerIfHttp(int socket, const HttpHandler& handler);

}  // namespace regiondb
