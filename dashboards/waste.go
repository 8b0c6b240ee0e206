package dashboards

import (
	"fmt"

	"github.com/stopscope/stopscope/internal/catalog"
)

const (
	openFindings = "Open the UI's Findings view, which names the job, the release and the fix."
	noMisses     = "No cache miss in this range"
	noMistakes   = "No mistake in this range"
)

func wastedFigure(q queries) panel {
	return q.judgedFigure("Wasted on cache misses", unitDollars, spendColour, q.of(catalog.Wasted), cacheAlerts).says(
		"What calls that missed their conversation's cache cost over reading it. It is part of the estimated cost.", openFindings)
}

func mistakesFigure(q queries) panel {
	return q.judgedFigure("Mistakes", unitCount, clientColour, q.of(catalog.Mistakes), loopAlerts).says(
		"Requests made in a way that is known to fail, such as a tool loop or a refusal sent again to the same model.", openFindings)
}

func cacheSection(q queries) section {
	reads, prompts := q.of(catalog.Tokens, is(catalog.TokenType, "cache_read")), q.of(catalog.Tokens, isNot(catalog.TokenType, "output"))
	// A job that reads nothing has no such series, and is the one that most needs to show.
	byJob := fmt.Sprintf("(%s or 0 * %s) / (%[2]s > 0)", reads.total("job"), prompts.total("job"))
	const findTheChange = "After a drop, look for a change near the start of the prompt, such as a timestamp or a reordered tool."
	return titled("Prompt cache",
		line(
			lines("Cache hit ratio", unitShare, neutralColour, target{"read from cache", share(reads.perStep(), prompts.perStep())}).whenEmpty(noTokens).says(
				"The share of prompt tokens that were read from the cache.", findTheChange),
			list("Cache hit ratio by job", unitShare, neutralColour, "{{job}}", "sort("+byJob+")").fullAt(1).whenEmpty(noTokens).says(
				"The share of each job's prompt tokens that were read from the cache, lowest first.", findTheChange),
		),
		line(
			bars("Cache misses by reason", spendColour, counted(q.of(catalog.CacheMisses), by(catalog.CacheMiss))).inManyHues().whenEmpty(noMisses).says(
				"Calls that did not read what their conversation had cached, by what had changed.", openFindings),
			ranked("Wasted by job and reason", unitDollars, spendColour, q.of(catalog.Wasted), grouping{"job", catalog.CacheMiss.Prom()}).whenEmpty(noMisses).says(
				"What those calls cost over reading the cache.", openFindings),
		),
	)
}

func mistakeSection(q queries) section {
	jobAndMistake := grouping{"job", catalog.Mistake.Prom()}
	return titled("What the caller did next", line(
		bars("Mistakes by kind", clientColour, counted(q.of(catalog.Mistakes), by(catalog.Mistake))).inManyHues().whenEmpty(noMistakes).says(
			"A refusal or a spend limit sent again, text after a tool result, and turns of a tool loop.", openFindings),
		ranked("Mistakes by job", unitCount, clientColour, q.of(catalog.Mistakes), jobAndMistake).whenEmpty(noMistakes).says(
			"Who makes each mistake.", openFindings),
		ranked("Cost of mistakes by job", unitDollars, clientColour, q.of(catalog.MistakeCost), jobAndMistake).says(
			"What those requests cost in all.", openFindings),
	))
}
