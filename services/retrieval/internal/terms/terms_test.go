package terms

import (
	"slices"
	"strings"
	"testing"
)

func TestTextHoldsEveryTermOfItsQueries(t *testing.T) {
	for text, queries := range map[string][]string{
		"parseAuthToken()":       {"auth token", "AUTH", "parse_auth_token", "PARSE_AUTH_TOKEN", "parseauthtoken", "parsing tokens"},
		"HTTPServer URLs":        {"http server", "url"},
		"__init__ sha256Sum":     {"init", "sha256"},
		"validation retries":     {"validate", "validated", "validator", "retry", "retried"},
		"classes mapped":         {"class", "mapping", "maps"},
		"Größe café ПолучитьИмя": {"größe", "CAFE", "cafe\u0301", "имя"},
		"用户认证token失败":            {"认证", "户", "token"},
		"ユーザー認証 사용자인증":           {"ユーザー", "ﾕｰｻﾞｰ", "인증"},
		"🙂emoji":                 {"emoji"},
	} {
		for _, query := range queries {
			if want := Of(query); len(want) == 0 || slices.ContainsFunc(want, func(t Term) bool { return !slices.Contains(Of(text), t) }) {
				t.Errorf("%q lacks a term of %q", text, query)
			}
		}
	}
}

func TestDifferentWordsStayApart(t *testing.T) {
	for a, b := range map[string]string{"string": "str", "user": "use", "utf8": "utf16", "认证": "证认", "authToken": "tokenAuth"} {
		if slices.Equal(Count(Of(a)), Count(Of(b))) {
			t.Errorf("%q and %q have the same terms", a, b)
		}
	}
}

func TestDefinesIgnoresSpellingButNotQualification(t *testing.T) {
	if Defines("Auth::parse_token") != Defines("auth.ParseToken") || Defines("auth.parse") == Defines("authParse") || Defines("token") == Of("token")[0] {
		t.Error("the marks of definitions are confused")
	}
}

func TestQueryDropsStopWordsUnlessItHasNoOthers(t *testing.T) {
	if !slices.Equal(OfQuery("how is the token parsed"), Of("token parsed")) || !slices.Equal(OfQuery("where"), Of("where")) {
		t.Error("stop words are mishandled")
	}
}

func FuzzTerms(f *testing.F) {
	f.Add("parseHTTPServer_2 用户\u0301 __ \xff")
	f.Fuzz(func(t *testing.T, s string) {
		if joined := strings.Join(slices.Collect(Words(s)), " "); !slices.Equal(Of(s), Of(joined)) {
			t.Errorf("%q and its words %q have different terms", s, joined)
		}
	})
}
