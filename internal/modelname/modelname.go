// Package modelname reduces the many spellings of a model's id to one family name.
package modelname

import (
	"regexp"
	"strings"
)

// WithoutAccount drops the part of an ARN or resource path that names an
// account or project. It returns "" for an ARN that does not name its model.
func WithoutAccount(id string) string {
	isARN := strings.Contains(id, "arn:")
	if !isARN && !strings.Contains(id, "projects/") {
		return id
	}
	id = id[strings.LastIndexByte(id, '/')+1:]
	if isARN && (!strings.Contains(id, "claude") || strings.Contains(id, "arn:")) {
		return ""
	}
	return id
}

// Family gives an alias, a dated id, a platform's id and a gateway's the same name:
// us.anthropic.claude-haiku-4-5-20251001-v1:0 and anthropic/claude-4.5-haiku are claude-haiku-4-5.
// A name that is not Claude's, such as a deployment's, stays as it is.
func Family(id string) string {
	spelling := Spelling(id)
	if isUsual(spelling) {
		return spelling
	}
	name, _, _ := strings.Cut(strings.ToLower(WithoutAccount(id)), "[") // As in [1m].
	name = Spelling(strings.TrimPrefix(strings.Replace(name, "anthropic--", "anthropic/", 1), "databricks-"))
	if !strings.HasPrefix(name, "claude-") {
		return spelling
	}
	parts := lineAndVersion.FindStringSubmatch(Spelling(strings.TrimSuffix(name, fastSuffix)))
	if parts == nil || parts[1] == "instant" {
		return name
	}
	line, version := parts[1]+parts[4], strings.TrimSuffix(strings.ReplaceAll(parts[2]+parts[3], ".", "-"), "-0")
	if version == "3" || strings.HasPrefix(version, "3-") { // The version came first until Claude 4.
		return "claude-" + version + "-" + line
	}
	return "claude-" + line + "-" + version
}

var lineAndVersion = regexp.MustCompile(`^claude-(?:([a-z]{4,})-(\d\d?(?:[.-]\d\d?)?)|(\d\d?(?:[.-]\d\d?)?)-([a-z]{4,}))$`)

// isUsual reports whether a name is spelt as the Claude API spells today's models, which spares nearly all calls the rest.
func isUsual(name string) bool {
	rest, ok := strings.CutPrefix(name, "claude-")
	line, version, _ := strings.Cut(rest, "-")
	return ok && line != "" && strings.Trim(line, "abcdefghijklmnopqrstuvwxyz") == "" &&
		strings.Trim(version, "0123456789-") == "" && !strings.HasPrefix(version, "3")
}

// Spelling drops an id's platform, date and revision, and leaves the rest as it is written.
func Spelling(id string) string {
	id = WithoutAccount(id)
	start := strings.Index(id, "claude-")
	if start < 0 || start > 0 && id[start-1] != '.' && id[start-1] != '/' {
		return id
	}
	onBedrock := strings.HasSuffix(id[:start], "anthropic.")
	name := id[start:]
	for i := range len(name) {
		if name[i] == '@' || name[i] == ':' {
			name = name[:i]
			break
		}
	}
	name = strings.TrimSuffix(name, "-latest")
	// Bedrock's claude-v2 has nothing but its version.
	if rest, digits := cutNumber(name, "-v"); digits > 0 && rest != "claude" && (onBedrock || len(name) < len(id)) {
		name = rest
	}
	if rest, digits := cutNumber(name, "-"); digits == len("20251001") {
		name = rest
	}
	return strings.TrimSuffix(name, "-0")
}

// cutNumber removes a final run of digits and the mark before it.
func cutNumber(name, mark string) (rest string, digits int) {
	end := len(name)
	for end > 0 && '0' <= name[end-1] && name[end-1] <= '9' {
		end--
	}
	rest, ok := strings.CutSuffix(name[:end], mark)
	if !ok {
		return name, 0
	}
	return rest, len(name) - end
}
