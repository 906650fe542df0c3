package boundary_test

import (
	"testing"

	"github.com/fathom/fathom/services/graph/internal/boundary"
	"github.com/fathom/fathom/services/graph/internal/store"
)

func TestSkew(t *testing.T) {
	for _, c := range []struct {
		ecosystem, wanted, indexed string
		skewed                     bool
	}{
		{"npm", "^1.2.0", "1.9.0", false},
		{"npm", "^1.2.0", "2.0.0-beta.1", true},
		{"npm", "workspace:*", "2.0.0", false},
		{"python", "~=1.4", "1.9", false},
		{"python", "~=1.4.2", "1.5.0", true},
		{"python", "==1.*", "1.5.dev0", false},
		{"python", ">=1,<2", "2.0", true},
		{"composer", "~1.2", "1.9.0", false},
		{"composer", "^1.0|^2.0", "2.1.0", false},
		{"composer", "~1.2.3", "1.3.0", true},
		{"cargo", "1.2", "1.9.0", false},
		{"cargo", "0.2", "0.3.0", true},
		{"maven", "1.0", "1.1", true},
		{"maven", "[1.0,2.0)", "1.5-SNAPSHOT", false},
		{"maven", "(,2.0)", "2.0", true},
		{"go", "v1.2.0", "", true},
		{"go", "v0.0.0-20260101000000-abcdefabcdef", "", false},
		{"go", "v0.0.0-20260101000000-123456123456", "", true},
	} {
		use := boundary.Use{Package: store.Package{Ecosystem: c.ecosystem, Version: c.indexed}, Versions: []string{c.wanted}}
		if reasons := use.Skew("abcdefabcdef0000"); (reasons != nil) != c.skewed {
			t.Errorf("%+v gave %q", c, reasons)
		}
	}
}
