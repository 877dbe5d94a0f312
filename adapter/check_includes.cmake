# cmake -DFILES=... -DFOLDERS=... -DPURE=... -P check_includes.cmake
#
# Fails if one of FILES includes a header from outside FOLDERS, or, with PURE, one that does I/O.
# The compiler cannot tell, since all of adapter/ is on one include path.

cmake_minimum_required(VERSION 3.25)

set(io "fstream|iostream|filesystem|cstdio|thread|future|(stdio|unistd|fcntl|poll|spawn)\\.h|sys/.*")
foreach(file IN LISTS FILES)
  file(STRINGS ${file} includes REGEX "^#include ")
  foreach(line IN LISTS includes)
    if(line MATCHES "\"(.*)/[^/]*\"" AND NOT CMAKE_MATCH_1 IN_LIST FOLDERS)
      message(SEND_ERROR "${file}: its folder does not depend on ${CMAKE_MATCH_1}/: ${line}")
    elseif(PURE AND line MATCHES "<(${io}|absl/time/clock\\.h)>")
      message(SEND_ERROR "${file}: its folder does no I/O, and reads no clock: ${line}")
    endif()
  endforeach()
endforeach()
