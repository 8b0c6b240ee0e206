package app

import "github.com/stopscope/stopscope/internal/server/config"

// demoBudgets are far enough from their limits that only an incident raises an alert.
var demoBudgets = []config.Budget{
	{Name: "everything", USD: 50_000, Period: config.Monthly},
	{Name: "platform", Match: map[string][]string{"label.team": {"platform"}}, USD: 2000, Period: config.Daily},
}
