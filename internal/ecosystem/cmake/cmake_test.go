package cmake_test

import (
	"strings"
	"testing"

	runnerv1 "github.com/fathom/fathom/gen/fathom/runner/v1"
	"github.com/fathom/fathom/internal/ecosystem"
	"github.com/fathom/fathom/internal/ecosystem/cmake"
)

const script = `option(CALC_BUILD_TESTS "Build the tests" OFF)
add_library(calc
  src/latest.cc)

enable_testing() # add_test(commented out)
add_executable(check
  check/add.cc)
target_link_libraries(check calc GTest::gtest_main)
`

func tree(t *testing.T, files map[string]string) *ecosystem.Files {
	contents := map[string][]byte{}
	for name, content := range files {
		contents[name] = []byte(content)
	}
	return ecosystem.NewFiles(t.Context(), nil, nil).With(contents)
}

func TestCommandTurnsTheTestsOn(t *testing.T) {
	detect := func(content string) string {
		return cmake.Ecosystem().Layout.Test(tree(t, map[string]string{"CMakeLists.txt": content}).In("."), nil)
	}
	if got := detect(script); !strings.Contains(got, " -DCALC_BUILD_TESTS=ON && cmake --build ") {
		t.Errorf("got %q", got)
	}
	if got := detect("add_library(calc calc.c) # enable_testing()"); got != "" {
		t.Errorf("a project without tests got %q", got)
	}
}

func TestSplitSetsTheSourcesOfTestsApart(t *testing.T) {
	withTest := strings.Replace(script, "check/add.cc", "check/add.cc check/sum.cc", 1)
	addSource := strings.NewReplacer("src/latest.cc", "src/latest.cc src/sum.cc").Replace
	scene := &ecosystem.Scene{
		Base:    tree(t, map[string]string{"CMakeLists.txt": script}),
		Patched: tree(t, map[string]string{"CMakeLists.txt": addSource(withTest)}),
	}
	parts, _ := cmake.Ecosystem().Sides.Split(scene, "CMakeLists.txt")
	if string(parts.Tests) != withTest || string(parts.Product) != addSource(script) {
		t.Errorf("tests:\n%s\nproduct:\n%s", parts.Tests, parts.Product)
	}
}

func TestImportsFollowHeaders(t *testing.T) {
	files := tree(t, map[string]string{"main.cc": "#include <calc/sum.h>", "src/sum.cc": `#include "calc/sum.h"`, "src/other.cc": "int n;"})
	for file, want := range map[string]bool{"include/calc/sum.h": true, "src/sum.cc": true, "src/other.cc": false, "other/sum.h": false} {
		if got := cmake.Ecosystem().Sides.Imports(files, "main.cc", file); got != want {
			t.Errorf("%s: got %v", file, got)
		}
	}
}

func FuzzReadCTest(f *testing.F) {
	f.Add("    Start 1: a\n1: [ RUN      ] P/A.b/0\n1/1 Test #1: a ....***Exception: SegFault  0.01 sec\n", "a.cc\tA.b\n")
	f.Fuzz(func(t *testing.T, output, cases string) {
		files := map[string][]byte{"fathom-ctest.1": []byte(output), "fathom-ctest.1.cases": []byte(cases)}
		for _, test := range cmake.Ecosystem().Testing.Read(&runnerv1.Result{Reports: files}, nil)[0].Tests {
			if test.GetId() == "" || test.GetOutcome() == 0 {
				t.Fatalf("a test without an id or an outcome: %v", test)
			}
		}
	})
}
