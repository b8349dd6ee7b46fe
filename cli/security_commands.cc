// The commands that make a cluster's keys. They need no running cluster.
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "cli/command.h"
#include "common/files.h"
#include "common/security/authority.h"
#include "common/security/secret_file.h"

namespace regiondb::cli {
namespace {

using Files = std::vector<std::pair<std::string_view, std::string>>;

// A member is always reached on loopback too.
Result<std::vector<std::string>> ParseHosts(const CommandLine& line) {
  ASSIGN_OR_RETURN(std::vector<std::string> hosts, line.List("hosts"));
  for (const char* local : {"localhost", "127.0.0.1", "::1"}) {
    if (std::ranges::count(hosts, local) == 0) hosts.emplace_back(local);
  }
  return hosts;
}

// It appears whole, or not at all.
Status WriteFolder(std::string folder, const Files& files) {
  while (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
  if (PathExists(folder)) return AlreadyExists("{} already exists", folder);
  folder = std::filesystem::absolute(folder);
  const std::string draft = fmt::format("{}.{}.new", folder, getpid());
  RETURN_IF_ERROR(CreateFolderDurably(draft));
  Status status = chmod(draft.c_str(), S_IRWXU) == 0 ? Status() : SystemError("protect", draft);
  for (const auto& [name, text] : files) {
    if (status.ok()) status = WriteSecretFile(draft + std::string(name), text);
  }
  if (status.ok()) status = RenameDurably(draft, folder);
  if (!status.ok()) std::ignore = RemoveTree(draft);
  return status;
}

Status Init(Invocation& invocation) {
  ASSIGN_OR_RETURN(const std::vector<std::string> hosts, ParseHosts(invocation.line()));
  const std::string folder = invocation.security_folder();
  ASSIGN_OR_RETURN(const std::string authority, NewAuthority());
  ASSIGN_OR_RETURN(const std::string member, IssueForMember(authority, hosts));
  ASSIGN_OR_RETURN(const std::string admin, IssueForFirstAdmin(authority));
  ASSIGN_OR_RETURN(const std::string secret, NewSecret());
  if (!PathExists(folder) && invocation.Connect().ok())
    return Busy("the cluster is running without security; stop it first");
  RETURN_IF_ERROR(WriteFolder(folder, {{kAuthorityFile, authority},
                                       {kPublicAuthorityFile, PublicPartOf(authority)},
                                       {kMemberFile, member},
                                       {kFirstAdminFile, admin},
                                       {kZooKeeperSecretFile, secret + "\n"}}));
  invocation.Report(
      fmt::format("Made {}. This cluster now starts with security, and its first admin has {}{}.",
                  folder, folder, kFirstAdminFile));
  return {};
}

Status AddHost(Invocation& invocation) {
  if (!invocation.line().Has("hosts")) return InvalidArgument("name the host with --hosts");
  ASSIGN_OR_RETURN(const std::vector<std::string> hosts, ParseHosts(invocation.line()));
  const std::string own = invocation.security_folder();
  ASSIGN_OR_RETURN(const std::string authority, ReadSecretFile(own + std::string(kAuthorityFile)));
  ASSIGN_OR_RETURN(const std::string secret,
                   ReadSecretFile(own + std::string(kZooKeeperSecretFile)));
  ASSIGN_OR_RETURN(const std::string member, IssueForMember(authority, hosts));
  RETURN_IF_ERROR(
      WriteFolder(invocation.argument(0), {{kPublicAuthorityFile, PublicPartOf(authority)},
                                           {kMemberFile, member},
                                           {kZooKeeperSecretFile, secret}}));
  invocation.Report(fmt::format("Made {}. Move it to 'security' in the cluster's folder on {}.",
                                invocation.argument(0), hosts[0]));
  return {};
}

}  // namespace

std::vector<Command> SecurityCommands() {
  const Option hosts{"hosts", "HOST,...", "the names and addresses by which the host is reached",
                     true};
  return {{.name = "security init",
           .summary = "Make a certificate authority, this host's keys, and a first admin",
           .options = {hosts},
           .notes = "They go to 'security' in the cluster's folder. The cluster must be stopped.",
           .example = "security init --hosts db1.example.org",
           .run = Init},
          {.name = "security host",
           .arguments = "FOLDER",
           .summary = "Make the keys for another host of the cluster",
           .options = {hosts},
           .example = "security host db2-security --hosts db2.example.org",
           .run = AddHost}};
}

}  // namespace regiondb::cli
