#include <regiondb/client.h>

#include <iostream>

int main(int argc, char** argv) {
  using namespace regiondb;
  // value() and OrDie() end the program on an error; ok() lets you handle it.
  const Client client = Client::Connect(argc > 1 ? argv[1] : "127.0.0.1:7421").value();
  const Status created = client.admin().CreateTable({.name = "hello", .split_keys = {"m"}});
  if (created.code() != StatusCode::kAlreadyExists) created.OrDie();

  const Table table = client.OpenTable("hello").value();
  table.Put("ada", "f:born", "1815").OrDie();
  table.Put("turing", "f:born", "1912").OrDie();
  for (const Row& row : table.Scan({.start = "a", .stop = "z"})) {
    std::cout << row.key() << " was born in " << row.Value("f:born").value_or("?") << "\n";
  }
}
