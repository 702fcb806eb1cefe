// Translates the messages of bireme.v1 to and from the server's own types.
#pragma once

#include "bireme/v1/bireme.pb.h"
#include "service/server/call.h"

namespace bireme {

Result<PlainRequest> ToPlain(const v1::SignRequest& request);
Result<PlainRequest> ToPlain(const v1::SignBatchRequest& request);
Result<PlainRequest> ToPlain(const v1::DecryptRequest& request);
Result<PlainRequest> ToPlain(const v1::DecryptBatchRequest& request);
Result<PlainRequest> ToPlain(const v1::BlindSignBatchRequest& request);

Result<v1::SignResponse> ToSignResponse(const Call& call);
Result<v1::DecryptResponse> ToDecryptResponse(const Call& call);
Result<v1::BatchResponse> ToBatchResponse(const Call& call, size_t items_in_flight);
v1::BatchResponse ToRefusal(const Status& failure);

}  // namespace bireme
