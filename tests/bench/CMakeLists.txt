# The programs that the benchmarks run. No test runs them.
add_executable(records-bench records.cc)
target_link_libraries(records-bench PRIVATE bireme_measure)

add_executable(peers-bench multiply_limit.cc peers.cc peers_main.cc)
target_link_libraries(peers-bench PRIVATE
  bireme_bench bireme_test_support CLI11::CLI11 ${CMAKE_DL_LIBS})
bireme_unity(peers-bench)

if(BIREME_GRPC)
  add_executable(plain-server plain_server.cc)
  add_executable(service-load load.cc load_main.cc)
  foreach(program plain-server service-load)
    target_link_libraries(${program} PRIVATE
      bireme_base bireme_proto absl::synchronization CLI11::CLI11 nlohmann_json::nlohmann_json)
  endforeach()

  add_executable(stub-server stub_server.cc)
  target_link_libraries(stub-server PRIVATE bireme_server)

  add_executable(pkcs11-speed pkcs11_speed.cc)
  target_link_libraries(pkcs11-speed PRIVATE bireme_cryptoki Threads::Threads)
endif()
