#include "execd/signals.h"

#include <sys/signalfd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <system_error>

namespace rdmastat {
namespace {

sigset_t signal_set(std::initializer_list<int> numbers) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  return set;
}

timespec time_until(Instant deadline) {
  const auto left = std::max(deadline - Clock::now(), Duration::zero());
  const auto seconds = std::chrono::floor<std::chrono::seconds>(left);
  return {.tv_sec = seconds.count(), .tv_nsec = std::chrono::nanoseconds(left - seconds).count()};
}

}  // namespace

void mask_signals(int how, std::initializer_list<int> numbers) {
  const sigset_t set = signal_set(numbers);
  ::pthread_sigmask(how, &set, nullptr);
}

Signals::Signals(std::initializer_list<int> numbers) {
  mask_signals(SIG_BLOCK, numbers);
  const sigset_t set = signal_set(numbers);
  queue_ = Fd(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!queue_) throw std::system_error(errno, std::generic_category(), "signalfd");
}

int Signals::take() {
  signalfd_siginfo signal{};
  return ::read(queue_.get(), &signal, sizeof signal) > 0 ? static_cast<int>(signal.ssi_signo) : 0;
}

bool poll_until(std::span<pollfd> descriptors, std::optional<Instant> deadline) {
  while (true) {
    const timespec left = deadline ? time_until(*deadline) : timespec{};
    const int ready =
        ::ppoll(descriptors.data(), descriptors.size(), deadline ? &left : nullptr, nullptr);
    if (ready >= 0) return ready > 0;
    if (errno != EINTR) throw std::system_error(errno, std::generic_category(), "poll");
  }
}

}  // namespace rdmastat
