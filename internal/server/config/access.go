package config

import (
	"net/netip"
	"regexp"

	"github.com/stopscope/stopscope/internal/call"
	"github.com/stopscope/stopscope/internal/server/access"
	"github.com/stopscope/stopscope/internal/yamlfile"
)

var headerName = regexp.MustCompile(`^[\w-]+$`)

func (c *File) readAccess(section yamlfile.Field) error {
	c.Access = &access.Policy{Tokens: map[access.Digest]access.Principal{}}
	err := section.Each(func(f yamlfile.Field) (err error) {
		switch f.Name {
		case "tokens":
			return f.Items(c.readTokenHolder)
		case "sso":
			c.Access.SSO, err = readSSO(f)
			return err
		default:
			return f.Unknown("tokens", "sso")
		}
	})
	if err == nil && len(c.Access.Tokens) == 0 && c.Access.SSO == nil {
		return section.Fault("want tokens or sso, or nobody could get in")
	}
	return err
}

func (c *File) readTokenHolder(entry yamlfile.Field) error {
	var holder access.Principal
	var tokens []string
	err := entry.Each(func(f yamlfile.Field) (err error) {
		switch f.Name {
		case "name":
			return readText(f, &holder.Name, call.MaxTextLength)
		case "role":
			if holder.Role = access.Role(f.Value()); !holder.Role.Valid() {
				return f.Fault("want sender, viewer or admin")
			}
		case "file":
			tokens, err = c.readTokens(f)
		default:
			return f.Unknown("name", "role", "file")
		}
		return err
	})
	if err != nil {
		return err
	}
	if holder.Name == "" || holder.Role == "" || tokens == nil {
		return entry.Fault("want a name, a role and a file")
	}
	for _, token := range tokens {
		digest := access.DigestOf(token)
		if earlier, ok := c.Access.Tokens[digest]; ok && earlier != holder {
			return entry.Fault("its file shares a token with %q, so a request could be from either", earlier.Name)
		}
		c.Access.Tokens[digest] = holder
	}
	return nil
}

func readSSO(section yamlfile.Field) (*access.SSO, error) {
	sso := &access.SSO{}
	err := section.Each(func(f yamlfile.Field) error {
		switch f.Name {
		case "user_header":
			return readHeaderName(f, &sso.UserHeader)
		case "groups_header":
			return readHeaderName(f, &sso.GroupsHeader)
		case "from":
			return f.OneOrMore(func(item yamlfile.Field) error {
				network, err := readNetwork(item)
				sso.From = append(sso.From, network)
				return err
			})
		case "admin_groups":
			return eachGroup(f, func(group string) { sso.AdminGroups = append(sso.AdminGroups, group) })
		default:
			return f.Unknown("user_header", "groups_header", "from", "admin_groups")
		}
	})
	switch {
	case err != nil:
	case sso.UserHeader == "":
		err = section.Fault("user_header is missing")
	case sso.From == nil:
		err = section.Fault("from is missing: list the proxy's addresses, since anyone else could write its headers")
	case sso.AdminGroups != nil && sso.GroupsHeader == "":
		err = section.Fault("admin_groups needs groups_header")
	}
	return sso, err
}

func eachGroup(f yamlfile.Field, visit func(string)) error {
	if f.Value() != "" {
		visit(f.Value())
		return nil
	}
	return f.Items(func(item yamlfile.Field) error {
		var group string
		err := item.Text(&group)
		visit(group)
		return err
	})
}

func readHeaderName(f yamlfile.Field, into *string) error {
	if *into = f.Value(); !headerName.MatchString(*into) {
		return f.Fault("want a header's name, such as X-Forwarded-Email")
	}
	return nil
}

func readNetwork(f yamlfile.Field) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(f.Value()); err == nil {
		address = address.Unmap()
		return netip.PrefixFrom(address, address.BitLen()), nil
	}
	network, err := netip.ParsePrefix(f.Value())
	if err != nil {
		return network, f.Fault("want an address or a range, such as 10.1.2.3 or 10.0.0.0/8")
	}
	return network, nil
}
