package instrument

import "github.com/stopscope/stopscope/internal/sink/events"

// An Event is one model's refusal, or one spend-limit error. More fields may be added.
//
// Every event has a Time and a Kind, which is "refusal" or "spend_limit". Provider, Operation,
// Model and Workspace are as on the metrics, Labels maps the names declared by [WithLabels]
// to their values, RequestID is what the provider's support asks for, and TraceID is the caller's.
//
// A refusal also has Category, Phase, Billed, FallbackIteration (an int) and Result.
// A spend limit has ErrorType, Cause and Status (an int).
type Event = events.Event
