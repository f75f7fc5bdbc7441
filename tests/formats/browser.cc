#include "tests/formats/browser.h"

#include <absl/strings/escaping.h>
#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/text.h"

namespace ptop {

Browser::Browser() {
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
  const auto tab = nlohmann::json::parse(Call("Target.createTarget", R"({"url": "about:blank"})"));
  const nlohmann::json attach = {{"targetId", tab.at("targetId")}, {"flatten", true}};
  session_ = nlohmann::json::parse(Call("Target.attachToTarget", attach.dump())).at("sessionId");
  Call("Runtime.enable", "{}");
  Call("Log.enable", "{}");
  Call("Emulation.setFocusEmulationEnabled", R"({"enabled": true})");
  Call("Emulation.setDeviceMetricsOverride",
       R"({"width": 1280, "height": 800, "deviceScaleFactor": 1, "mobile": false})");
}

// Chromium ends when its pipe does.
Browser::~Browser() {
  commands_.Reset();
  process_->Wait();
}

std::string Browser::Call(const std::string& method, const std::string& parameters) {
  nlohmann::json call = {{"id", ++calls_}, {"method", method}, {"params", nlohmann::json::parse(parameters)}};
  if (!session_.empty()) call["sessionId"] = session_;
  EXPECT_TRUE(WriteAll(commands_.get(), call.dump() + '\0').ok());
  std::string text;
  for (int byte = 0; (byte = getc(replies_.get())) != EOF;) {
    if (byte != 0) {
      text += static_cast<char>(byte);
      continue;
    }
    const auto message = nlohmann::json::parse(std::exchange(text, {}));
    if (message.value("id", 0) == calls_) return message.value("result", nlohmann::json::object()).dump();
    const std::string notice = message.value("method", "");
    const bool is_error = message.value("/params/entry/level"_json_pointer, "") == "error";
    if (notice == "Runtime.exceptionThrown" || is_error) errors_ += message.dump();
  }
  ADD_FAILURE() << "Chromium ended: " << process_->err();
  return "{}";
}

void Browser::Open(const std::string& html) {
  const std::string url = "file://" + directory_.Write(fmt::format("page{}.html", calls_), html);
  Call("Page.navigate", nlohmann::json{{"url", url}}.dump());
  EXPECT_TRUE(
      Eventually([&] { return Evaluate("location.href + document.readyState") == url + "complete"; }));
  // Until the page has been painted, the browser may drop input or send it to the page before.
  Call("Runtime.evaluate", R"js({"awaitPromise": true,
      "expression": "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"})js");
}

std::string Browser::Evaluate(const std::string& expression) {
  const nlohmann::json parameters = {{"expression", "String(" + expression + ")"}};
  const auto reply = nlohmann::json::parse(Call("Runtime.evaluate", parameters.dump()));
  return reply.value("/result/value"_json_pointer, reply.dump());
}

void Browser::Press(const std::string& keys) {
  for (const std::string_view key : Split(keys, ' ')) {
    nlohmann::json event = {{"type", "keyDown"}, {"key", key}};
    // The browser's own handling goes by these.
    if (key == "Tab") event["windowsVirtualKeyCode"] = '\t';
    if (key == "Enter") event["text"] = "\r";
    Call("Input.dispatchKeyEvent", event.dump());
  }
}

void Browser::Type(const std::string& text) {
  Call("Input.insertText", nlohmann::json{{"text", text}}.dump());
}

void Browser::Click(double x, double y) {
  for (const char* type : {"mousePressed", "mouseReleased", "mouseMoved"}) {
    const nlohmann::json event = {{"type", type}, {"x", x}, {"y", y}, {"button", "left"}, {"clickCount", 1}};
    Call("Input.dispatchMouseEvent", event.dump());
  }
}

std::string Browser::TakeErrors() {
  Evaluate("0");
  return std::exchange(errors_, {});
}

void Browser::Screenshot(const std::string& name) {
  const char* directory = std::getenv("PTOP_SCREENSHOTS");
  if (directory == nullptr) return;
  std::string image;
  absl::Base64Unescape(nlohmann::json::parse(Call("Page.captureScreenshot", "{}")).value("data", ""), &image);
  std::ofstream(fmt::format("{}/{}.png", directory, name)) << image;
}

}  // namespace ptop
