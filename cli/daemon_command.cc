#include "cli/daemon_command.h"

#include "cli/daemon_config.h"
#include "daemon/systemd.h"

namespace ptop {
namespace {

class DaemonCommand : public Command {
 public:
  CommandInfo Info() const override {
    return {
        .name = "daemon",
        .summary = "sample without end, and keep the history",
        .description =
            "Samples the whole machine with stacks, and keeps a profile of every interval for ptop attach. "
            "It stays in the foreground; ptop.service runs it under systemd.\n"
            "The keys of /etc/ptop/ptop.conf are the long options below, which override them. That file also "
            "turns on export to Parca or Pyroscope. SIGHUP reads it again, and SIGTERM writes the open "
            "interval and stops.",
        .examples = {{"systemctl enable --now ptop", "As a service"},
                     {"ptop daemon --state-dir /srv/ptop --keep 30d --max-size 4G", "In the foreground"}}};
  }

  std::vector<OptionGroup> Options() override { return checked_.Options(); }

  // The first call that is made, and so before any file is read.
  Status ReadConfig(const Arguments&) override {
    systemd::LogToJournal();
    ASSIGN_OR_RETURN(helper_, SeparatePrivilege());
    return OkStatus();
  }

  StatusOr<int> Run(const Arguments& arguments) override {
    const auto load = [&] { return DaemonConfig::Load(arguments); };
    ASSIGN_OR_RETURN(const DaemonSettings settings, load());
    RETURN_IF_ERROR(RunDaemon(settings, load, *helper_));
    return 0;
  }

 private:
  DaemonConfig checked_;  // Only tries the command line's values; Load applies them.
  std::unique_ptr<EventHelper> helper_;
};

}  // namespace

std::unique_ptr<Command> MakeDaemonCommand() { return std::make_unique<DaemonCommand>(); }

}  // namespace ptop
