#include "tests/daemon/fixtures.h"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/spdlog.h>
#include <sys/eventfd.h>

#include <random>

#include "base/files.h"
#include "base/text.h"
#include "base/time_range.h"
#include "tests/support/subprocess.h"

namespace ptop {

Profile TestProfile(const std::vector<TestStack>& stacks, TimeRange range) {
  const auto names = std::make_shared<Names>();
  const ModuleId module = names->Intern(Module{"app", "/bin/app"});
  const StringId process = names->Intern("app");
  Profile::Event event{
      .description = {"cpu-clock", Unit::kCpuNanoseconds, true, kNanosPerSecond / kSamplePeriod}};
  for (const TestStack& stack : stacks) {
    const std::vector<std::string_view> path = Split(stack.path, ';');
    const Context context{
        .pid = stack.pid, .comm = process, .process = process, .cgroup = names->Intern(stack.cgroup)};
    event.stacks.push_back({names->Intern(context), static_cast<uint32_t>(event.frames.size()),
                            static_cast<uint32_t>(path.size()), stack.samples,
                            stack.samples * kSamplePeriod});
    for (auto name = path.rbegin(); name != path.rend(); ++name) {
      event.frames.push_back(names->Intern(Frame{names->Intern(Function{module, names->Intern(*name)})}));
    }
    event.counts += {.samples = stack.samples, .period = stack.samples * kSamplePeriod};
  }
  return {names, {event}, range.begin_epoch_nanos, static_cast<uint64_t>(NanosIn(range))};
}

PackedProfile TestPiece(const std::vector<TestStack>& stacks, TimeRange range,
                        std::optional<int64_t> boot_nanos) {
  return MakePiece(TestProfile(stacks, range), range, boot_nanos.value_or(Moment::Now().boot));
}

std::vector<TestStack> NoisyStacks(size_t count, unsigned seed) {
  std::mt19937_64 random(seed);
  std::vector<TestStack> stacks(count);
  for (TestStack& stack : stacks) {
    stack.path = fmt::format("main;f{:x};g{:x};h{:x}", random(), random(), random());
    stack.pid = static_cast<int>(random() % 100'000);
  }
  return stacks;
}

void AddInterval(History& history, const PackedProfile& piece) {
  EXPECT_TRUE(history.AddSlice(piece).ok());
  EXPECT_TRUE(history.CloseInterval().ok());
}

uint64_t SamplesIn(const Profile& profile) {
  uint64_t samples = 0;
  for (const Profile::Stack& stack : profile.events.at(0).stacks) samples += stack.samples;
  EXPECT_EQ(samples, profile.events[0].counts.samples);
  return samples;
}

uint64_t SamplesIn(History& history, TimeRange range) {
  const History::Window window = history.Cover(range).value();
  uint64_t samples = 0;
  for (const StoredProfile& span : window.stored)
    samples += SamplesIn(UnpackProfile(history.ProfileOf(span).value()).value());
  for (const PackedProfile& piece : window.unwritten)
    samples += SamplesIn(UnpackProfile(*piece.packed).value());
  return samples;
}

FedFeed::FedFeed(const std::vector<Note>& notes) : stop_(eventfd(0, EFD_CLOEXEC)) {
  thread_ = std::thread([this, notes] {
    std::array<pollfd, 2> fds = {{{stop_.get(), POLLIN, 0}, {feed.demand_fd(), POLLIN, 0}}};
    while (poll(fds.data(), fds.size(), -1) > 0 && fds[0].revents == 0) {
      feed.BeginSlice();
      const int64_t now = Moment::Now().wall;
      feed.Publish(TestPiece({{"main;live", 10}}, {now - kSecond, now}),
                   {.title = "whole machine", .live = true, .notes = notes});
    }
  });
}

FedFeed::~FedFeed() {
  eventfd_write(stop_.get(), 1);
  thread_.join();
}

struct CapturedLog::State {
  TempDir directory;
  std::shared_ptr<spdlog::logger> previous = spdlog::default_logger();
};

CapturedLog::CapturedLog() : state_(std::make_unique<State>()) {
  const auto file = std::make_shared<spdlog::sinks::basic_file_sink_mt>(state_->directory / "log");
  spdlog::set_default_logger(std::make_shared<spdlog::logger>("test", file));
  spdlog::flush_on(spdlog::level::trace);
}

CapturedLog::~CapturedLog() { spdlog::set_default_logger(state_->previous); }

std::string CapturedLog::text() const { return ReadFile(state_->directory / "log").value(); }

bool CapturedLog::Shows(const std::string& part) const {
  return Eventually([&] { return text().find(part) != std::string::npos; });
}

}  // namespace ptop
