#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "cli/command.h"
#include "common/text.h"

namespace regiondb::cli {
namespace {

std::vector<Command> AllCommands() {
  std::vector<Command> all;
  for (const std::vector<Command>& group :
       {ClusterCommands(),
        TableCommands(),
        RegionCommands(),
        BalanceCommands(),
        RowCommands(),
        ScanCommands(),
        {ImportCommand(), ExportCommand(), CopyCommand(), BenchCommand()}}) {
    all.insert(all.end(), group.begin(), group.end());
  }
  return all;
}

std::string Overview(const std::vector<Command>& commands) {
  std::string text = "Usage: regiondb [OPTION]... COMMAND [ARGUMENT]...\n\nCommands:\n";
  for (const Command& command : commands) {
    text += fmt::format("  {:14}{}\n", command.name, command.summary);
  }
  return text + "\nOptions:\n" + DescribeOptions(GlobalOptions()) +
         "\nKeys and values are UTF-8, with \\xNN for a backslash or any other byte.\n"
         "Exit status: 0 done, 1 failed, 2 wrong usage, 3 the row is absent or a condition "
         "failed.\n"
         "\nExample:\n  regiondb scan --help\n";
}

std::string Help(const Command& command) {
  std::string text = fmt::format("Usage: regiondb {} {}\n\n{}\n", command.name, command.arguments,
                                 command.summary);
  if (!command.notes.empty()) text += "\n" + command.notes + "\n";
  text += "\nOptions:\n" + DescribeOptions(command.options + GlobalOptions());
  return text + "\nExample:\n  regiondb " + command.example + "\n";
}

Result<const Command*> FindCommand(const std::vector<Command>& commands, const std::string& name) {
  std::vector<std::string> names;
  for (const Command& command : commands) {
    if (command.name == name) return &command;
    names.push_back(command.name);
  }
  return InvalidArgument("unknown command {}; did you mean '{}'?", Quote(name),
                         Nearest(name, names));
}

Status CheckArgumentCount(const Command& command, size_t given) {
  std::vector<std::string> names = Split(command.arguments, ' ');
  std::erase(names, "");
  const auto required =
      std::ranges::count_if(names, [](const auto& name) { return name[0] != '['; });
  const bool open_ended = command.arguments.find("...") != std::string::npos;
  if (given >= static_cast<size_t>(required) && (open_ended || given <= names.size())) return {};
  return InvalidArgument("usage: regiondb {} {}", command.name, command.arguments);
}

// Options may come before the command, so a first pass with every command's options finds it.
Result<Exit> Run(const std::vector<std::string>& arguments) {
  const std::vector<Command> commands = AllCommands();
  std::vector<Option> every_option = GlobalOptions();
  for (const Command& command : commands) every_option = std::move(every_option) + command.options;
  for (Option& option : every_option) option.repeats = true;
  ASSIGN_OR_RETURN(const CommandLine first_pass, CommandLine::Parse(arguments, every_option));
  std::vector<std::string> words = first_pass.words();
  const bool help_word = !words.empty() && (words[0] == "help" || words[0] == "-h");
  if (help_word) words.erase(words.begin());
  const bool help = help_word || first_pass.Has("help");
  if (words.empty()) {
    fmt::print(help ? stdout : stderr, "{}", Overview(commands));
    return help ? Exit::kDone : Exit::kUsage;
  }
  ASSIGN_OR_RETURN(const Command* command, FindCommand(commands, words[0]));
  if (help) {
    fmt::print("{}", Help(*command));
    return Exit::kDone;
  }

  Result<CommandLine> line = CommandLine::Parse(arguments, command->options + GlobalOptions());
  RETURN_IF_ERROR(line.status().WithContext(command->name));
  Invocation invocation(std::move(*line));
  RETURN_IF_ERROR(CheckArgumentCount(*command, invocation.argument_count()));
  const Status status = command->run(invocation);
  if (status.ok()) return invocation.exit;
  std::fflush(stdout);
  fmt::print(stderr, "regiondb: {}\n", status.message());
  if (status.code() == StatusCode::kConditionFailed) return Exit::kAbsent;
  const bool usage = status.code() == StatusCode::kInvalidArgument && !invocation.reached_out();
  return usage ? Exit::kUsage : Exit::kFailed;
}

}  // namespace
}  // namespace regiondb::cli

int main(int argc, char** argv) {
  using regiondb::cli::Exit;
  try {
    const regiondb::Result<Exit> exit = regiondb::cli::Run({argv + 1, argv + argc});
    if (!exit.ok()) fmt::print(stderr, "regiondb: {}\n", exit.status().message());
    if (std::fflush(stdout) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot write the output");
    }
    return static_cast<int>(exit.ok() ? *exit : Exit::kUsage);
  } catch (const std::exception& error) {  // A failed scan, or output that cannot be written.
    std::fflush(stdout);
    std::fprintf(stderr, "regiondb: %s\n", error.what());
    return static_cast<int>(Exit::kFailed);
  }
}
