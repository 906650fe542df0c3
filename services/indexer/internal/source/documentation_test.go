package source

import (
	"strings"
	"testing"
)

func TestGuessKind(t *testing.T) {
	for spec, want := range map[string]string{
		t.TempDir(): "FOLDER", "/absent/manual.PDF": "FILE", "https://example.com/a.pdf?v=2": "FILE",
		"https://example.com/docs/": "SITE", "https://example.com/sitemap.xml.gz": "SITE",
		"https://example.com/team/docs.git": "GIT", "https://github.com/team/docs": "GIT", "git@example.com:docs": "GIT", "file:///srv/docs": "GIT",
	} {
		if got := GuessKind(spec).String(); !strings.HasSuffix(got, want) {
			t.Errorf("%s is taken for %s, want %s", spec, got, want)
		}
	}
}

func TestFilesLinkToTheirCodeHost(t *testing.T) {
	for spec, want := range map[string]string{
		"https://me:token@example.com:8443/a/b.git": "https://example.com:8443/a/b/blob/{commit}/{path}?plain=1#L{line}",
		"git@gitlab.example.com:a/b.git":            "https://gitlab.example.com/a/b/-/blob/{commit}/{path}?plain=1#L{line}",
		"ssh://git@bitbucket.org:22/a/b":            "https://bitbucket.org/a/b/src/{commit}/{path}#lines-{line}",
		"file:///srv/my%20docs":                     "file:///srv/my%20docs/{path}",
	} {
		if s, err := Locate(spec); err != nil || s.URLBase() != want {
			t.Errorf("%s: got %s, %v; want %s", spec, s.URLBase(), err, want)
		}
	}
}
