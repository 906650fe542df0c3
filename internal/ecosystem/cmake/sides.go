package cmake

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fathom/fathom/internal/ecosystem"
)

var (
	include       = regexp.MustCompile(`(?m)^\s*#\s*include\s*["<]([^">\n]+)[">]`)
	declaresTests = regexp.MustCompile(`(?m)^\s*(TYPED_)?TEST(_[FP])?\s*\(\s*\w+\s*,`)
	// loaded are the files that CTest reads by their names alone.
	loaded = regexp.MustCompile(`(^|/)CTest(Custom|Config|Testfile)\.cmake(\.in)?$`)
)

func sides() ecosystem.Sides {
	const assertions = `((EXPECT|ASSERT)_(EQ|NE|[LG][TE]|TRUE|FALSE|STREQ|NEAR|THAT|THROW)|GTEST_\w*(FAILURE|ASSERT|MESSAGE)\w*_)`
	return ecosystem.Sides{
		Claim:     claim,
		Split:     split,
		Imports:   imports,
		Framework: regexp.MustCompile(`#\s*include\s*["<](gtest/|gmock/|catch2/|doctest|boost/test/|cmocka\.h|unity\.h)`),
		Replaces:  regexp.MustCompile(`(?m)^\s*#\s*(define|undef)\s+` + assertions + `\b`),
	}
}

func claim(s *ecosystem.Scene, file string) ecosystem.Claim {
	files := s.Holding(file)
	switch {
	case loaded.MatchString(file):
		return ecosystem.Claim{Standing: ecosystem.Setting, Reason: "CTest loads a file of this name"}
	case languages[path.Ext(file)] == "":
		return ecosystem.Claim{}
	case declaresTests.MatchString(files.Read(file)):
		return ecosystem.Claim{Standing: ecosystem.Tests, Reason: "it declares GoogleTest cases"}
	}
	for dir := range ecosystem.Above(file) {
		if library := libraryOf(files.In(dir), file); library != "" {
			return ecosystem.Claim{Standing: ecosystem.Shipped, Reason: "CMake builds it into the library " + library, Root: file}
		}
	}
	return ecosystem.Claim{}
}

// libraryOf returns the library that a folder's script builds from a file, unless that library is for tests.
func libraryOf(f ecosystem.Folder, file string) string {
	commands := parse(f.Read(manifest))
	targets := testTargets(commands)
	for _, c := range commands {
		if c.name == "add_library" && !c.aboutTests(targets) && slices.Contains(c.args, f.Relative(file)) {
			return c.subject()
		}
	}
	return ""
}

// split sets what a script says of tests apart from how it builds the product.
func split(s *ecosystem.Scene, file string) (ecosystem.Parts, bool) {
	isScript := path.Base(file) == manifest || path.Ext(file) == ".cmake" && !loaded.MatchString(file)
	if !isScript || !s.Patched.Has(file) {
		return ecosystem.Parts{}, false
	}
	targets := testTargets(slices.Concat(parse(s.Base.Read(file)), parse(s.Patched.Read(file))))
	steering := func(script string) (lines []string) {
		for _, c := range parse(script) {
			if c.aboutTests(targets) {
				lines = append(lines, c.name+" "+strings.Join(c.args, " "))
			}
		}
		return lines
	}
	before := steering(s.Base.Read(file))
	changesTests := func(version string) bool { return !slices.Equal(before, steering(version)) }
	return ecosystem.SplitHunks(s.Base.Bytes(file), s.Patched.Bytes(file), changesTests), true
}

// imports takes a file that includes a header to use the source file of the same name too.
func imports(files *ecosystem.Files, from, to string) bool {
	isSource := strings.HasPrefix(path.Ext(to), ".c")
	for _, m := range include.FindAllStringSubmatch(files.Read(from), -1) {
		name := m[1]
		if path.Join(path.Dir(from), name) == to || strings.HasSuffix("/"+to, "/"+name) {
			return true
		}
		if isSource && from != to && ecosystem.Stem(name) == ecosystem.Stem(to) && strings.Contains(files.Read(to), path.Base(name)) {
			return true
		}
	}
	return false
}
