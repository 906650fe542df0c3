package site

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io/fs"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

const robotsFile = "\xef\xbb\xbfDisallow: /orphan\r\nUser-agent: other\r\nDisallow: /\r\n\r\nuser-agent: bot\nUser-Agent: *  # all\n" +
	"Disallow: /private\nAllow: /private/open\nDisallow: /*.zip$\nDisallow: /caf%C3%A9\nDisallow: /*?print\nDisallow:\n" +
	"Allow: /tie\nDisallow: /tie\nCrawl-delay: soon\nCrawl-delay: 0.5\nSitemap: https://example.com/map.xml\n"

func TestRobots(t *testing.T) {
	r := parseRobots([]byte(robotsFile))
	for target, allowed := range map[string]bool{
		"/": true, "/orphan": true, "/private": false, "/private/x": false, "/private/open/x": true, "/a/b.zip": false, "/a.zip.html": true,
		"/café": false, "/a?print=1": false, "/tie": true,
	} {
		if u, _ := url.Parse(target); (r.check(u) == nil) != allowed {
			t.Errorf("%s: want allowed %v", target, allowed)
		}
	}
	if r.delay != 500*time.Millisecond || len(r.sitemaps) != 1 || r.sitemaps[0] != "https://example.com/map.xml" {
		t.Errorf("got %+v", r)
	}
	if own := parseRobots([]byte("User-agent: Fathom/1\nDisallow:\nUser-agent: *\nDisallow: /")); own.check(&url.URL{Path: "/a"}) != nil {
		t.Error("a group for Fathom does not replace the one for all")
	}
}

func compressed(data []byte) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write(data)
	_ = w.Close()
	return b.String()
}

const urlset = `<?xml version="1.0" encoding="ISO-8859-1"?><urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:i="i">
<url><loc>/a?x=1&y=2&amp;z</loc><lastmod>2020-01-01</lastmod><i:image><i:loc>/a.png</i:loc></i:image></url><url><loc><![CDATA[/b]]></loc></url></urlset>`

func TestSitemaps(t *testing.T) {
	const pages = "[{/a?x=1&y=2&z 2020-01-01} {/b }] []"
	for source, want := range map[string]string{
		urlset: pages, "\xef\xbb\xbf\n" + urlset: pages, compressed([]byte(urlset)): pages,
		"<sitemapindex><sitemap><loc>/m.xml</loc></sitemap></sitemapindex>": "[] [{/m.xml }]",
		"https://example.com/a\r\n\r\nhttps://example.com/b":                "[{https://example.com/a } {https://example.com/b }] []",
		urlset[:len(urlset)-20]:                     "damaged",
		compressed([]byte(urlset))[:40]:             "cut short",
		compressed(make([]byte, maxSitemapBytes+1)): "too large",
		"<!doctype html><html><p>Not found":         "not a sitemap",
		"":                                          "not a sitemap",
	} {
		m, err := parseSitemap([]byte(source))
		if got := fmt.Sprint(m.Pages, m.Sitemaps); err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %s, %v; want %s", source, got, err, want)
		}
	}
}

func TestALastmodCountsOnlyIfItWouldChangeWithThePage(t *testing.T) {
	now := time.Date(2024, 5, 10, 12, 0, 0, 0, time.UTC)
	for lastmod, counts := range map[string]bool{
		"2024-05-01": true, "2024-05-10T11:00:00.5+02:00": true, "2024-05-10T11:00Z": true,
		"2024-05-10": false, "2024-05-09": false, "2024": false, "None": false, "": false,
	} {
		if got := version(lastmod, now); (got != "") != counts {
			t.Errorf("%q gives %q", lastmod, got)
		}
	}
}

func FuzzRobots(f *testing.F) {
	f.Add(robotsFile, "/a*b*$", "/aXb")
	f.Fuzz(func(t *testing.T, file, pattern, target string) {
		if r := parseRobots([]byte(file)); r.delay < 0 || r.delay > maxCrawlDelay {
			t.Errorf("the delay is %v", r.delay)
		}
		bare, anchored := strings.CutSuffix(pattern, "$")
		expression := "(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(bare), `\*`, ".*")
		if anchored {
			expression += "$"
		}
		if oracle, err := regexp.Compile(expression); err == nil && utf8.ValidString(target) && oracle.MatchString(target) != matches(pattern, target) {
			t.Errorf("%q and %q differ on %q", pattern, expression, target)
		}
	})
}

func FuzzSitemap(f *testing.F) {
	f.Add(urlset)
	f.Add("https://example.com/../a%00%ff//b?c/../d")
	f.Fuzz(func(t *testing.T, source string) {
		m, _ := parseSitemap([]byte(source))
		for _, listed := range m.Pages {
			if u, err := url.Parse(listed.URL); err == nil {
				if page := (Site{}).Page(u); !fs.ValidPath(page.Path) || page.Path == "." || !utf8.ValidString(page.URL) {
					t.Errorf("%q gives the path %q and the URL %q", listed.URL, page.Path, page.URL)
				}
			}
		}
	})
}
