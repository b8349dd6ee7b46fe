#include "regionserver/region_server.h"

int main(int argc, char** argv) {
  return regiondb::RunDaemon(argc, argv, regiondb::StartRegionServer);
}
