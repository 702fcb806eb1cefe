#include "lab/common/table.h"

#include <cmath>
#include <utility>

namespace bireme::lab {
namespace {

constexpr double kTimingTolerance = 0.3;

Row MakeRow(Row::Kind kind, std::string name, double published, double ours, double tolerance) {
  return {.name = std::move(name),
          .kind = kind,
          .published = published,
          .ours = ours,
          .holds = std::abs(ours - published) <= tolerance};
}

}  // namespace

Row Row::Count(std::string name, double published, double ours, double tolerance) {
  return MakeRow(Kind::kCount, std::move(name), published, ours, tolerance);
}

Row Row::Model(std::string name, double published, double ours, double tolerance) {
  return MakeRow(Kind::kModel, std::move(name), published, ours, tolerance);
}

Row Row::Timing(std::string name, double published, double ours) {
  return MakeRow(Kind::kTiming, std::move(name), published, ours, kTimingTolerance * published);
}

Row Row::WithNote(std::string text) && {
  note = std::move(text);
  return std::move(*this);
}

}  // namespace bireme::lab
