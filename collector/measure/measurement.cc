#include "collector/measure/measurement.h"

#include "collector/measure/wall_measurement.h"

namespace ptop {

std::unique_ptr<Measurement> Measurement::Of(Measured measured) {
  if (measured == Measured::kEvents) return std::make_unique<Measurement>();
  return MakeWallMeasurement(/*blocked_only=*/measured == Measured::kOffCpu);
}

}  // namespace ptop
