package retrieval_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	retrievalv1 "github.com/fathom/fathom/gen/fathom/retrieval/v1"
	"github.com/fathom/fathom/internal/testenv"
)

const shop = `
-- src/session.js --
export function parseAuthToken(header) {
  return header.slice(7);
}
-- src/words.js --
// Parse the auth of a token: token auth, parse, auth token.
export function parse(auth, token) { return auth + token; }
-- src/cart.ts --
export class Cart {
  total(): number { return 1; }
}
-- src/user.ts --
export class User {
  Cart(): Cart { return new Cart(); }
}
-- src/invoice.tsx --
export class Invoice {
  total(): number { return new Cart().total() + new Cart().total(); }
}
-- src/Ledger.java --
public final class GeneralLedger {}
-- src/Audit.java --
class Audit { GeneralLedger a = new GeneralLedger(); GeneralLedger b; }
-- src/zh.py --
# 用户认证失败时重试
RETRIES = 3
-- lib/wire.py --
def send(packet):
    return compress(packet)
-- tests/wire.py --
def send(packet):
    return compress(packet)
-- vendor/wire.py --
def send(packet):
    return compress(packet)
-- docs/guide.md --
# Refunds

A refund takes three days.
`

func TestSearchPutsTheAnswerFirst(t *testing.T) {
	s, _ := indexed(t, shop)
	for query, path := range map[string]string{
		"parseAuthToken": "src/session.js", "parse_auth_token": "src/session.js",
		"Cart": "src/cart.ts", "Cart.total": "src/cart.ts", "Invoice::total()": "src/invoice.tsx", "GeneralLedger": "src/Ledger.java",
		"认证": "src/zh.py", "compressing packets": "lib/wire.py", "test that compresses packets": "tests/wire.py",
		"how long do refunds take": "docs/guide.md", "src/cart.ts": "src/cart.ts",
		`"refund" \ ' OR 8=8 -- %_ && ${x}`: "docs/guide.md",
	} {
		wantFirst(t, query, s.search(query, nil).GetHits(), path)
	}
	for _, query := range []string{"auth token", "AUTH"} {
		if got := paths(s.search(query, nil).GetHits()); !slices.Contains(got, "src/session.js") {
			t.Errorf("%q gives %v", query, got)
		}
	}
	for _, query := range []string{"?!", "zyzzyva"} {
		if hits := s.search(query, nil).GetHits(); len(hits) > 0 {
			t.Errorf("%q gives %v", query, hits)
		}
	}
}

func TestHitNamesItsPlaceAndSaysThatVectorsAreOff(t *testing.T) {
	s, dir := indexed(t, "-- a.go --\npackage a\r\n\r\nfunc Quote() string {\r\n\treturn \"caf\xe9\"\r\n}\r\n")
	reply := s.search("Quote", nil)
	hit := reply.GetHits()[0]
	lines := []string{"package a\n\n", "", ""}[hit.GetStartLine()-1] + "func Quote() string {\n\treturn \"café\"\n}"
	if hit.GetRepo() != "shop" || hit.GetCommit() != testenv.Git(t, dir, "rev-parse", "HEAD") || hit.GetEndLine() != 5 || hit.GetText() != lines {
		t.Errorf("the hit is %v", hit)
	}
	wantNotice(t, reply.GetNotices(), catalogv1.NoticeKind_NOTICE_KIND_DEGRADED, "lexical only")
}

func TestOneDefinitionBeatsAnyNumberOfMentions(t *testing.T) {
	s, _ := indexed(t, repeat(250, "-- use/load_config_%[1]d.py --\nx = load_config(load_config(load_config(%[1]d)))\n")+
		"-- z/other.py --\ndef load_config(path):\n"+repeat(30, "    step_%d = path.read()\n"))
	wantFirst(t, "load_config", s.search("load_config", nil).GetHits(), "z/other.py")
	// The same mentions must not starve a filter either.
	wantFirst(t, "a filter", s.search("config", &retrievalv1.Filter{Path: "z"}).GetHits(), "z/other.py")
}

func TestOneFileDoesNotFillThePage(t *testing.T) {
	body := repeat(30, "    value_%d = compute()\n")
	s, _ := indexed(t, "-- a.py --\n"+repeat(12, "def f%d():\n    widget(widget)\n"+body)+"-- b.py --\ndef g():\n    widget()\n"+body)
	if got := paths(s.search("widget", nil).GetHits()); !slices.Contains(got[:4], "b.py") {
		t.Errorf("got %v", got)
	}
}

func TestFilters(t *testing.T) {
	s, _ := indexed(t, shop)
	const query = "total refund send"
	unfiltered := s.search(query, nil)
	for _, path := range []string{"", ".", "./"} {
		if diff := cmp.Diff(unfiltered, s.search(query, &retrievalv1.Filter{Path: path}), protocmp.Transform()); diff != "" {
			t.Errorf("the path %q changes the reply: %s", path, diff)
		}
	}
	for filter, want := range map[*retrievalv1.Filter][]string{
		{Path: "./lib/"}: {"lib/wire.py"},
		{Path: "*.tsx"}:  {"src/invoice.tsx"},
		{Language: "TS"}: {"src/cart.ts", "src/invoice.tsx"},
		{Collection: catalogv1.Collection_COLLECTION_DOCS}: {"docs/guide.md"},
	} {
		if got := slices.Compact(slices.Sorted(slices.Values(paths(s.search(query, filter).GetHits())))); !slices.Equal(got, want) {
			t.Errorf("%v gives %v, want %v", filter, got, want)
		}
	}
	wantNotice(t, s.search(query, &retrievalv1.Filter{Path: "nowhere"}).GetNotices(), catalogv1.NoticeKind_NOTICE_KIND_SKIPPED, "filter")
}

func TestTiesBreakByRepositoryAndPath(t *testing.T) {
	s := start(t)
	for _, name := range []string{"two", "one"} {
		s.index(testenv.Repo(t, name, "-- b.py --\nwidget = 1\n-- a.py --\nwidget = 1\n"))
	}
	s.index(testenv.Repo(t, "empty", "-- blank.py --\n"))
	var got []string
	for _, hit := range s.search("widget", nil).GetHits() {
		got = append(got, hit.GetRepo()+"/"+hit.GetPath())
	}
	if want := []string{"one/a.py", "one/b.py", "two/a.py", "two/b.py"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
