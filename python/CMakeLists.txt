set(package_files FILES_MATCHING
    PATTERN "*.py" PATTERN "*.pyi" PATTERN py.typed
    PATTERN "*.onnx" PATTERN "*.sigmf-*" PATTERN "*.md" PATTERN "*.j2" PATTERN "*.json"
    PATTERN __pycache__ EXCLUDE PATTERN ".*_cache" EXCLUDE PATTERN bindings EXCLUDE
)
install(DIRECTORY arraylab arraylearn_cli DESTINATION ${ARRAYLEARN_PYTHON_DIR} ${package_files})

if(ENABLE_BLOCKS)
    add_subdirectory(arraylearn)
endif()

# pip installs the dependencies in pyproject.toml itself.
if(NOT SKBUILD)
    foreach(module click jinja2 matplotlib onnxruntime rich scipy)
        execute_process(COMMAND ${PYTHON_EXECUTABLE} -c "import ${module}"
            RESULT_VARIABLE missing ERROR_QUIET
        )
        if(missing)
            message(WARNING "${PYTHON_EXECUTABLE} needs ${module}; see docs/installing.md")
        endif()
    endforeach()
endif()
