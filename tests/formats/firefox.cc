#include <arpa/inet.h>
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sys/socket.h>

#include <map>
#include <nlohmann/json.hpp>
#include <optional>

#include "base/files.h"
#include "base/text.h"
#include "tests/formats/browser.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

// It takes a free port, looks up no host, and keeps no page alive for Back, so that Back restores forms.
constexpr const char* kFirefoxPreferences = R"(user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("browser.sessionhistory.max_total_viewers", 0);
)";

// WebDriver's characters for keys that type none.
std::string WebDriverKey(std::string_view key) {
  const std::map<std::string_view, const char*> special = {
      {"Backspace", "\ue003"}, {"Tab", "\ue004"},     {"Enter", "\ue006"},      {"Shift", "\ue008"},
      {"Control", "\ue009"},   {"Escape", "\ue00c"},  {"End", "\ue010"},        {"Home", "\ue011"},
      {"ArrowLeft", "\ue012"}, {"ArrowUp", "\ue013"}, {"ArrowRight", "\ue014"}, {"ArrowDown", "\ue015"}};
  const auto found = special.find(key);
  return std::string(found == special.end() ? key : found->second);
}

// Driven by Marionette, its own form of WebDriver: JSON after its length, over the loopback interface.
class Firefox : public Browser {
 public:
  Firefox() : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    directory_.Write("user.js", kFirefoxPreferences);
    process_ = std::make_unique<Subprocess>(
        std::vector<std::string>{
            "sh", "-c", "HOME=$PWD exec firefox-esr --headless --marionette --no-remote --profile ."},
        directory_.path());
    std::optional<uint16_t> port;
    const auto has_port = [&] {
      const StatusOr<std::string> text = ReadFile(directory_ / "MarionetteActivePort");
      return text.ok() && (port = ParseInteger<uint16_t>(Trim(*text)));
    };
    EXPECT_TRUE(Eventually(has_port, std::chrono::seconds(120))) << process_->err();
    const sockaddr_in address = {AF_INET, htons(port.value_or(0)), {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)), 0);
    Receive();
    Call("NewSession", nlohmann::json::object());
  }

  std::string Evaluate(const std::string& expression) override {
    const std::string script = "return Promise.resolve(" + expression + ").then(String)";
    const nlohmann::json value =
        Call("ExecuteScript", {{"script", script}, {"args", nlohmann::json::array()}})["value"];
    return value.is_null() ? "" : value.get<std::string>();  // It is null if the page went away meanwhile.
  }
  void Type(const std::string& text) override {
    for (const char letter : text) PressKey("", {&letter, 1});
  }
  void MoveTo(PagePoint point) override { Act("pointer", nlohmann::json::array({Move(point)})); }
  void Click(PagePoint point, int times) override {
    nlohmann::json actions = nlohmann::json::array({Move(point)});
    for (int count = 0; count < times; ++count) actions.insert(actions.end(), {Button("Down"), Button("Up")});
    Act("pointer", actions);
  }
  void Drag(PagePoint from, PagePoint to) override {
    Act("pointer", {Move(from), Button("Down"), Move(to), Button("Up")});
  }
  // Its window has a least width, of about 450.
  void Resize(int width, int height) override {
    Call("SetWindowRect",
         {{"width", width}, {"height", height + std::stoi(Evaluate("outerHeight - innerHeight"))}});
  }
  std::string TakeErrors() override { return Evaluate("document.body.dataset.errors ?? ''"); }

 private:
  void Navigate(const std::string& address) override { Call("Navigate", {{"url", address}}); }
  void WatchForErrors() override {
    Evaluate("window.addEventListener('error', event => document.body.dataset.errors += event.message)");
  }
  void PressKey(std::string_view modifier, std::string_view key) override {
    const auto action = [](const char* type, std::string_view name) {
      return nlohmann::json{{"type", type}, {"value", WebDriverKey(name)}};
    };
    nlohmann::json actions = {action("keyDown", key), action("keyUp", key)};
    if (!modifier.empty()) actions.insert(actions.begin(), action("keyDown", modifier));
    Act("key", actions);
  }
  std::string PictureInBase64() override {
    return Call("TakeScreenshot", {{"full", false}}).value("value", "");
  }

  static nlohmann::json Move(PagePoint point) {
    return {{"type", "pointerMove"}, {"x", static_cast<int>(point.x)}, {"y", static_cast<int>(point.y)}};
  }
  static nlohmann::json Button(const std::string& motion) {
    return {{"type", "pointer" + motion}, {"button", 0}};
  }
  // Letting go afterwards also keeps two clicks from making a double one.
  void Act(const char* device, const nlohmann::json& actions) {
    const nlohmann::json source = {{"type", device}, {"id", device}, {"actions", actions}};
    Call("PerformActions", {{"actions", nlohmann::json::array({source})}});
    Call("ReleaseActions", nlohmann::json::object());
  }

  nlohmann::json Call(const std::string& command, const nlohmann::json& parameters) {
    const std::string message = nlohmann::json{0, ++calls_, "WebDriver:" + command, parameters}.dump();
    EXPECT_TRUE(WriteAll(socket_.get(), fmt::format("{}:{}", message.size(), message)).ok());
    // The kind of message, its number, an error and a result.
    const nlohmann::json reply = Receive();
    return reply.at(2).is_null() ? reply.at(3) : nlohmann::json{{"value", reply.at(2).dump()}};
  }
  nlohmann::json Receive() {
    size_t size = 0;
    for (char digit = 0; read(socket_.get(), &digit, 1) == 1 && digit != ':';)
      size = size * 10 + (digit - '0');
    std::string text(size, '\0');
    EXPECT_EQ(recv(socket_.get(), text.data(), size, MSG_WAITALL), static_cast<ssize_t>(size));
    return nlohmann::json::parse(text);
  }

  std::unique_ptr<Subprocess> process_;
  UniqueFd socket_;
  int calls_ = 0;
};

}  // namespace

std::unique_ptr<Browser> StartFirefox() { return std::make_unique<Firefox>(); }

}  // namespace ptop
