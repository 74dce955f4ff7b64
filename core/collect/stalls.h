#pragma once

#include "collect/device.h"

namespace rdmastat {

// Tells which devices are to blame for the reads that are stuck. Every caller waits behind the one
// that holds RTNL, so of those only the first counts, unless others got through. Nor does a read
// count that was started only shortly before the deadline.
class Stalls {
 public:
  Stalls(const Lanes& lanes, Duration timeout, Instant now);

  Stall of(const Device& device) const;

 private:
  Instant started_by_;
  const Lane* first_under_rtnl_ = nullptr;
  bool is_rtnl_free_ = false;
};

}  // namespace rdmastat
