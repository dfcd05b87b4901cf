#pragma once

#include <string>
#include <string_view>

// What the HTML reports share. They have no script, and fetch nothing.

namespace anywarp {

/// Up to the first heading. `style` is CSS beyond the common look.
std::string page_head(std::string_view title, std::string_view style);

/// For an element or an attribute.
std::string escaped(std::string_view text);

}  // namespace anywarp
