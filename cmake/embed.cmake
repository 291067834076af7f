# Makes a text file includable as a string literal, under its own name with ".inc" added.
function(embed_text target path)
  get_filename_component(name ${path} NAME)
  file(READ ${path} text)
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.inc
    CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded)
endfunction()

# Defines the symbols NAME_start and NAME_end around the bytes of a library that the build makes.
function(embed_library target name library)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.cpp)
  set(file ${CMAKE_CURRENT_BINARY_DIR}/lib${library}.so)
  set_target_properties(${library} PROPERTIES LIBRARY_OUTPUT_DIRECTORY $<1:${CMAKE_CURRENT_BINARY_DIR}>)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[asm(R"(.pushsection .rodata
.globl @name@_start, @name@_end
@name@_start: .incbin "@file@"
@name@_end: .popsection)");
]])
  target_sources(${target} PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${file} SKIP_UNITY_BUILD_INCLUSION ON)
  add_dependencies(${target} ${library})
endfunction()

# The same symbols, for a system on which that library cannot be built.
function(embed_nothing target name)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[asm(".globl @name@_start, @name@_end; @name@_start: @name@_end:");
]])
  target_sources(${target} PRIVATE ${source})
endfunction()
