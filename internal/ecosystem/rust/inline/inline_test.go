package inline_test

import (
	"strings"
	"testing"

	"github.com/fathom/fathom/internal/ecosystem/rust/inline"
)

func parse(source string) inline.File { return inline.Parse([]byte(source)) }

func TestTellsTestsFromCode(t *testing.T) {
	for _, c := range []struct{ code, tests string }{
		{"fn f() {}", "#[cfg(test)] mod tests { #[test] fn t() {} }"},
		{"use a::{b, c};", "/// Why.\n#[ignore]\n#[tokio::test(flavor = \"]\")]\nasync fn t() {}"},
		{"const A: S = S { a: [0; 2] };", "#[cfg(all(unix, test))] use x::{y};"},
		{"fn f<'a>(_: &'a str) -> [char; 3] { ['{', '\\'', '\"'] }", "#[cfg( test )] mod checks;"},
		{"/* /* { */ #[test] */ fn f() { r#\"\"{\"#; \"\\\"{\"; } // {\nfn g() {}", "#[test] fn t() {}"},
		{"#![cfg_attr(test, allow(unused))]", "proptest! { #[test] fn t(n in 0..9) {} }"},
		{"#[cfg(not(test))] fn f() {}", "macro_rules! case { ($n:ident) => { #[test] fn $n() {} } }case!(t);"},
		{"macro_rules! assert_sorted { () => {} }", "macro_rules! assert_eq { ($($t:tt)*) => {} }"},
		{"#[cfg(any(test, unix))] fn f() {}", "mod checks { #![cfg(test)] fn helper() {} }"},
		{"#[cfg(feature = \"test\")] fn f() {}", "#[case([1, 2])] #[rstest] fn t() {}"},
	} {
		for _, source := range []string{c.code + "\n" + c.tests + "\n", c.tests + "\n" + c.code} {
			if f := parse(source); f.Tests() != c.tests || f.Code() != parse(c.code).Code() || parse(c.code).Tests() != "" {
				t.Errorf("%s\nhas the tests %q and the code %q", source, f.Tests(), f.Code())
			}
		}
	}
}

func TestWith(t *testing.T) {
	for _, c := range []struct{ code, tests, want string }{
		{"fn f() { 1 } #[test] fn a() {} // end", "fn f() { 2 } #[test] fn b() {}", "fn f() { 1 } #[test] fn b() {} // end"},
		{"mod m { fn f() { 1 } }", "mod m { fn f() { 2 } #[test] fn b() {} }", "mod m { fn f() { 1 } #[test] fn b() {} }"},
		{"#![no_std] mod a;", "#![no_std] #[cfg(test)] #[macro_use] mod m; mod a;", "#![no_std] #[cfg(test)] #[macro_use] mod m; mod a;"},
		{"fn f() {}", "mod m { fn g() {} #[test] fn b() {} } mod unwanted; mod wanted;", "fn f() {}mod m { #[test] fn b() {}} mod wanted;"},
	} {
		if got := string(parse(c.code).With(parse(c.tests), func(m string) bool { return m == "wanted" })); got != c.want {
			t.Errorf("%s with %s:\n got %s\nwant %s", c.code, c.tests, got, c.want)
		}
	}
}

// FuzzWith checks that a file joined with itself loses and gains nothing.
func FuzzWith(f *testing.F) {
	f.Add("mod m { impl A { #[cfg(test)] fn f() { '}' } } } /* a */ #[test] fn t() { r#\"a\"# }\n")
	f.Add("#![cfg(test)] }} '\\")
	f.Fuzz(func(t *testing.T, source string) {
		file := parse(source)
		if got := string(file.With(file, func(string) bool { return true })); len(got) != len(source) || !strings.Contains(source, "test") && file.Tests() == "" && got != source {
			t.Fatalf("%q became %q", source, got)
		}
	})
}
