#pragma once

#include "anywarp/profile.hpp"
#include "measure/units.hpp"

namespace anywarp::measure {

struct Verdict {
  Limit limit = Limit::unknown;
  double least_seconds = 0;
};

/// `probe` may be null.
Verdict judge(const ProfiledOp& op, const Probe* probe);

/// Sorts the ops, lets time start at the first, and adds the saved probes.
Profile make_profile(std::vector<ProfiledOp> ops);

/// What the text and the page share.
Table summary_table(const Profile& profile);
/// Sentences on the whole, and on what the table could not tell.
std::vector<std::string> remarks_on(const Profile& profile);

}  // namespace anywarp::measure
