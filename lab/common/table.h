// A paper's figures beside ours.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace bireme::lab {

// --quick takes fewer keys and shorter timings.
enum class Effort : uint8_t { kQuick, kFull };

// Both figures are in the paper's units.
struct Row {
  enum class Kind : uint8_t { kCount, kModel, kTiming };

  // Counted by running the algorithm. One that does not hold is a fault of ours.
  static Row Count(std::string name, double published, double ours, double tolerance = 0);
  // From a formula or a simulation, or a figure that the paper got wrong. It need not hold.
  static Row Model(std::string name, double published, double ours, double tolerance = 0);
  // A ratio of times, measured here. It holds within 30%, and need not.
  static Row Timing(std::string name, double published, double ours);

  // Says why the two differ, or what ours rests on.
  Row WithNote(std::string text) &&;

  std::string name;
  Kind kind;
  double published;
  double ours;
  bool holds;  // Whether they are within the tolerance, which is in the same units.
  std::string note;
};

using Table = std::vector<Row>;

}  // namespace bireme::lab
