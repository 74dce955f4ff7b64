#pragma once

#include <boost/property_tree/ptree.hpp>
#include <string>
#include <vector>

#include "config/config.h"

namespace rdmastat {

// The lines of every <Plugin rdma> block so far. An error is a whole message.
class Blocks {
 public:
  Parsed<void> add_line(const std::string& key, const std::vector<std::string>& values);
  Parsed<Config> config() const;

 private:
  boost::property_tree::ptree lines_;
  bool ignore_selected_ = false;
};

}  // namespace rdmastat
