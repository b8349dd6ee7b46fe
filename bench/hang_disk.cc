// Preloaded into a process, this makes its syncs hang for as long as the folder that
// REGIONDB_HANG_FOLDER names has a file named after its pid.
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

namespace {

int SyncWhenAllowed(long call, int descriptor) {
  if (const char* folder = std::getenv("REGIONDB_HANG_FOLDER")) {
    const std::string path = std::string(folder) + "/" + std::to_string(getpid());
    while (access(path.c_str(), F_OK) == 0) usleep(10'000);
  }
  return static_cast<int>(syscall(call, descriptor));
}

}  // namespace

// NOLINTBEGIN(readability-*): the names are the C library's.
extern "C" int fsync(int descriptor) { return SyncWhenAllowed(SYS_fsync, descriptor); }
extern "C" int fdatasync(int descriptor) { return SyncWhenAllowed(SYS_fdatasync, descriptor); }
// NOLINTEND(readability-*)
