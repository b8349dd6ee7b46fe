// Preloaded into a process, this gives it a faulty disk for as long as the folder that
// REGIONDB_DISK_FAULTS names has a file named after its pid. The file says which fault:
//
//   (empty)             Syncs hang.
//   free BYTES          That much seems to be free.
//   write ENDING full   Writes to files whose names end so fail with ENOSPC; with "error", EIO.
//   write ENDING torn   Half is written, and the process is killed.
//   sync ENDING error   One sync fails with EIO. As on Linux, the next succeeds.
//   read ENDING error   Reads fail with EIO; with "flip", a bit of each is wrong.
//
// The last four create PID.struck when they strike.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <optional>
#include <string>

namespace {

std::string OrderPath() {
  const char* folder = std::getenv("REGIONDB_DISK_FAULTS");
  return folder != nullptr ? std::string(folder) + "/" + std::to_string(getpid()) : "";
}

std::optional<std::string> Order() {
  const int file = open(OrderPath().c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return std::nullopt;
  std::array<char, 256> text{};
  const ssize_t size = read(file, text.data(), text.size() - 1);
  close(file);
  return size >= 0 ? std::optional<std::string>(text.data()) : std::nullopt;
}

// The order's last word, if it is about this call and this file.
std::string EffectOn(const std::string& call, int descriptor) {
  const std::string order = Order().value_or("");
  if (!order.starts_with(call + " ")) return "";
  const size_t space = order.rfind(' ');
  std::array<char, 4096> path{};
  const std::string link = "/proc/self/fd/" + std::to_string(descriptor);
  if (readlink(link.c_str(), path.data(), path.size() - 1) < 0 ||
      !std::string(path.data()).ends_with(order.substr(call.size() + 1, space - call.size() - 1))) {
    return "";
  }
  close(creat((OrderPath() + ".struck").c_str(), 0600));
  return order.substr(space + 1);
}

int Fail(int code) {
  errno = code;
  return -1;
}

int Sync(long call, int descriptor) {
  while (Order() == "") usleep(10'000);
  if (EffectOn("sync", descriptor).empty()) return static_cast<int>(syscall(call, descriptor));
  unlink(OrderPath().c_str());
  return Fail(EIO);
}

template <typename Facts>
int Measure(const char* function, const char* path, Facts* facts) {
  const int result =
      reinterpret_cast<int (*)(const char*, Facts*)>(dlsym(RTLD_NEXT, function))(path, facts);
  if (const std::string order = Order().value_or(""); result == 0 && order.starts_with("free "))
    facts->f_bavail = std::stoull(order.substr(order.find(' '))) / facts->f_frsize;
  return result;
}

}  // namespace

// NOLINTBEGIN(readability-*): the names are the C library's.
extern "C" {

int fsync(int descriptor) { return Sync(SYS_fsync, descriptor); }
int fdatasync(int descriptor) { return Sync(SYS_fdatasync, descriptor); }
int statvfs(const char* path, struct statvfs* facts) { return Measure(__func__, path, facts); }
int statvfs64(const char* path, struct statvfs64* facts) { return Measure(__func__, path, facts); }

ssize_t pwrite(int descriptor, const void* bytes, size_t size, off_t offset) {
  const std::string effect = EffectOn("write", descriptor);
  if (effect.empty()) return syscall(SYS_pwrite64, descriptor, bytes, size, offset);
  if (effect == "torn") {
    syscall(SYS_pwrite64, descriptor, bytes, size / 2, offset);
    kill(getpid(), SIGKILL);
  }
  return Fail(effect == "full" ? ENOSPC : EIO);
}

ssize_t pread(int descriptor, void* out, size_t size, off_t offset) {
  const std::string effect = EffectOn("read", descriptor);
  if (effect == "error") return Fail(EIO);
  const ssize_t got = syscall(SYS_pread64, descriptor, out, size, offset);
  if (effect == "flip" && got > 0) static_cast<unsigned char*>(out)[got / 2] ^= 1U;
  return got;
}
}
// NOLINTEND(readability-*)
