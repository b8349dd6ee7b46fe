#include "common/process/worker.h"

#include <pthread.h>

#include <utility>

namespace regiondb {

void Worker::Start(const char* name, Millis interval, std::function<void()> task) {
  thread_ = std::thread([this, name, interval, task = std::move(task)] {
    pthread_setname_np(pthread_self(), name);
    while (!stopping_) {
      next_wait_ = interval;
      task();
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, next_wait_, [this] { return woken_; });
      was_woken_ = std::exchange(woken_, false);
    }
  });
}

void Worker::Wake() {
  const std::lock_guard lock(mutex_);
  woken_ = true;
  changed_.notify_one();
}

void Worker::Stop() {
  stopping_ = true;
  Wake();
  if (thread_.joinable()) thread_.join();
}

}  // namespace regiondb
