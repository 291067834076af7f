# What differs between a build for Linux and one for Windows, beside the folders named after them.
if(WIN32)
  set(other_platform posix)
  set(system_libraries ntdll psapi)
  set(socket_libraries ws2_32 mswsock)
  set(static_runtime -static)
  # src/os/windows/library.cpp pins the library instead.
  set(never_unloaded "")
  # Windows 10. Asio's completion ports would need the sockets closed before the process ends.
  add_compile_definitions(_WIN32_WINNT=0x0A00 NOMINMAX WIN32_LEAN_AND_MEAN BOOST_ASIO_DISABLE_IOCP)
  # A folder's unit has more sections than the usual object format counts.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wa,-mbig-obj>)
  # GCC would rely on the registers that its own copy of an inline function keeps, though the linker may take another.
  add_compile_options(-fno-ipa-ra)
  # Programs look for gpufacts.dll, and libgpufacts.a is the C++ library.
  set(CMAKE_SHARED_LIBRARY_PREFIX "")
else()
  set(other_platform windows)
  set(system_libraries ${CMAKE_DL_LIBS})
  set(socket_libraries "")
  # Never -static, which breaks dlopen.
  set(static_runtime -static-libstdc++ -static-libgcc)
  set(never_unloaded LINKER:-z,nodelete)
  # With MinGW, sections of their own only make the files larger.
  add_compile_options(-ffunction-sections -fdata-sections)
endif()
