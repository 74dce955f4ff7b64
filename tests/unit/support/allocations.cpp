#include "support/allocations.h"

#include <atomic>
#include <cstdlib>
#include <new>
#include <stdexcept>

#ifdef WITH_THREAD_SANITIZER

std::size_t rdmastat::allocation_count() {
  throw std::logic_error("ThreadSanitizer's operator new cannot be replaced");
}

#else

namespace rdmastat {
namespace {

std::atomic<std::size_t> allocations_so_far;

void* counted_malloc(std::size_t bytes) {
  allocations_so_far.fetch_add(1, std::memory_order_relaxed);
  return std::malloc(bytes == 0 ? 1 : bytes);
}

}  // namespace

std::size_t allocation_count() { return allocations_so_far.load(std::memory_order_relaxed); }

}  // namespace rdmastat

// A sanitizer's forms do not fall back on one another as the library's do, so each is replaced.
void* operator new(std::size_t bytes) {
  if (void* memory = rdmastat::counted_malloc(bytes)) return memory;
  throw std::bad_alloc();
}
void* operator new[](std::size_t bytes) { return ::operator new(bytes); }
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return rdmastat::counted_malloc(bytes);
}
void* operator new[](std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return rdmastat::counted_malloc(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete[](void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
void operator delete[](void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

#endif
