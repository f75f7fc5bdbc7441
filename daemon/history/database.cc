#include "daemon/history/database.h"

#include <fcntl.h>
#include <sqlite3.h>

#include <cerrno>

#include "base/unique_fd.h"

namespace ptop {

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
  sqlite3* connection = nullptr;
  const int result =
      sqlite3_open_v2(path.c_str(), &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  Database database;
  database.connection_.reset(connection);
  RETURN_IF_ERROR(database.Check(result));
  sqlite3_db_config(connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  sqlite3_busy_timeout(connection, 1000);
  return database;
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
