package alerts

import (
	"fmt"
	"strings"

	"github.com/stopscope/stopscope/internal/alertdef"
	"github.com/stopscope/stopscope/internal/catalog"
)

// budgets records their figures, with every label of the gauges, so that an alert can be routed by what its budget matches.
// The last known figures stand while the log cannot be read, and for an hour after the exporter has gone.
func (b *builder) budgets() terms {
	t := terms{"by": b.perJob.String(), "limits": b.summed(catalog.BudgetLimit), "reporting": gauge(b.named(catalog.BuildInfo.Prom()))}
	t["unreadable"] = b.record(b.fast, "budget:unreadable", "("+gauge(b.summed(catalog.BudgetPartial))+") == "+number(catalog.BudgetUnreadable))
	t["away"] = b.record(b.fast, "budget:away", t.fill("# The exporter has gone.\nlast_over_time(<limits>[1h]) unless on (<by>) (<reporting>)"))
	known := func(name string, m *catalog.Metric, first string) {
		t["now"], t["before"] = gauge(b.summed(m)), b.remembered("budget:"+name+"_usd")
		t[name] = b.record(b.fast, "budget:"+name+"_usd", t.fill(first+"<now>\nor <before> and <away>"))
	}
	known("limit", catalog.BudgetLimit, "")
	known("spent", catalog.BudgetSpent, "<before> and <unreadable>\nor ")
	known("forecast", catalog.BudgetForecast, "<before> and <unreadable>\nor ")
	return t
}

// keep_firing_for would outlast the start of ClaudeBudgetExceeded.
const overrunTemplate = `
# The forecast is above the limit. One that hovers there must not flap.
<forecast> > <limit>
or <forecast> > 0.95 * <limit> and <before>`

func (b *builder) budgetAtRisk(*alertdef.Alert) string {
	t := b.budgets()
	t["before"], t["share"] = b.remembered("budget:overrun_usd"), number(b.cfg.BudgetShare)
	t["overrun"] = b.record(b.fast, "budget:overrun_usd", t.fill(overrunTemplate))
	return t.fill("(\n  <spent> / <limit> >= <share>\n  or <spent> / <limit> and <overrun>\n) unless <spent> > <limit>")
}

func (b *builder) budgetExceeded(*alertdef.Alert) string {
	return b.budgets().fill("<spent> / <limit> > 1")
}

func (b *builder) budgetsUnreadable(*alertdef.Alert) string {
	return b.budgets().fill("count by (<by>) (<unreadable>)")
}

// budgetFigures is the template of a budget's dollars and dates, which an alert's one value cannot hold.
func (b *builder) budgetFigures(a *alertdef.Alert) string {
	var matchers, values []string
	for _, label := range b.perJob.with(catalog.Budget.Prom()) {
		// printf quotes the values, so that they cannot change the query.
		matchers, values = append(matchers, label+"=%q"), append(values, "$labels."+label)
	}
	lookUp := func(series, condition, text string) string {
		return fmt.Sprintf(`{{ range print %q $own %q | query }}%s{{ end }}`, series, condition, text)
	}
	const dollars = `${{ printf "%.2f" .Value }}`
	text := fmt.Sprintf(`{{ $own := printf "{%s}" %s }}It spent `, strings.Join(matchers, ","), strings.Join(values, " ")) +
		lookUp(summedName(catalog.BudgetPartial), " > 0", "at least ") +
		lookUp("stopscope:budget:spent_usd", "", dollars) + " of " + lookUp("stopscope:budget:limit_usd", "", dollars) + "."
	if a == alertdef.BudgetExceeded {
		return text
	}
	return text + lookUp("stopscope:budget:forecast_usd", "", " The forecast for the period is "+dollars+".") +
		lookUp(summedName(catalog.BudgetRunsOut), " and stopscope:budget:overrun_usd", ` It runs out on {{ (toTime .Value).Format "2006-01-02 at about 15:04" }} UTC.`)
}
