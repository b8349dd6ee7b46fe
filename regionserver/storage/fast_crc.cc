// Debian's LevelDB works out its checksums without the processor's help. The linker sends its calls
// here instead; see CMakeLists.txt.
#include <isa-l/crc.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

extern "C" uint32_t ExtendCrc32c(uint32_t crc, char* data,
                                 size_t size) asm("__wrap__ZN7leveldb6crc32c6ExtendEjPKcm");

uint32_t ExtendCrc32c(uint32_t crc, char* data, size_t size) {
  constexpr size_t kMaxStep = 1 << 30;  // ISA-L takes an int.
  crc = ~crc;
  for (size_t done = 0; done < size; done += kMaxStep) {
    crc = crc32_iscsi(reinterpret_cast<unsigned char*>(data + done),
                      static_cast<int>(std::min(size - done, kMaxStep)), crc);
  }
  return ~crc;
}
