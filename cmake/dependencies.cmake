# Finds every dependency before it complains, so that one line installs all that are missing.
set(missing_packages "")
function(require_package package)
  foreach(found IN LISTS ARGN)
    if(NOT ${found})
      set(missing_packages "${missing_packages} ${package}" PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

find_path(FMT_INCLUDE_DIR fmt/format.h)
require_package(libfmt-dev FMT_INCLUDE_DIR)
find_path(JSON_INCLUDE_DIR nlohmann/json.hpp)
require_package(nlohmann-json3-dev JSON_INCLUDE_DIR)
# pugixml, ncurses, SQLite and zlib are static, so that the binary needs only glibc.
find_path(PUGIXML_INCLUDE_DIR pugixml.hpp)
find_library(PUGIXML_LIBRARY libpugixml.a)
require_package(libpugixml-dev PUGIXML_INCLUDE_DIR PUGIXML_LIBRARY)
# Only Boost's headers are used.
find_path(BOOST_INCLUDE_DIR boost/locale/encoding_utf.hpp)
require_package(libboost-dev BOOST_INCLUDE_DIR)

if(GPUFACTS_COMMAND AND NOT WIN32)
  find_library(NCURSES_LIBRARY libncursesw.a)
  find_library(TINFO_LIBRARY libtinfo.a)
  require_package(libncurses-dev NCURSES_LIBRARY TINFO_LIBRARY)
endif()
if(GPUFACTS_COMMAND)
  find_path(SQLITE_INCLUDE_DIR sqlite3.h)
  find_library(SQLITE_LIBRARY libsqlite3.a)
  require_package(libsqlite3-dev SQLITE_INCLUDE_DIR SQLITE_LIBRARY)
  # Debian's archive is not position-independent. In the library, it would keep users from making shared objects.
  find_path(ZLIB_INCLUDE_DIR zlib.h)
  find_library(ZLIB_LIBRARY libz.a)
  require_package(zlib1g-dev ZLIB_INCLUDE_DIR ZLIB_LIBRARY)
endif()

if(missing_packages)
  message(FATAL_ERROR "gpufacts lacks libraries to build with. On Debian or Ubuntu, run:\n"
    "  sudo apt-get install${missing_packages}")
endif()
