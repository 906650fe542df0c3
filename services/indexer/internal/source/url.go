package source

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/fathom/fathom/internal/fault"
	"github.com/fathom/fathom/services/indexer/internal/git"
)

const (
	protocols = "https:http:ssh:git:file"
	// scpAddress is ssh's short form, as in git@example.com:team/app.git.
	scpAddress = `^(\w[\w.+-]*@)?\w[\w.-]*:[^-:@][^@]*$`
)

// credentials are those of an HTTP URL. They live only as long as the request.
type credentials struct {
	// origin is the one scheme and host that is given them.
	origin         string
	user, password string
}

// parseURL splits a git URL from its credentials. No error repeats the URL, which may hold some.
func parseURL(spec string) (Source, error) {
	if !strings.Contains(spec, "://") {
		if !regexp.MustCompile(scpAddress).MatchString(spec) || strings.ContainsFunc(spec, unicode.IsControl) {
			return Source{}, fault.Invalid("the source must be an absolute path or a git URL, such as https://HOST/PATH or git@HOST:PATH")
		}
		return Source{Kind: Remote, Location: strings.TrimRight(spec, "/")}, nil
	}
	u, err := url.Parse(spec)
	// A slash in a password ends the host early, and the rest of the password would pass for the path.
	if err != nil || strings.Count(u.Path, "@") > strings.Count(u.Path, "/@") && u.Scheme != "file" {
		return Source{}, fault.Invalid("the source is not a valid URL; special characters in its credentials must be percent-encoded")
	}
	user := u.User.Username()
	password, _ := u.User.Password()
	switch {
	case !slices.Contains(strings.Split(protocols, ":"), u.Scheme):
		return Source{}, fault.Invalid("the source's URL must start with https://, http://, ssh://, git:// or file://")
	case strings.ContainsAny(spec, "?#"):
		return Source{}, fault.Invalid("the source's URL may not have a part after ? or #; name a branch with --ref")
	case u.Hostname() == "" && u.Scheme != "file", strings.HasPrefix(u.Hostname(), "-"), strings.HasPrefix(user, "-") && u.Scheme == "ssh",
		strings.ContainsFunc(user+password+u.Path, unicode.IsControl):
		return Source{}, fault.Invalid("the source's URL has no valid host, user or path")
	}
	s := Source{Kind: Remote}
	if u.User != nil && strings.HasPrefix(u.Scheme, "http") {
		s.credentials = &credentials{u.Scheme + "://" + u.Host, user, password}
	}
	u.User = nil
	if u.Scheme == "ssh" && user != "" {
		u.User = url.User(user)
	}
	s.Location = strings.TrimRight(u.String(), "/")
	return s, nil
}

// offer has git answer the origin's challenge from variables, which unlike arguments other users cannot see.
// The user's own helpers are switched off, or they would store the credentials.
func (c *credentials) offer(repo git.Repo) git.Repo {
	if c == nil {
		return repo
	}
	const helper = `!f() { test "$1" != get || printf 'username=%s\npassword=%s\n' "$FATHOM_GIT_USER" "$FATHOM_GIT_PASSWORD"; }; f`
	return repo.With("credential.helper", "").With("credential."+c.origin+".helper", helper).
		WithEnv("FATHOM_GIT_USER="+c.user, "FATHOM_GIT_PASSWORD="+c.password)
}

// redact hides the secret in a message, since a server can repeat what it was sent. A token may stand as the user.
func (c *credentials) redact(message string) string {
	if c == nil {
		return message
	}
	for _, secret := range []string{c.password, c.user} {
		if len(secret) >= 4 {
			message = strings.ReplaceAll(message, secret, "***")
		}
	}
	return message
}
