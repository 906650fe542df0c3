package locate

import (
	"encoding/json"
	"testing"

	"github.com/fathom/fathom/services/retrieval/internal/corpus"
)

func TestPlacesOfOtherMachinesResolve(t *testing.T) {
	var files []*suspect
	for _, path := range []string{"shop/cart.py", "admin/cart.py", "shop/db/__init__.py", "cmd/main.go", "src/Cart.php", "lib/cart.js", "src/shop/Cart.java", "src/cart.rs", "lib/cart.rb", "Shop/Cart.cs"} {
		files = append(files, &suspect{File: &corpus.File{Path: path}})
	}
	for _, c := range []struct {
		text, path string
		line       int32
	}{
		{`  File "/usr/lib/python3/site-packages/shop/cart.py", line 12, in total`, "shop/cart.py", 12},
		{`  File "C:\Users\A B\venv\admin\cart.py", line 3, in x`, "admin/cart.py", 3},
		{"\t/home/ci/go/pkg/mod/shop@v1.2.0/cmd/main.go:41 +0x1d", "cmd/main.go", 41},
		{"File\u00a0\"/srv/shop/cart.py\",\u00a0line\u00a09", "shop/cart.py", 9},
		{"#0 /var/www/src/Cart.php(88): total()", "src/Cart.php", 88},
		{"Error in /var/www/src/Cart.php on line 7", "src/Cart.php", 7},
		{"    at total (file:///app/node_modules/shop/lib/cart.js:5:11)", "lib/cart.js", 5},
		{"\tat total(Cart.java:20)", "src/shop/Cart.java", 20},
		{"panicked at \x1b[1m./src/cart.rs\x1b[0m:9:5:", "src/cart.rs", 9},
		{"\tfrom /usr/lib/ruby/gems/shop-1.2/lib/cart.rb:14:in 'Cart#total'", "lib/cart.rb", 14},
		{`   at Total() in D:\a\1\s\Shop\Cart.cs:line 31`, "Shop/Cart.cs", 31},
		{"See https://example.com/shop/blob/main/shop/cart.py#L4.", "shop/cart.py", 4},
		{"It is in `admin/cart.py`.", "admin/cart.py", 0},
		{"from shop.db import connect", "shop/db/__init__.py", 0},
		{"shop.cart.Cart.total is wrong", "shop/cart.py", 0},
	} {
		places := parseTicket(c.text).places
		if len(places) == 0 {
			t.Errorf("%q has no place", c.text)
			continue
		}
		last := places[len(places)-1]
		if found, _ := newDirectory(files).find(last.name); len(found) != 1 || found[0].Path != c.path || last.line != c.line {
			t.Errorf("%q gives %+v and %d files, want %s:%d", c.text, last, len(found), c.path, c.line)
		}
	}
}

func FuzzTicket(f *testing.F) {
	f.Add("Title `a.b`\n<!-- x -->\n  File \"a/b.py\", line 1, in f\n../..//. \\")
	f.Add("promise\n  .then(x)\n  .catch(y) ...rest")
	d := newDirectory([]*suspect{{File: &corpus.File{Path: "a/b.py"}}})
	f.Fuzz(func(t *testing.T, text string) {
		for _, p := range parseTicket(text).places {
			if _, certainty := d.find(p.name); p.line < 0 || certainty < 0 || certainty > 1 {
				t.Errorf("%+v has the certainty %v", p, certainty)
			}
		}
	})
}

func TestEachLineIsGivenItsPart(t *testing.T) {
	var c classifier
	for _, line := range []struct {
		text string
		want part
	}{
		{"# Totals are wrong", title}, {"### Steps to reproduce", boilerplate}, {"- [x] I have searched the tracker", boilerplate},
		{"The total of a `Cart` is a cent short (see below)", prose}, {"```python", boilerplate}, {"# Add two items", code}, {"print cart", code},
		{"ValueError: no rate is known", failure}, {"```", boilerplate}, {"cart = Cart(items)", code}, {"panic: assignment to entry in nil map", failure},
		{"numpy: 1.26.4", boilerplate}, {"It started last week.", prose},
	} {
		if got := c.part(line.text); got != line.want {
			t.Errorf("%q is part %d, want %d", line.text, got, line.want)
		}
	}
}

func TestTheWeightsNameEverySignalAndNoOther(t *testing.T) {
	var table map[string]map[string]float64
	if err := json.Unmarshal(fitted, &table); err != nil {
		t.Fatal(err)
	}
	for _, s := range signals {
		_, ofFiles := table["files"][s.name]
		if _, ofFunctions := table["functions"][s.name]; !ofFiles && !ofFunctions {
			t.Errorf("%s has no weight", s.name)
		}
		delete(table["files"], s.name)
		delete(table["functions"], s.name)
	}
	if len(table["files"])+len(table["functions"]) > 0 {
		t.Errorf("these are no signals: %v", table)
	}
}
