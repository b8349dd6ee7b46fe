#include "regiondb/mutation.h"

#include "common/operations.h"

namespace regiondb {

Mutation& Mutation::Put(std::string_view column, std::string_view value, Timestamp timestamp) {
  PutStep(steps_, {StepKind::kPut, column, timestamp, value});
  return *this;
}

Mutation& Mutation::DeleteRow(Timestamp up_to) {
  PutStep(steps_, {StepKind::kDeleteRow, "", up_to});
  return *this;
}

Mutation& Mutation::DeleteFamily(std::string_view family, Timestamp up_to) {
  PutStep(steps_, {StepKind::kDeleteFamily, family, up_to});
  return *this;
}

Mutation& Mutation::DeleteColumn(std::string_view column, Timestamp up_to) {
  PutStep(steps_, {StepKind::kDeleteColumn, column, up_to});
  return *this;
}

Mutation& Mutation::DeleteVersion(std::string_view column, Timestamp timestamp) {
  PutStep(steps_, {StepKind::kDeleteVersion, column, timestamp});
  return *this;
}

}  // namespace regiondb
