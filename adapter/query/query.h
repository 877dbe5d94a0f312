// From a request to a measurement. Plan::Make() reads a request once, and finds whatever is wrong
// with it. RunQuery() then takes that plan and a World: series/ chooses the samples of pods, nodes
// and users' metrics that count, and queues/ those of queues and shares.
//
// This stage does no I/O, never asks who the caller is, and knows nothing of HPAs: hpa/ comes after
// it. Asked to explain, the same code fills in a trace, so an explanation cannot differ from its
// answer.

#pragma once

#include <vector>

#include <absl/functional/function_ref.h>

#include "query/plan.h"
#include "snapshots/world.h"

namespace usage_adapter {

class Sampler;

// Makes one namespace's answer from the series that `sampler` offers.
using SeriesAnswerer = absl::FunctionRef<absl::StatusOr<Answer>(Sampler& sampler)>;

// Any thread may call it. If `trace` is given it is filled in, even when the result is an error.
// With PlainAnswer for `answer_series`, the answer is what the sources measure.
absl::StatusOr<Answer> RunQuery(const Plan& plan, World world, const Catalogue& catalogue,
                                Trace* trace, SeriesAnswerer answer_series);

// The answer to a plan that is passed through, from what was fetched for it. Items of pods have the
// label `pod`, and are in its order.
absl::StatusOr<Answer> AnswerFromFetched(const Plan& plan, const World& world,
                                         const std::vector<Item>& items);

// These two serve both series/ and queues/.

// The item that `values` make. The arithmetic goes in `trace`, unless that is null.
Item Reduce(const Plan& plan, ItemLabels labels, absl::Time time, const std::vector<double>& values,
            Trace* trace);
// An error if there are only `held` of samples.
absl::Status CheckWindowHeld(absl::Duration window, absl::Duration held);

}  // namespace usage_adapter
