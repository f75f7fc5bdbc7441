find_package(Threads REQUIRED)
find_package(spdlog REQUIRED)
find_package(ZLIB REQUIRED)

find_package(PkgConfig REQUIRED)
pkg_check_modules(BPF REQUIRED IMPORTED_TARGET libbpf)
pkg_check_modules(CAPSTONE REQUIRED IMPORTED_TARGET capstone)
pkg_check_modules(DEFLATE REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(DW REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(LZMA REQUIRED IMPORTED_TARGET liblzma)
pkg_check_modules(NCURSES REQUIRED IMPORTED_TARGET ncursesw)
pkg_check_modules(OPENSSL REQUIRED IMPORTED_TARGET openssl)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(UNWIND REQUIRED IMPORTED_TARGET libunwind-generic)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

# Abseil comes as dozens of small libraries, and loading them is a good part of start-up. So its archives are
# used where the distribution has them.
find_library(ABSEIL_STATUS_ARCHIVE libabsl_status.a)
if(ABSEIL_STATUS_ARCHIVE)
  cmake_path(GET ABSEIL_STATUS_ARCHIVE PARENT_PATH archive_folder)
  file(GLOB archives ${archive_folder}/libabsl_*.a)
  # As one item, which CMake leaves in this order.
  list(JOIN archives " " archives)
  set(ABSEIL_LIBRARIES "-Wl,--start-group ${archives} -Wl,--end-group")
else()
  find_package(absl REQUIRED)
  set(ABSEIL_LIBRARIES absl::flat_hash_map absl::flat_hash_set absl::statusor absl::strings absl::time)
endif()

find_library(IBERTY_LIBRARY iberty REQUIRED)
find_library(PFM_LIBRARY pfm REQUIRED)
