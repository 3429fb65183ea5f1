# A locale with a decimal comma, which few machines have installed. Without it, its test skips.
set(locales ${CMAKE_CURRENT_BINARY_DIR}/locales)
if(NOT EXISTS ${locales}/de_DE/LC_NUMERIC)
  file(MAKE_DIRECTORY ${locales})
  execute_process(COMMAND localedef -i de_DE -f ISO-8859-15 ${locales}/de_DE ERROR_QUIET)
endif()
target_compile_definitions(test_pitfalls_values PRIVATE LOCALES="${locales}")
