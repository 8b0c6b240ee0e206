package config

import (
	"errors"
	"net/url"
	"path/filepath"
	"regexp"

	"github.com/stopscope/stopscope/internal/catalog"
	"github.com/stopscope/stopscope/internal/server/access"
	"github.com/stopscope/stopscope/internal/yamlfile"
)

// An Upstream is an API that the proxy sends calls on to.
type Upstream struct {
	URL *url.URL
	// Provider overrides what the URL suggests.
	Provider string
	// Sign says that the proxy signs calls with its own AWS credentials.
	Sign bool
	// Region overrides the URL's in signatures.
	Region string
	// Tokens are secrets. If there are any, a call is signed only if it presents one.
	Tokens []string
}

var (
	upstreamName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`)
	regionName   = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)+-\d+$`)
)

// ParseBaseURL checks the address of an API. Its errors leave the value out, as it may hold a secret.
func ParseBaseURL(raw string) (*url.URL, error) {
	u, err := url.Parse(raw)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return nil, errors.New("want an http or https URL, such as https://api.anthropic.com")
	case u.User != nil:
		return nil, errors.New("the URL must not hold a user or password: clients send their own keys")
	case u.RawQuery != "" || u.Fragment != "":
		return nil, errors.New("the URL may have a path, but no query or fragment")
	}
	return u, nil
}

func (c *File) readUpstreams(section yamlfile.Field) error {
	c.Upstreams = map[string]Upstream{}
	return section.Each(func(entry yamlfile.Field) (err error) {
		if !upstreamName.MatchString(entry.Name) {
			return entry.Fault("a name goes in a URL: use up to 64 letters, digits, dots, hyphens and underscores")
		}
		c.Upstreams[entry.Name], err = c.readUpstream(entry)
		return err
	})
}

func (c *File) readUpstream(entry yamlfile.Field) (u Upstream, err error) {
	err = entry.Each(func(f yamlfile.Field) (err error) {
		switch f.Name {
		case "url":
			if u.URL, err = ParseBaseURL(f.Value()); err != nil {
				return f.Fault("%v", err)
			}
		case "provider":
			return readText(f, &u.Provider, catalog.MaxValueLength)
		case "sign":
			if u.Sign = f.Value() == "sigv4"; !u.Sign {
				return f.Fault("want sigv4, or leave the field out")
			}
		case "region":
			if u.Region = f.Value(); !IsRegion(u.Region) {
				return f.Fault("want an AWS region, such as eu-west-1")
			}
		case "token_file":
			u.Tokens, err = c.readTokens(f)
		default:
			return f.Unknown("url", "provider", "sign", "region", "token_file")
		}
		return err
	})
	switch {
	case err != nil:
	case u.URL == nil:
		err = entry.Fault("url is missing")
	case !u.Sign && (u.Region != "" || u.Tokens != nil):
		err = entry.Fault("region and token_file need sign: sigv4")
	}
	return u, err
}

// IsRegion reports whether a name has the form of an AWS region's.
func IsRegion(name string) bool { return regionName.MatchString(name) }

func (c *File) readTokens(f yamlfile.Field) (tokens []string, err error) {
	var path string
	if err := f.Text(&path); err != nil {
		return nil, err
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.dir, path)
	}
	if tokens, err = access.ReadTokens(path); err != nil {
		return nil, f.Fault("%v", err)
	}
	return tokens, nil
}
