#pragma once

#include <string>

namespace rdmastat {

// Whether a short POSIX extended expression could take glibc minutes or gigabytes. It need not
// be valid: that is for regcomp to say.
bool is_too_costly(const std::string& regex);

}  // namespace rdmastat
