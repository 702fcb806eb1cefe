// The gRPC service bireme.v1.Rsa.
#pragma once

#include <grpcpp/impl/service_type.h>

#include <memory>

#include "bireme/v1/bireme.pb.h"
#include "service/server/rpc/streams.h"

namespace bireme {

// The first two must outlive the service. `info` is given out with what changes filled in.
std::unique_ptr<grpc::Service> MakeBiremeApi(const Backend& backend, Streams& streams,
                                             const Engine& engine, const Capacity& capacity);

}  // namespace bireme
