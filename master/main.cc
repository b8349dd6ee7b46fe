#include "master/master.h"

int main(int argc, char** argv) { return regiondb::RunDaemon(argc, argv, regiondb::StartMaster); }
