#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

#include "base/status.h"

struct sqlite3;
struct sqlite3_stmt;

namespace ptop {

// One SQLite connection, for one thread at a time. Damage is a DataLoss error.
class Database {
 public:
  using Value = std::variant<int64_t, std::string_view>;
  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    int64_t Number(int column) const;
    std::string_view Bytes(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  // Opening and closing leave the file as it is, until AllowCheckpointOnClose.
  static StatusOr<Database> Open(const std::string& path);
  void AllowCheckpointOnClose();
  // Reads the file and its log. It writes, makes and locks nothing, so it needs no room on the disk, and it
  // is for the caller to see that no writer changed the files meanwhile.
  static StatusOr<Database> OpenReadOnly(const std::string& path);

  // Whether the file or its log has been removed or replaced since NoteFiles.
  bool Displaced() const { return FilesAt(path_) != files_; }
  void NoteFiles() { files_ = FilesAt(path_); }

  Status Script(const std::string& statements);
  Status Run(std::string_view sql, std::initializer_list<Value> values = {},
             const std::function<void(const Row&)>& each_row = nullptr);
  // The first column of the last row; zero if that is null or there is none.
  StatusOr<int64_t> Number(std::string_view sql, std::initializer_list<Value> values = {});
  Status Transaction(const std::function<Status()>& work);

 private:
  struct Closer {
    void operator()(sqlite3* connection) const;
  };

  using FileIds = std::array<uint64_t, 4>;

  static FileIds FilesAt(const std::string& path);
  static StatusOr<Database> Connect(const std::string& name, int flags, const char* vfs);
  Status Check(int result) const;

  std::unique_ptr<sqlite3, Closer> connection_;
  std::string path_;
  FileIds files_{};
};

}  // namespace ptop
