// pprof profiles: plain, gzipped, and packed as the daemon keeps them. Each goes on to the store.
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "daemon/packed_profile.h"
#include "formats/pprof.h"
#include "formats/pprof_schema.h"
#include "tests/fuzz/fuzz_target.h"
#include "tests/fuzz/reports.h"
#include "tests/support/from_pprof.h"

namespace ptop {
namespace {

class PprofTarget : public FuzzTarget {
 public:
  std::vector<std::string> Seeds() override {
    const Profile profile = SeedProfile();
    return {WithSwitches(0, EncodePprof(profile)), WithSwitches(kMerged, EncodePprof(profile)),
            WithSwitches(0, AsAnotherTools(EncodePprof(profile))), WithSwitches(0, ToPprof(profile)),
            WithSwitches(kPacked, PackProfile(profile))};
  }

  bool Run(std::string_view input) override {
    const uint8_t switches = TakeSwitches(input);
    StatusOr<Profile> profile = switches & kPacked ? UnpackProfile(input) : FromPprof(input);
    if (!profile.ok()) return false;
    if (switches & kMerged) profile = Shrink(*profile, 2048);
    std::vector<EventDescription> events;
    for (const Profile::Event& event : profile->events) events.push_back(event.description);
    const StoreOptions options = ReportOptions(Mode::kNormal, "");
    ProfileStore store(events, options);
    store.Add(*profile);
    store.EndInterval(0);
    ReportOn(store, options.query);
    return true;
  }

 private:
  enum Switch { kPacked = 1, kMerged = 2 };

  // Without the fields by which ptop knows its own.
  static std::string AsAnotherTools(const std::string& own) {
    std::string foreign;
    protozero::pbf_writer writer(foreign);
    for (protozero::pbf_reader reader(own); reader.next();) {
      const uint32_t tag = reader.tag();
      if (tag >= static_cast<uint32_t>(pprof::ProfileField::kEvent)) {
        reader.skip();
      } else if (reader.wire_type() == protozero::pbf_wire_type::varint) {
        writer.add_uint64(tag, reader.get_uint64());
      } else {
        writer.add_bytes(tag, reader.get_view());
      }
    }
    return foreign;
  }
};

}  // namespace

std::unique_ptr<FuzzTarget> MakePprofTarget() { return std::make_unique<PprofTarget>(); }

}  // namespace ptop
