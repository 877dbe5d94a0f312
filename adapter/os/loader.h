#pragma once

namespace usage_adapter {

// Unmaps the read-only pages that loading the libraries has touched. Most are symbol tables and
// start-up code that nothing reads again, and the rest come back from the page cache when they are
// used. A debugger's breakpoints in libraries do not outlast it.
void ForgetLoadersPages();

}  // namespace usage_adapter
