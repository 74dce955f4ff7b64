#pragma once

#include <optional>

#include "execd/signals.h"

namespace rdmastat {

// What Telegraf asks for, by signals and on standard input. Triggers that are waiting merge.
class Requests {
 public:
  Requests();

  // Standard input is read only where it is a pipe: reading a terminal stops a background job.
  bool has_input() const { return input_ >= 0; }

  // Sleeps until something arrives, or the deadline.
  void wait(std::optional<Instant> deadline);

  // Sleeps until standard output has room or a stop is asked for; false at the deadline. Lines
  // stay in their pipe, which bounds them.
  bool wait_for_room(std::optional<Instant> deadline);

  // Tells whether a trigger has come since the last call.
  bool take_trigger();

  // No trigger is left to be served.
  bool is_finished() const { return terminated_ || (stopping_ && !has_input() && !triggered_); }

  // The input has been closed, or SIGINT or SIGTERM has come.
  bool is_stopping() const { return stopping_; }
  bool is_terminated() const { return terminated_; }

 private:
  void read_input();
  void read_signals();

  Signals signals_;
  int input_;
  bool triggered_ = false;
  bool stopping_ = false;
  bool terminated_ = false;
};

}  // namespace rdmastat
