#pragma once

#include <string>
#include <string_view>

// These take a class's name as the JVM keeps it, such as "com/example/Cart".
namespace ptop::hotspot {

// "com.example.Cart.total". A generated class loses the address and the serial number in its name, which
// differ from run to run.
std::string QualifiedName(std::string_view class_name, std::string_view method_name);
// "com/example/Cart.java": a class file has only the last part. Empty if that is.
std::string SourcePathOf(std::string_view class_name, std::string_view file_name);

}  // namespace ptop::hotspot
