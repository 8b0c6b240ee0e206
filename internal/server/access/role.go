// Package access decides who is asking, and whether they may. routes.go says what each route needs.
package access

import (
	"context"
	"net/http"

	"github.com/rs/zerolog"
)

// A Role is a set of permissions. The zero value has none.
type Role string

// The roles.
const (
	Sender Role = "sender"
	Viewer Role = "viewer"
	Admin  Role = "admin"
)

type permission uint8

const (
	send permission = 1 << iota
	scrape
	view
	administer
)

var permissions = map[Role]permission{
	Sender: send,
	Viewer: scrape | view,
	Admin:  send | scrape | view | administer,
}

// Valid reports whether r is one of the three roles.
func (r Role) Valid() bool { return permissions[r] != 0 }

// leastRole names the role to ask for when p is lacking.
func (p permission) leastRole() Role {
	for _, role := range []Role{Sender, Viewer} {
		if permissions[role]&p != 0 {
			return role
		}
	}
	return Admin
}

// A Principal is who made a request.
type Principal struct {
	// Name is a token's name, a user, "localhost" or "anonymous". It is never a secret.
	Name string
	Role Role
}

type admissionKey struct{}

// An admission is what the gate leaves in a request's context.
type admission struct {
	Principal
	log *zerolog.Logger
}

// Of returns who made a request, or the zero value if it passed no gate.
func Of(r *http.Request) Principal {
	a, _ := r.Context().Value(admissionKey{}).(admission)
	return a.Principal
}

// Audit starts the log line that says who did an action, whatever the log's level. Add the action's own fields, and call Send.
func Audit(r *http.Request, action string) *zerolog.Event {
	a, ok := r.Context().Value(admissionKey{}).(admission)
	if !ok {
		return nil
	}
	return a.log.Log().Str(zerolog.LevelFieldName, zerolog.LevelInfoValue).Str(zerolog.MessageFieldName, "audit").
		Str("action", action).Str("by", a.Name).Str("client", r.RemoteAddr)
}

func admit(r *http.Request, who Principal, log *zerolog.Logger) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), admissionKey{}, admission{who, log}))
}
