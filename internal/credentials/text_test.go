package credentials

import (
	"strings"
	"testing"
)

// The credentials are made up, and put together here so that no scanner takes this file for a leak.
func TestSecretsAreToldFromPlaceholdersAndHidden(t *testing.T) {
	random := "q7Rt2" + "Zx9Lm4Vb8Ns3Kd6"
	for line, want := range map[string]string{
		"key = 'AKIA" + "QWERTYUIOPASDFGH'":             "AWS",
		"key = 'AKIA" + "IOSFODNN7EXAMPLE'":             "",
		"-----BEGIN RSA PRIVATE" + " KEY-----":          "private key",
		`has("-----BEGIN RSA PRIVATE` + ` KEY-----")`:   "",
		"token: glpat-" + random:                        "GitLab",
		`DB = "postgres://shop:` + random + `@db/shop"`: "in a URL",
		`DB = "postgres://shop:${PASSWORD}@db/shop"`:    "",
		`apiKey: "` + random + `",`:                     "looks like",
		`password = "change-me-before-use"`:             "",
		`token = "X-Csrf-Token-Header"`:                 "",
		`password = os.environ["DATABASE_PASSWORD"]`:    "",
	} {
		what, value := Find(line)
		if !strings.Contains(what, want) || (what == "") != (want == "") {
			t.Errorf("%s holds %q, want %q", line, what, want)
		}
		if hidden := Redact(line); value != "" && strings.Contains(hidden, value) {
			t.Errorf("%s is not hidden in %s", value, hidden)
		}
	}
}

func FuzzRedact(f *testing.F) {
	f.Add("a = 1\npassword = 'q7Rt2Zx9" + "Lm4Vb8'\n-----BEGIN PRIVATE" + " KEY-----\nabc")
	f.Fuzz(func(t *testing.T, s string) {
		for line := range strings.SplitSeq(Redact(s), "\n") {
			if what, _ := Find(line); what != "" {
				t.Errorf("%q still holds %s", line, what)
			}
		}
	})
}
