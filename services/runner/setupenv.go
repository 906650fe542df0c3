package runner

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/fathom/fathom/internal/fault"
	"github.com/fathom/fathom/services/runner/internal/toolchain"
)

const (
	mask = "***"
	// minMaskedInResults keeps a password such as "test" from garbling the names in a report.
	minMaskedInResults = 8
)

var (
	secretName = regexp.MustCompile(`(?i)token|passw|secret|credential|key$|_auth$`)
	userInfo   = regexp.MustCompile(`://([^/\s]+)@`)
)

// setupEnv is the variables that only the setup command gets.
type setupEnv struct {
	values map[string]string
	// secrets are the credentials in them, in the forms that tools print, the longest first.
	secrets []string
}

func readSetupEnv(opts Options) (*setupEnv, error) {
	e := &setupEnv{values: map[string]string{}}
	for _, name := range opts.Config.SetupEnv {
		value, set := os.LookupEnv(name)
		before, _, assigned := strings.Cut(name, "=")
		switch {
		case assigned:
			return nil, fault.Invalid("runner.setup_env takes names alone: list %s, and set it in the runner's environment", before)
		case strings.HasPrefix(name, "FATHOM_"):
			return nil, fault.Invalid("runner.setup_env cannot pass in %s, which is one of Fathom's own", name)
		case slices.Contains(opts.Config.PassEnv, name) || toolchain.Passes(name):
			return nil, fault.Invalid("runner.setup_env lists %s, which the test command gets too, by runner.pass_env or as a toolchain's setting", name)
		case !set && !opts.Personal:
			return nil, fault.Invalid("runner.setup_env lists %q, which is not set", name)
		case set:
			e.values[name], e.secrets = value, append(e.secrets, credentials(name, value)...)
		}
	}
	slices.SortFunc(e.secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return e, nil
}

func credentials(name, value string) (found []string) {
	if secretName.MatchString(name) {
		found = append(found, strings.TrimSpace(value))
	}
	for _, m := range userInfo.FindAllStringSubmatch(value, -1) {
		user, password, _ := strings.Cut(m[1], ":")
		secret := cmp.Or(password, user) // A token may stand in the place of the user.
		basic := base64.StdEncoding.EncodeToString([]byte(unescaped(user) + ":" + unescaped(password)))
		found = append(found, secret, unescaped(secret), basic)
	}
	return found
}

func unescaped(s string) string {
	plain, _ := url.PathUnescape(s) // What is not escaped properly is meant as it is.
	return cmp.Or(plain, s)
}

// masked hides in s the credentials that have at least this many bytes.
func (e *setupEnv) masked(s string, least int) string {
	for _, secret := range e.secrets {
		if len(secret) >= max(least, 1) {
			s = strings.ReplaceAll(s, secret, mask)
		}
	}
	return s
}

// identity is what a cache's key may hold of the variables. A new password alone changes no result.
func (e *setupEnv) identity() map[string]string {
	public := make(map[string]string, len(e.values))
	for name, value := range e.values {
		if public[name] = userInfo.ReplaceAllString(value, "://"); secretName.MatchString(name) {
			public[name] = mask
		}
	}
	return public
}

// maskReports hides credentials that the setup command left where a test came across them.
func (e *setupEnv) maskReports(files map[string][]byte) map[string][]byte {
	if len(e.secrets) > 0 {
		for name, data := range files {
			files[name] = []byte(e.masked(string(data), minMaskedInResults))
		}
	}
	return files
}
