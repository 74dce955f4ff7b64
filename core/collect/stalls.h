#pragma once

#include "collect/device.h"

namespace rdmastat {

// Tells which devices are to blame for the reads that are stuck. Every caller waits behind the one
// that holds RTNL, so of those only the first counts, unless others got through.
class Stalls {
 public:
  explicit Stalls(const Lanes& lanes);

  // Null if the device answers.
  const Feed* stuck_feed(const Device& device) const;

 private:
  const Lane* first_under_rtnl_ = nullptr;
  bool is_rtnl_free_ = false;
};

}  // namespace rdmastat
