#include <fcntl.h>
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <cstdio>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/files.h"
#include "tests/formats/browser.h"
#include "tests/support/subprocess.h"

namespace ptop {
namespace {

// Driven by its DevTools protocol, over a pair of pipes.
class Chromium : public Browser {
 public:
  Chromium();
  ~Chromium() override;

  std::string Evaluate(const std::string& expression) override {
    const nlohmann::json reply =
        Call("Runtime.evaluate",
             {{"expression", "Promise.resolve(" + expression + ").then(String)"}, {"awaitPromise", true}});
    return reply.value("/result/value"_json_pointer, reply.dump());
  }
  void Type(const std::string& text) override { Call("Input.insertText", {{"text", text}}); }
  void MoveTo(PagePoint point) override { Mouse("mouseMoved", point, 0); }
  void Click(PagePoint point, int times) override {
    MoveTo(point);
    for (int count = 1; count <= times; ++count) {
      Mouse("mousePressed", point, count);
      Mouse("mouseReleased", point, count);
    }
  }
  void Drag(PagePoint from, PagePoint to) override {
    Mouse("mousePressed", from, 1);
    Mouse("mouseMoved", to, 1);
    Mouse("mouseReleased", to, 1);
  }
  void Resize(int width, int height) override {
    Call("Emulation.setDeviceMetricsOverride",
         {{"width", width}, {"height", height}, {"deviceScaleFactor", 1}, {"mobile", false}});
  }
  std::string TakeErrors() override {
    Evaluate("0");
    return std::exchange(errors_, {});
  }

 private:
  void Navigate(const std::string& address) override { Call("Page.navigate", {{"url", address}}); }
  void PressKey(std::string_view modifier, std::string_view key) override {
    const bool control = modifier == "Control";
    nlohmann::json event = {{"type", "keyDown"},
                            {"key", key},
                            {"modifiers", control               ? 2
                                          : modifier == "Shift" ? 8
                                                                : 0}};
    // The browser's own handling goes by these.
    if (key == "Tab") event["windowsVirtualKeyCode"] = '\t';
    if (key == "Enter") event["text"] = "\r";
    if (control) event["windowsVirtualKeyCode"] = key[0] - 'a' + 'A';
    Call("Input.dispatchKeyEvent", event);
  }
  std::string PictureInBase64() override { return Call("Page.captureScreenshot").value("data", ""); }
  void Mouse(const char* type, PagePoint point, int count) {
    Call("Input.dispatchMouseEvent", {{"type", type},
                                      {"x", point.x},
                                      {"y", point.y},
                                      {"button", count == 0 ? "none" : "left"},
                                      {"clickCount", count}});
  }
  nlohmann::json Call(const std::string& method, const nlohmann::json& parameters = nlohmann::json::object());

  std::unique_ptr<Subprocess> process_;
  UniqueFd commands_;
  std::unique_ptr<FILE, int (*)(FILE*)> replies_{nullptr, fclose};
  std::string session_;
  std::string errors_;
  int calls_ = 0;
};

Chromium::Chromium() {
  for (const char* name : {"commands", "replies"}) mkfifo((directory_ / name).c_str(), 0600);
  const std::string script = fmt::format(
      "HOME=$PWD exec chromium --headless --disable-gpu --disable-quic --no-first-run --disable-sync "
      "--disable-background-networking --disable-component-update --host-resolver-rules='MAP * ~NOTFOUND' {} "
      "--allow-pre-commit-input "
      "--user-data-dir=profile --remote-debugging-pipe about:blank 3<commands 4>replies",
      geteuid() == 0 ? "--no-sandbox" : "");
  process_ = std::make_unique<Subprocess>(std::vector<std::string>{"sh", "-c", script}, directory_.path());
  commands_.Reset(open((directory_ / "commands").c_str(), O_WRONLY | O_CLOEXEC));
  replies_.reset(fopen((directory_ / "replies").c_str(), "re"));
  const nlohmann::json tab = Call("Target.createTarget", {{"url", "about:blank"}});
  session_ =
      Call("Target.attachToTarget", {{"targetId", tab.at("targetId")}, {"flatten", true}}).at("sessionId");
  Call("Runtime.enable");
  Call("Log.enable");
  Call("Emulation.setFocusEmulationEnabled", {{"enabled", true}});
}

// Chromium ends when its pipe does.
Chromium::~Chromium() {
  commands_.Reset();
  process_->Wait();
}

nlohmann::json Chromium::Call(const std::string& method, const nlohmann::json& parameters) {
  nlohmann::json call = {{"id", ++calls_}, {"method", method}, {"params", parameters}};
  if (!session_.empty()) call["sessionId"] = session_;
  EXPECT_TRUE(WriteAll(commands_.get(), call.dump() + '\0').ok());
  std::string text;
  for (int byte = 0; (byte = getc(replies_.get())) != EOF;) {
    if (byte != 0) {
      text += static_cast<char>(byte);
      continue;
    }
    const auto message = nlohmann::json::parse(std::exchange(text, {}));
    if (message.value("id", 0) == calls_) return message.value("result", nlohmann::json::object());
    const std::string notice = message.value("method", "");
    const bool is_error = message.value("/params/entry/level"_json_pointer, "") == "error";
    if (notice == "Runtime.exceptionThrown" || is_error) errors_ += message.dump();
  }
  ADD_FAILURE() << "Chromium ended: " << process_->err();
  return nlohmann::json::object();
}

}  // namespace

std::unique_ptr<Browser> StartChromium() { return std::make_unique<Chromium>(); }

}  // namespace ptop
