package dashboards

import "github.com/stopscope/stopscope/internal/catalog"

func costBoard(q queries) board {
	cost, tokens := q.of(catalog.Cost), q.of(catalog.Tokens)
	refused := is(catalog.TokenKind, "refused")
	const fixRefusals = "Reduce the refusals of the leading category: each is paid for and gives no answer."

	return board{name: "cost", title: "Tokens and cost", question: "What do we pay for?", grouped: true, sections: []section{
		titled("", line(
			figure("Estimated cost", unitDollars, neutralColour, orZero(cost.total())).says(
				"An estimate for live calls and batch items, each attempt at the model that ran it. It is not an invoice, and holds subscriptions' calls at API prices.",
				"Give Stopscope a price file if you have negotiated prices or use a cloud provider's."),
			q.judgedFigure("Cost of refusals", unitDollars, modelColour, cost.where(refused), refusalAlerts).says(
				"The part of the estimate that went on refused attempts. Free refusals add nothing.", fixRefusals),
			wastedFigure(q),
			figure("Output tokens", unitShort, neutralColour, orZero(tokens.where(is(catalog.TokenType, "output")).total())).says(
				"Tokens that models wrote, thinking included. They have the highest price.",
				"To cut them, ask for shorter answers or lower the effort."),
			figure("Unpriced tokens", unitShort, selfColour, orZero(q.of(catalog.UnpricedTokens).total())).says(
				"Tokens that the price table cannot price. The estimate leaves them out.", addPrices),
		)),
		titled("Cost",
			line(
				amounts("Cost over time by "+chosenGroup, unitDollars,
					target{grouping{chosenGroup}.legend(), nonZero(named(chosenGroup, cost.perStep(chosenGroup)))}).whenEmpty("No cost in this range").says(
					"What was spent in each step, by the label under Group by. A batch appears as a peak when its results are read.",
					"When a group steps up, filter by it and see whether its model or its cache hit ratio changed."),
			),
			line(
				rankedByChoice("Cost", unitDollars, neutralColour, cost).says(
					"Who spends, by the label under Group by.", "Declare labels such as team and feature to divide the bill further."),
				ranked("Cost by model", unitDollars, neutralColour, cost, by(catalog.Model)).says(
					"Each attempt is priced at the model that ran it.", "Try a smaller model, or a batch, for the simple work of the most expensive one."),
				ranked("Cost by type", unitDollars, neutralColour, cost, by(catalog.CostType)).says(
					"What the money buys.", "If input leads, cache the prompt. If cache writes lead, the cached prefix changes too often."),
			),
		),
		cacheSection(q),
		budgetSection(q),
		titled("Tokens",
			line(
				amounts("Tokens by type", unitShort, counted(tokens, by(catalog.TokenType))).whenEmpty(noTokens).says(
					"Tokens of every attempt. The types do not overlap.", "If input grows faster than traffic, look for conversations that are never trimmed."),
			),
			line(
				rankedByChoice("Tokens", unitShort, neutralColour, tokens).says(
					"Tokens of all types, by the label under Group by.", "Compare with the cost: many tokens at a low cost is a cache that works."),
				ranked("Server tool calls", unitCount, neutralColour, q.of(catalog.ServerToolRequests), by(catalog.Tool)).says(
					"Calls that the API made to its own tools. Each web search is charged.", "Set max_uses on a tool that runs too often."),
				ranked("Unpriced tokens by model", unitShort, selfColour, q.of(catalog.UnpricedTokens), by(catalog.Model)).
					whenEmpty("Every token has a price").says("The models that the estimate leaves out, in whole or in part.", addPrices),
			),
		),
		titled("Refused tokens", line(
			ranking("Billed refused tokens by category", unitShort, modelColour, "{{category}} · billed: {{billed}}",
				tokens.where(refused, isNot(catalog.Billed, "false")).total(by(catalog.Category, catalog.Billed)...)).says(
				"Tokens of refused attempts that are charged, or may be: unknown is a category that Stopscope has no rule for.", fixRefusals),
			ranked("Free refused tokens by category", unitShort, modelColour, tokens.where(refused, is(catalog.Billed, "false")), by(catalog.Category)).says(
				"Tokens of refused attempts that the API reports and does not charge.",
				"Leave them out when you compare token counts with an invoice."),
		)),
	}}
}

const (
	addPrices = "Add the model to your price file."
	noTokens  = "No tokens in this range"
)
