#include "gateway/gateway.h"

int main(int argc, char** argv) {
  return regiondb::RunDaemon(argc, argv, regiondb::gateway::StartGateway);
}
