package jar_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/fathom/fathom/services/gateway/internal/jar"
)

func TestACookieOpensOnlyAsItWasSealed(t *testing.T) {
	cookie := jar.Cookie{Jar: jar.New([]string{jar.NewKey()}), Name: "session", Site: "http://localhost"}
	other := cookie
	other.Name = "problem"
	for name, c := range map[string]struct {
		life   time.Duration
		change func(string) string
		reader jar.Cookie
		want   error
	}{
		"whole":         {time.Hour, strings.Clone, cookie, nil},
		"past its time": {-time.Second, strings.Clone, cookie, jar.ErrAbsent},
		"cut":           {time.Hour, func(s string) string { return s[:len(s)-4] }, cookie, jar.ErrForeign},
		"renamed":       {time.Hour, func(s string) string { return strings.Replace(s, "session", "problem", 1) }, other, jar.ErrForeign},
	} {
		w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
		if err := cookie.Set(w, r, "value", time.Now().Add(c.life)); err != nil {
			t.Fatal(err)
		}
		pair, _, _ := strings.Cut(w.Header().Get("Set-Cookie"), ";")
		r.Header.Set("Cookie", c.change(pair))
		var got string
		if _, err := c.reader.Get(r, &got); !errors.Is(err, c.want) || (got == "value") != (c.want == nil) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}
