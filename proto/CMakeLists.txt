# Messages and stubs, included as "bireme/v1/bireme.grpc.pb.h".
add_library(bireme_proto STATIC bireme/v1/bireme.proto)
target_link_libraries(bireme_proto PUBLIC protobuf::libprotobuf gRPC::grpc++)
target_include_directories(bireme_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(bireme_proto PRIVATE -w)

protobuf_generate(TARGET bireme_proto LANGUAGE cpp)
get_target_property(grpc_plugin gRPC::grpc_cpp_plugin LOCATION)
protobuf_generate(TARGET bireme_proto LANGUAGE grpc
  GENERATE_EXTENSIONS .grpc.pb.h .grpc.pb.cc PLUGIN "protoc-gen-grpc=${grpc_plugin}")
