package policy

import (
	"bytes"
	"path"
	"slices"
	"strings"
)

// folder returns the first of a file's folders that has one of the names, or "".
func folder(file string, names ...string) string {
	for part := range strings.SplitSeq(path.Dir(file), "/") {
		if slices.Contains(names, part) {
			return part
		}
	}
	return ""
}

// vendorFolder knows only the names that package managers use. "build", "external" and their like often hold source.
func vendorFolder(file string) string {
	return folder(file, "vendor", "node_modules", "bower_components", "jspm_packages", "site-packages", ".venv", ".yarn")
}

func isLockFile(file string) bool {
	switch strings.ToLower(path.Base(file)) {
	case "package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock", "composer.lock", "go.sum", "go.work.sum",
		"poetry.lock", "pipfile.lock", "uv.lock", "pdm.lock", "cargo.lock", "gemfile.lock":
		return true
	}
	return false
}

func isMinified(file, language string, content []byte) bool {
	for _, suffix := range []string{".min.js", ".min.mjs", ".min.css", ".js.map", ".mjs.map", ".cjs.map", ".css.map", ".ts.map"} {
		if strings.HasSuffix(file, suffix) {
			return true
		}
	}
	if language != "javascript" && language != "css" {
		return false
	}
	// Statements packed into long lines make a file minified. A long string, such as an inlined image, does not.
	packed := 0
	for line := range bytes.Lines(content) {
		if len(line) > 1000 && bytes.Count(line, []byte(";"))+bytes.Count(line, []byte("}")) > len(line)/200 {
			packed += len(line)
		}
	}
	return packed > len(content)/10*9
}

func isDocumentation(file, language string, content []byte) bool {
	switch language {
	case "markdown", "rst", "asciidoc":
		return true
	case "html":
		return !isTemplate(file, content)
	case "text":
		return !isListOrData(file)
	}
	return false
}

// isTemplate tells an application's HTML, whose markup is what people look for and change, from a page to be read.
func isTemplate(file string, content []byte) bool {
	if folder(file, "doc", "docs", "documentation") != "" && folder(file, "_templates", "_theme") == "" {
		return false
	}
	return folder(file, "templates", "_templates", "views", "jinja2", "layouts", "_layouts", "partials") != "" ||
		slices.ContainsFunc([]string{"{% ", "{%- ", "{{", "<%", "<?php", " th:", " *ng"}, func(mark string) bool { return bytes.Contains(content, []byte(mark)) })
}

// isListOrData recognises the .txt files that programs read.
func isListOrData(file string) bool {
	name := strings.ToLower(path.Base(file))
	if name == "robots.txt" || name == "runtime.txt" || name == "conanfile.txt" || strings.Contains(name, "requirements") {
		return true
	}
	return folder(file, "doc", "docs", "documentation") == "" &&
		(strings.HasPrefix(name, "constraints") || folder(file, "requirements", "templates", "testdata", "fixtures") != "")
}
