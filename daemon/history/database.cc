#include "daemon/history/database.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include <cerrno>

#include "base/unique_fd.h"

namespace ptop {

namespace {

// Even for a read-only connection, SQLite opens the log for writing, sets its owner, and removes a stale one.
// This file layer is SQLite's lock-free one with those steps taken out.
const char* ReadOnlyVfs() {
  static sqlite3_vfs* const unlocked = sqlite3_vfs_find("unix-none");
  static const char* const name = [] {
    static sqlite3_vfs vfs = *unlocked;
    vfs.zName = "ptop-read-only";
    vfs.xOpen = [](sqlite3_vfs*, const char* path, sqlite3_file* file, int, int* flags) {
      if (path == nullptr) return SQLITE_CANTOPEN;
      return unlocked->xOpen(unlocked, path, file, SQLITE_OPEN_READONLY | SQLITE_OPEN_MAIN_DB, flags);
    };
    vfs.xDelete = [](sqlite3_vfs*, const char*, int) { return SQLITE_OK; };
    sqlite3_vfs_register(&vfs, /*makeDflt=*/0);
    return vfs.zName;
  }();
  return name;
}

// Whether it is there and has content. SQLite's own errors name neither the file nor the cause.
StatusOr<bool> HasReadableContent(const std::string& path) {
  struct stat file {};
  if (stat(path.c_str(), &file) != 0 && errno == ENOENT) return false;
  if (faccessat(AT_FDCWD, path.c_str(), R_OK, AT_EACCESS) != 0) {
    return absl::Status(
        errno == EACCES ? absl::StatusCode::kPermissionDenied : absl::StatusCode::kUnavailable,
        fmt::format("cannot open {}: {}", path, ErrnoText(errno)));
  }
  if (!S_ISREG(file.st_mode)) return Failure("{} is not a regular file", path);
  return file.st_size != 0;
}

std::string SqliteUriOf(const std::string& path) {
  std::string uri = "file:";
  for (const unsigned char byte : path) uri += fmt::format("%{:02x}", byte);
  return uri;
}

}  // namespace

int64_t Database::Row::Number(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Database::Row::Bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {data, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

void Database::Closer::operator()(sqlite3* connection) const { sqlite3_close(connection); }

StatusOr<Database> Database::Open(const std::string& path) {
  // SQLite would make it readable by all, and gives its journals the same mode.
  if (!UniqueFd(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)).valid()) {
    return absl::Status(
        errno == EACCES ? absl::StatusCode::kPermissionDenied : absl::StatusCode::kUnavailable,
        fmt::format("cannot open {}: {}", path, ErrnoText(errno)));
  }
  ASSIGN_OR_RETURN(Database database, Connect(SqliteUriOf(path), SQLITE_OPEN_READWRITE, nullptr));
  database.path_ = path;
  return database;
}

StatusOr<Database> Database::OpenReadOnly(const std::string& path) {
  ASSIGN_OR_RETURN(const bool has_content, HasReadableContent(path));
  if (!has_content) return absl::NotFoundError(fmt::format("{} is missing or empty", path));
  ASSIGN_OR_RETURN(const bool has_log, HasReadableContent(path + "-wal"));
  ASSIGN_OR_RETURN(Database database, Connect(SqliteUriOf(path) + (has_log ? "" : "?immutable=1"),
                                              SQLITE_OPEN_READONLY, ReadOnlyVfs()));
  // The file may come from anywhere, and a view in place of a table could run without end.
  sqlite3_db_config(database.connection_.get(), SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
  // In this mode the log's index is built in memory, and not in a file beside it.
  RETURN_IF_ERROR(database.Script("PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY"));
  return database;
}

StatusOr<Database> Database::Connect(const std::string& name, int flags, const char* vfs) {
  sqlite3* connection = nullptr;
  const int result =
      sqlite3_open_v2(name.c_str(), &connection, flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, vfs);
  Database database;
  database.connection_.reset(connection);
  RETURN_IF_ERROR(database.Check(result));
  sqlite3_db_config(connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  sqlite3_busy_timeout(connection, 1000);
  return database;
}

Database::FileIds Database::FilesAt(const std::string& path) {
  struct stat file {
  }, log{};
  stat(path.c_str(), &file);
  stat((path + "-wal").c_str(), &log);
  return {file.st_dev, file.st_ino, log.st_dev, log.st_ino};
}

void Database::AllowCheckpointOnClose() {
  sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
}

Status Database::Check(int result) const {
  if (result == SQLITE_OK || result == SQLITE_DONE) return OkStatus();
  const char* message = sqlite3_errmsg(connection_.get());
  // The statements are fixed, so a plain error or a broken constraint means that the tables are not as
  // written.
  const bool damaged = result == SQLITE_CORRUPT || result == SQLITE_NOTADB || result == SQLITE_ERROR ||
                       result == SQLITE_CONSTRAINT;
  if (damaged) return absl::DataLossError(message);
  return absl::UnavailableError(result == SQLITE_FULL ? "the disk is full" : message);
}

Status Database::Script(const std::string& statements) {
  return Check(sqlite3_exec(connection_.get(), statements.c_str(), nullptr, nullptr, nullptr));
}

Status Database::Run(std::string_view sql, std::initializer_list<Value> values,
                     const std::function<void(const Row&)>& each_row) {
  sqlite3_stmt* statement = nullptr;
  RETURN_IF_ERROR(Check(sqlite3_prepare_v2(connection_.get(), sql.data(), sql.size(), &statement, nullptr)));
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> finalize(statement, sqlite3_finalize);
  int index = 0;
  for (const Value& value : values) {
    const auto* bytes = std::get_if<std::string_view>(&value);
    RETURN_IF_ERROR(Check(bytes ? sqlite3_bind_blob(statement, ++index, bytes->data(), bytes->size(), nullptr)
                                : sqlite3_bind_int64(statement, ++index, std::get<int64_t>(value))));
  }
  int result = 0;
  while ((result = sqlite3_step(statement)) == SQLITE_ROW) {
    if (each_row) each_row(Row(statement));
  }
  return Check(result);
}

StatusOr<int64_t> Database::Number(std::string_view sql, std::initializer_list<Value> values) {
  int64_t number = 0;
  RETURN_IF_ERROR(Run(sql, values, [&](const Row& row) { number = row.Number(0); }));
  return number;
}

Status Database::Transaction(const std::function<Status()>& work) {
  RETURN_IF_ERROR(Script("BEGIN IMMEDIATE"));
  Status status = work();
  if (status.ok()) status = Script("COMMIT");
  if (sqlite3_get_autocommit(connection_.get()) == 0) Script("ROLLBACK").IgnoreError();
  return status;
}

}  // namespace ptop
