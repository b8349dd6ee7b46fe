// The least that a call can cost: the floor that reads are measured against.
namespace cpp regiondb.wire

service Echo {
  binary Repeat(1: binary data)
}
