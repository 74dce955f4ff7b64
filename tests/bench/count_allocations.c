/* Preloaded, it counts heap allocations in the first 8 bytes of the file $ALLOCATION_COUNT. */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* old, size_t size);
void* __libc_memalign(size_t alignment, size_t size);

static atomic_ulong before_start;
static atomic_ulong* counter = &before_start;

__attribute__((constructor)) static void map_counter(void) {
  const int file = open(getenv("ALLOCATION_COUNT"), O_RDWR);
  counter = mmap(NULL, sizeof(*counter), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
}

void* malloc(size_t size) {
  ++*counter;
  return __libc_malloc(size);
}
void* calloc(size_t count, size_t size) {
  ++*counter;
  return __libc_calloc(count, size);
}
void* realloc(void* old, size_t size) {
  ++*counter;
  return __libc_realloc(old, size);
}
void* aligned_alloc(size_t align, size_t size) {
  ++*counter;
  return __libc_memalign(align, size);
}
