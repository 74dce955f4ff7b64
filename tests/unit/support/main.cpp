#include <gmock/gmock.h>

#include <cstdlib>

int main(int argc, char** argv) {
  // Every run tries the same cases, unless RC_PARAMS asks for others.
  ::setenv("RC_PARAMS", "seed=1 max_success=300", 0);
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
