#pragma once

#include <functional>
#include <vector>

#include "base/published.h"
#include "os/clock.h"
#include "query/answer.h"
#include "query/world.h"

namespace usage_adapter {

class QueryCache;

// The one entry for every way of asking. Any thread may call it.
class Router {
 public:
  using Callback = std::function<void(absl::StatusOr<Answer>)>;

  // `cluster` is null where there is none, and `pass_through` if that is off. What these point to
  // must last as long as the router is asked, and the router as long as `pass_through`.
  Router(const Clock& clock, QueryOptions options,
         std::vector<const Published<SourceSnapshot>*> sources,
         const Published<ClusterView>* cluster, QueryCache* pass_through = nullptr);

  // Never blocks. Calls `done` at once, unless pass-through has to fetch: then another thread does,
  // and `trace`, which may be null, must last until then.
  void AskLater(const MetricRequest& request, Trace* trace, Callback done) const;
  // Waits for that.
  absl::StatusOr<Answer> Ask(const MetricRequest& request, Trace* trace = nullptr) const;

  // What is wrong with a request whatever the data, or else its metric.
  absl::StatusOr<const Metric*> Check(const MetricRequest& request) const;

  const Catalogue& catalogue() const { return options_.catalogue; }
  World Now() const;

 private:
  const Clock& clock_;
  QueryOptions options_;
  std::vector<const Published<SourceSnapshot>*> sources_;
  const Published<ClusterView>* cluster_;
  QueryCache* pass_through_;
};

}  // namespace usage_adapter
