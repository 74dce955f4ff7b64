#pragma once

namespace rdmastat {

// A pipe, or a socket that stands in for one.
bool is_pipe(int descriptor);

// Opens /dev/null in place of a closed standard stream, whose number a counter would get.
void open_missing_streams();

// Waits briefly until what is in the output pipes has been read. Telegraf closes the pipes of a
// process that has exited without reading the rest.
void drain_output();

// While it lives, a full output pipe gives EAGAIN. The flag is shared with whoever else writes to
// that pipe, so it is put back.
class NonBlockingOutput {
 public:
  NonBlockingOutput();
  NonBlockingOutput(const NonBlockingOutput&) = delete;
  NonBlockingOutput& operator=(const NonBlockingOutput&) = delete;
  ~NonBlockingOutput();

 private:
  int flags_;
};

}  // namespace rdmastat
