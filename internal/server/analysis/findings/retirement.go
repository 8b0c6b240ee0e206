package findings

import (
	"fmt"
	"time"

	"github.com/stopscope/stopscope/internal/pricing"
)

// retirementNotice is how long before a model retires its users are warned.
const retirementNotice = 60 * 24 * time.Hour

// retirements takes the rows of one job.
func retirements(rows []*row, prices *pricing.Table, now time.Time) (found []Finding) {
	type served struct{ provider, model string }
	byModel, all := map[served]*Finding{}, 0.0
	for _, r := range rows {
		all += float64(r.Calls)
		day, known := prices.Retires(r.provider, r.model)
		if !known || day.Sub(now) > retirementNotice {
			continue
		}
		key := served{r.provider, r.model}
		if byModel[key] == nil {
			byModel[key] = &Finding{
				Kind: "model_retiring", Group: "retirement", Title: "A model in use retires", Model: r.model, Retires: day.Format(time.DateOnly),
				Fix: "Move these calls to a current model.", Filters: map[string][]string{"provider": {r.provider}, "model": {r.model}},
			}
		}
		f := byModel[key]
		if f.Calls += r.Calls; f.Since.IsZero() || r.First.Before(f.Since) {
			f.Since, f.Version = r.First.UTC(), r.version
		}
	}
	for _, f := range byModel {
		verb := "retires"
		if f.Retires < now.UTC().Format(time.DateOnly) {
			verb = "retired"
		}
		f.Share = float64(f.Calls) / all
		f.Summary = fmt.Sprintf("%s sends %s of its calls to %s, which %s on %s.", jobName(rows[0].job), percent(f.Share), f.Model, verb, f.Retires)
		found = append(found, *f)
	}
	return found
}
