#pragma once

#include <semaphore.h>

#include <functional>
#include <thread>

#include "collect/lane.h"

namespace rdmastat {

// A thread of the pool. Its members are guarded by the pool's mutex.
class WorkerThread {
 public:
  WorkerThread();
  WorkerThread(const WorkerThread&) = delete;
  WorkerThread& operator=(const WorkerThread&) = delete;
  ~WorkerThread();

  // With all signals blocked, so that the host's never land on it.
  void start(std::function<void()> body);

  // These two need no mutex. A wake() that comes first is not lost.
  void sleep();
  void wake();

  std::thread thread;
  bool is_asleep = false;
  std::shared_ptr<Lane> lane;  // the one that it runs
  Duration expected{};         // for that lane

 private:
  sem_t wakeups_{};  // std::binary_semaphore spins and yields before it sleeps
};

}  // namespace rdmastat
