// What a half-typed word could become, for the shell and for bash.
#pragma once

#include <string>
#include <vector>

namespace regiondb::cli {

// Whole words that start with `partial`, sorted. One that ends in ':' or '/' is still unfinished.
// `words` are those before it. It asks the cluster for names, and waits for a second at most.
std::vector<std::string> Complete(const std::vector<std::string>& words,
                                  const std::string& partial);

// `line` runs from the program's name to the cursor, and `replaced` is its end that bash replaces.
int PrintCompletionsForBash(const std::string& line, const std::string& replaced);

}  // namespace regiondb::cli
