find_package(GTest 1.12 REQUIRED CONFIG)

# Tests spend their time being compiled, not run.
add_compile_options(-O0)
add_custom_target(unit-tests)

add_library(test_support STATIC support/fleet.cc support/loopback.cc
            support/temp_folder.cc support/yarn_rig.cc)
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC hpa http_server sources_poller sources_yarn
                      GTest::gmock)

# Makes bin/NAME of the tests in FOLDERS.
function(unit_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;LIBRARIES")
  list(TRANSFORM arg_FOLDERS APPEND "/*_test.cc")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${arg_FOLDERS})
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} test_support GTest::gmock_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin)
  add_dependencies(unit-tests ${name})
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

unit_tests(threaded_tests FOLDERS base os telemetry tls http kube sources/poller sources/inference
                   sources/yarn history
           LIBRARIES history kube_access kube_registration sources_inference)
target_sources(threaded_tests PRIVATE support/tsan_suppressions.cc)
set_source_files_properties(support/tsan_suppressions.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# The first has no threads, and Debian does not build the second's gRPC for ThreadSanitizer.
if(NOT USAGE_ADAPTER_TSAN)
  unit_tests(pure_tests
             FOLDERS model snapshots query hpa simulate config sources/common sources/dcgm
                     sources/prometheus sources/gridengine sources/kueue report check replay
             LIBRARIES replay sources_dcgm sources_prometheus sources_gridengine
                       sources_kueue)
  add_subdirectory(fuzz)
  unit_tests(grpc_tests FOLDERS google sources/cloud_monitoring passthrough router on_call api app fuzz
             LIBRARIES app fuzz_targets)
endif()
