package indexer_test

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc/codes"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	"github.com/fathom/fathom/internal/testenv"
)

// served is the answer to one URL.
type served struct {
	status int
	body   string
	header map[string]string
}

// busy is an outage after which the client need not wait.
func busy(status int) served {
	return served{status: status, header: map[string]string{"Retry-After-Ms": "1"}}
}

// server is a site on loopback that records what it is asked.
type server struct {
	*httptest.Server
	mu    sync.Mutex
	pages map[string]served
	// once holds answers that are given one time, before those of pages.
	once           map[string]served
	asked          []string
	authorizations map[string]bool
}

func serve(t *testing.T) *server {
	s := &server{pages: map[string]served{}, once: map[string]served{}, authorizations: map[string]bool{}}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		page, ok := s.once[r.RequestURI]
		if delete(s.once, r.RequestURI); !ok {
			page, ok = s.pages[r.RequestURI]
		}
		status := cmp.Or(page.status, http.StatusOK)
		if etag, modified := page.header["ETag"], page.header["Last-Modified"]; !ok {
			status = http.StatusNotFound
		} else if etag != "" && etag == r.Header.Get("If-None-Match") || modified != "" && modified == r.Header.Get("If-Modified-Since") {
			status = http.StatusNotModified
		}
		s.asked, s.authorizations[r.Header.Get("Authorization")] = append(s.asked, fmt.Sprint(r.RequestURI, " ", status)), true
		for name, value := range page.header {
			w.Header().Set(name, value)
		}
		w.WriteHeader(status)
		fmt.Fprint(w, page.body)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *server) set(pages map[string]served) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.Copy(s.pages, pages)
}

func (s *server) setOnce(uri string, page served) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.once[uri] = page
}

// requests returns those that start with prefix, sorted, and forgets all.
func (s *server) requests(prefix string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	asked := slices.DeleteFunc(s.asked, func(r string) bool { return !strings.HasPrefix(r, prefix) })
	s.asked = nil
	return slices.Sorted(slices.Values(asked))
}

// credentials returns the Authorization headers that it has been sent.
func (s *server) credentials() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.authorizations))
}

// sitemap lists URLs, each with a lastmod after a space if it has one.
func sitemap(pages ...string) string {
	var b strings.Builder
	for _, page := range pages {
		u, modified, _ := strings.Cut(page, " ")
		fmt.Fprintf(&b, "<url><loc>%s</loc><lastmod>%s</lastmod></url>", u, modified)
	}
	return "<urlset>" + b.String() + "</urlset>"
}

const sitemapIndex = "<sitemapindex><sitemap><loc>/one.xml</loc></sitemap><sitemap><loc>/two.xml</loc></sitemap><sitemap><loc>/all.xml</loc></sitemap></sitemapindex>"

func article(title, body string, header ...string) served {
	page := served{body: fmt.Sprintf(`<html><nav>chrome</nav><main><h1 id="top">%s</h1><p>%s</p></main>`, title, body)}
	if len(header) > 0 {
		page.header = map[string]string{header[0]: header[1]}
	}
	return page
}

func TestASiteIsRefreshedByWhatChanged(t *testing.T) {
	f, s := start(t), serve(t)
	s.set(map[string]served{
		"/robots.txt":  {body: "Sitemap: " + s.URL + "/all.xml"},
		"/all.xml":     {body: sitemapIndex},
		"/one.xml":     {body: sitemap(s.URL+"/docs/dated/ 2020-01-01", "/docs/dated/#again", "/docs/tagged", "/blog/post")},
		"/two.xml":     {body: sitemap("/docs/stamped?v=1", "/docs/old.md")},
		"/docs/dated/": article("Dated", "quokka"), "/docs/tagged": article("Tagged", "quokka", "ETag", `"1"`),
		"/docs/stamped?v=1": article("Stamped", "quokka", "Last-Modified", "Wed, 01 Jan 2020 00:00:00 GMT"),
		"/docs/old.md":      {body: "# Old\nquokka\n"},
	})
	first := f.index(docs(s.URL + "/docs/"))
	equal(t, "paths", f.searchable(first.GetSnapshot()), []string{"docs/dated", "docs/old.md", "docs/stamped?v=1", "docs/tagged"})
	equal(t, "links", f.links(first, "quokka"),
		[]string{s.URL + "/docs/dated/#top Dated", s.URL + "/docs/old.md Old", s.URL + "/docs/stamped?v=1#top Stamped", s.URL + "/docs/tagged#top Tagged"})
	equal(t, "navigation", f.links(first, "chrome"), nil)

	// Another process has nothing but the catalog to go by.
	f = start(t, f.SameData)
	s.requests("")
	again := f.refresh(first)
	equal(t, "requests", s.requests("/docs/"), []string{"/docs/old.md 200", "/docs/sitemap.xml 404", "/docs/stamped?v=1 304", "/docs/tagged 304"})
	equal(t, "unchanged", []any{again.GetUnchanged(), again.GetChunksAdded()}, []any{true, int32(0)})

	s.set(map[string]served{
		"/one.xml": {body: sitemap("/docs/dated/ 2020-02-02", "/docs/tagged")}, "/two.xml": {body: sitemap("/docs/stamped?v=1")},
		"/docs/dated/": article("Dated", "wombat"), "/docs/tagged": article("Tagged", "wombat", "ETag", `"2"`),
	})
	edited := f.refresh(first)
	equal(t, "the old text", f.links(edited, "quokka"), []string{s.URL + "/docs/stamped?v=1#top Stamped"})
	equal(t, "chunks added", edited.GetChunksAdded(), 2)
	fresh := f.index(&request{Source: s.URL + "/all.xml", Subdir: "docs", Documentation: &documentation{}})
	equal(t, "a fresh index", fresh.GetSnapshot().GetId(), edited.GetSnapshot().GetId())
}

func TestOneBadPageNeverStopsTheRest(t *testing.T) {
	f, s, elsewhere := start(t), serve(t), serve(t)
	redirect := func(to string) served {
		return served{status: http.StatusFound, header: map[string]string{"Location": to}}
	}
	s.set(map[string]served{
		"/robots.txt": {body: "User-agent: *\nDisallow: /private"},
		"/sitemap.xml": {body: sitemap("/good", "/moved", "/limited", "/gone", "/down", "/private/a", "/sneaks", "/leaves", "/loops", "/app", "/logo", "/huge",
			elsewhere.URL+"/a")},
		"/good": article("Good", "quokka"), "/moved": redirect("/good"), "/limited": article("Limited", "quokka"), "/down": busy(http.StatusBadGateway),
		"/sneaks": redirect("/private/b"), "/leaves": redirect(elsewhere.URL + "/b"), "/loops": redirect("/loops"),
		"/app": {body: "<html><script>render()</script>"}, "/logo": {body: "\x89PNG\r\n\x1a\n"},
		"/huge": {header: map[string]string{"Content-Length": "999999999"}},
	})
	s.setOnce("/limited", busy(http.StatusTooManyRequests))
	result := f.index(docs(s.URL))
	equal(t, "searchable", f.searchable(result.GetSnapshot()), []string{"good", "limited", "moved"})
	wantSkipped(t, result, map[string]string{
		"gone": "404 Not Found", "down": "502 Bad Gateway", "private/a": "robots.txt", "sneaks": "robots.txt", "leaves": "not the source's host",
		"loops": "redirects more than", "app": "JavaScript", "logo": "image/png", "huge": "too large",
	})
	equal(t, "forbidden requests", append(s.requests("/private"), elsewhere.requests("")...), nil)
	equal(t, "notices", []bool{hasNotice(result.GetNotices(), "1 URLs of the sitemap are not on"), hasNotice(result.GetNotices(), "missing until")}, []bool{true, true})
}

func TestAnOutageOfASiteDeletesNothing(t *testing.T) {
	f, s := start(t), serve(t)
	healthy := map[string]served{
		"/robots.txt": {}, "/all.xml": {body: sitemapIndex}, "/one.xml": {body: sitemap("/a 2020-01-01", "/b", "/c")}, "/two.xml": {body: sitemap("/d")},
		"/a": article("A", "quokka"), "/b": article("B", "quokka"), "/c": article("C", "quokka"), "/d": article("D", "quokka"),
	}
	s.set(healthy)
	first := f.index(docs(s.URL + "/all.xml"))
	told := func(words string) bool {
		reply, err := f.Catalog.Resolve(testenv.Context(t), &catalogv1.ResolveRequest{Scope: &catalogv1.Scope{Repos: []string{first.GetSnapshot().GetRepo()}}})
		check(t, err)
		return hasNotice(reply.GetNotices(), words)
	}

	edited := served{body: sitemap("/a 2020-02-02", "/b", "/c")}
	s.set(map[string]served{"/one.xml": edited, "/a": busy(http.StatusServiceUnavailable), "/b": {status: http.StatusForbidden}, "/two.xml": busy(http.StatusInternalServerError)})
	equal(t, "only the forbidden page goes", f.searchable(f.refresh(first).GetSnapshot()), []string{"a", "c", "d"})
	equal(t, "queries are told", []bool{told("keep their old text: a (the server answers 503"), told("incomplete")}, []bool{true, true})

	s.set(map[string]served{"/robots.txt": busy(http.StatusServiceUnavailable)})
	f.refuses(&request{Name: first.GetSnapshot().GetRepo()}, codes.Unavailable, "robots.txt: the server answers 503")
	equal(t, "told of the failure", told("an earlier snapshot answers"), true)

	s.set(healthy)
	s.set(map[string]served{"/one.xml": edited, "/a": article("A", "wombat")})
	equal(t, "the page is asked for again", f.links(f.refresh(first), "wombat"), []string{s.URL + "/a#top A"})
	equal(t, "any notice", told(""), false)
}

func TestASiteThatKeepsFailingIsLeftAlone(t *testing.T) {
	f, s := start(t), serve(t)
	var pages []string
	for i := range 100 {
		pages = append(pages, fmt.Sprintf("/page%d", i))
		s.set(map[string]served{pages[i]: busy(http.StatusServiceUnavailable)})
	}
	s.set(map[string]served{"/sitemap.xml": {body: sitemap(pages...)}})
	f.refuses(docs(s.URL), codes.Unavailable, "no page of "+s.URL+" could be fetched")
	if asked := len(slices.Compact(s.requests("/page"))); asked > 24 {
		t.Errorf("%d pages were asked for", asked)
	}
}
