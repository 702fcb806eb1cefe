set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(job_tap MODULE job_tap.cc)
add_library(server_tap MODULE server_tap.cc)
foreach(tap job_tap server_tap)
  target_include_directories(${tap} PRIVATE ${BIREME_ROOT})
  # ASan calls mkdir while it starts, when instrumented code cannot run yet.
  target_compile_options(${tap} PRIVATE -fno-sanitize=all)
  target_link_libraries(${tap} PRIVATE ${CMAKE_DL_LIBS})
endforeach()

add_executable(noisy-ranks noisy_ranks.cc)
target_link_libraries(noisy-ranks PRIVATE bireme_ranks)
