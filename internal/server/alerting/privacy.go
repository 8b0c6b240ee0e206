package alerting

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/alerting/episode"
	"github.com/stopscope/stopscope/internal/server/analysis/explain"
)

// userPolicy renames a user as the call log would, which may still hold users from before the policy was set.
func userPolicy(policy call.UserPolicy) func(explain.Value) string {
	return func(v explain.Value) string {
		if v.Field != "user" {
			return v.Value
		}
		return cmp.Or(policy.Apply(v.Value), explain.Erased)
	}
}

// applyUserPolicy covers the causes that were found under another policy.
func (a *Alerter) applyUserPolicy() error {
	if mode := a.cfg.User.Mode; mode != call.HashUser && mode != call.OmitUser {
		return nil
	}
	var renamed []string
	policy := userPolicy(a.cfg.User)
	err := a.rewrite(context.Background(), func(e *episode.Episode) bool {
		return e.Diagnosis.Rename(func(v explain.Value) string {
			if policy(v) != v.Value {
				renamed = append(renamed, v.Value)
			}
			return policy(v)
		})
	})
	if len(renamed) == 0 {
		return err
	}
	return errors.Join(err, a.notifier.Forget(a.cfg.DB.Folder().Path(), newNames(renamed).within), a.tracker.vacuum(context.Background()))
}

// Erase takes users and sessions out of the episodes, the kept notifications and the reasons of silences.
// The call log must have erased them already, or a later search would find them again.
func (a *Alerter) Erase(ctx context.Context, users, sessions []string) error {
	if !a.cfg.DB.Folder().Intact() {
		return errNoFolder
	}
	// What an episode said earlier may lie in the file's unused space, even if none names them now.
	return errors.Join(a.erase(ctx, users, sessions), a.tracker.vacuum(ctx))
}

func (a *Alerter) erase(ctx context.Context, users, sessions []string) error {
	erased := map[explain.Value]bool{}
	for field, values := range map[string][]string{"user": users, "session": sessions} {
		for _, value := range values {
			erased[explain.Value{Field: field, Value: value}] = true
		}
	}
	names := newNames(slices.Concat(users, sessions))
	// No notification is composed meanwhile, from what is about to be erased.
	a.announcing.Lock()
	defer a.announcing.Unlock()
	return errors.Join(
		a.silences.Redact(names.erase),
		a.rewrite(ctx, func(e *episode.Episode) bool {
			changed := e.Diagnosis.Rename(func(v explain.Value) string {
				if erased[v] {
					return explain.Erased
				}
				return v.Value
			})
			for i, s := range e.Silences {
				e.Silences[i].Reason = names.erase(s.Reason)
				changed = changed || e.Silences[i].Reason != s.Reason
			}
			return changed
		}),
		a.notifier.Forget(a.cfg.DB.Folder().Path(), names.within),
	)
}

// rewrite edits every episode that may name a person, in memory and in the file.
func (a *Alerter) rewrite(ctx context.Context, edit func(*episode.Episode) bool) error {
	t := a.tracker
	t.storing.Lock()
	defer t.storing.Unlock()
	t.mu.Lock()
	t.erasures++
	for _, alert := range slices.Concat(slices.Collect(maps.Values(t.active)), slices.Collect(maps.Values(t.unsaved)), t.ended) {
		edit(&alert.Episode)
	}
	t.mu.Unlock()
	return t.store().EditPersonal(ctx, edit)
}

func (t *tracker) vacuum(ctx context.Context) error {
	t.storing.Lock()
	defer t.storing.Unlock()
	return t.store().Vacuum(ctx)
}

// names finds people in free text, as they are written in a sentence and in a link.
type names []string

func newNames(values []string) (n names) {
	for _, value := range values {
		if value != "" {
			n = append(n, value, url.QueryEscape(value))
		}
	}
	slices.Sort(n)
	return slices.Compact(n)
}

func (n names) within(text string) bool { return n.erase(text) != text }

// erase leaves alone a name that is part of a longer word, as u1 is of u12.
func (n names) erase(text string) string {
	for _, name := range n {
		if strings.Contains(text, name) {
			word := regexp.MustCompile(`(^|[^\pL\pN])` + regexp.QuoteMeta(name) + `($|[^\pL\pN])`)
			// Two mentions may share the character between them, so that one pass finds only the first.
			text = word.ReplaceAllString(word.ReplaceAllString(text, "${1}"+explain.Erased+"${2}"), "${1}"+explain.Erased+"${2}")
		}
	}
	return text
}
