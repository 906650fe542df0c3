package lang

import (
	"bytes"
	"path"
	"strings"
	"sync"
)

// known has a line for each language: its name, then its extensions, its whole file names after "=", its interpreters
// after "!", and its other names after "~".
const known = `
go .go ~golang
python .py .pyi .pyw =sconstruct =sconscript !python !pypy ~python3
php .php .phtml .php3 .php4 .php5 .php7 .php8 .phps !php
javascript .js .jsx .mjs .cjs =jakefile !node !nodejs !bun ~node ~nodejs ~ecmascript
typescript .ts .mts .cts !ts-node !deno !tsx
tsx .tsx
java .java
kotlin .kt .kts
scala .scala .sc .sbt
groovy .groovy .gradle =jenkinsfile !groovy
clojure .clj .cljs .cljc .edn
csharp .cs .csx ~c#
fsharp .fs .fsi .fsx ~f#
vb .vb .vbs
rust .rs
ruby .rb .rake .gemspec .ru =gemfile =rakefile =vagrantfile =podfile =brewfile !ruby
c .c .h
cpp .cpp .cc .cxx .c++ .hpp .hh .hxx .h++ .ino .cu .cuh ~c++
objc .m .mm ~objective-c
swift .swift
dart .dart
zig .zig
nim .nim
lua .lua !lua !luajit
perl .pl .pm !perl
r .r !rscript
julia .jl !julia
haskell .hs .lhs
ocaml .ml .mli
elixir .ex .exs !elixir
erlang .erl .hrl !escript
elm .elm
lisp .lisp .el .scm .rkt
fortran .f .f90 .f95 .f03
cobol .cob .cbl
pascal .pas
assembly .s .asm
solidity .sol
cython .pyx .pxd
shell .sh .bash .zsh .ksh .fish .bats =.bashrc =.zshrc =.profile !sh !bash !zsh !ksh !dash !ash !fish
powershell .ps1 .psm1 .psd1 !pwsh
batch .bat .cmd
awk .awk !awk !gawk
tcl .tcl !tclsh
sql .sql .psql .ddl
graphql .graphql .gql
protobuf .proto
thrift .thrift
terraform .tf .tfvars .hcl
nix .nix
starlark .bzl .bazel .star =tiltfile
make .mk .mak =makefile =gnumakefile !make
cmake .cmake =cmakelists.txt
dockerfile .dockerfile =dockerfile =containerfile ~docker
gomod =go.mod =go.work
vue .vue
svelte .svelte
astro .astro
css .css
scss .scss .sass
less .less
html .html .htm .xhtml
template .tmpl .tpl .gotmpl .j2 .jinja .jinja2 .twig .erb .ejs .hbs .mustache .liquid .cshtml .jsp
xml .xml .xsd .xsl .xslt .svg .plist .csproj .props .wsdl
json .json .geojson .webmanifest =composer.lock =pipfile.lock
jsonc .jsonc .code-workspace =.eslintrc.json =.babelrc =devcontainer.json =.devcontainer.json
jsonl .jsonl .ndjson
yaml .yaml .yml
toml .toml =pipfile =cargo.lock =poetry.lock
ini .ini .cfg .properties =.editorconfig =.gitconfig
csv .csv .tsv
diff .diff .patch
gettext .po .pot
notebook .ipynb ~jupyter
markdown .md .markdown .mdx .mdown .mkd
rst .rst .rest ~restructuredtext
asciidoc .adoc .asciidoc
latex .tex .sty
text .txt .text =readme =license =licence =copying =notice =authors =changelog =changes =contributing =install =news ~plain
`

// marks maps each entry of known to its language.
var marks = sync.OnceValue(func() map[string]string {
	m := map[string]string{}
	for line := range strings.Lines(strings.TrimSpace(known)) {
		fields := strings.Fields(line)
		m["~"+fields[0]] = fields[0]
		for _, mark := range fields[1:] {
			m[mark] = fields[0]
		}
	}
	return m
})

// Detect names a file's language in lower case, from its name or else its first line. It returns "" if it cannot.
func Detect(file string, content []byte) string {
	name := strings.ToLower(path.Base(file))
	ext := path.Ext(name)
	stem, _, _ := strings.Cut(name, ".")
	switch {
	case marks()["="+name] != "":
		return marks()["="+name]
	case ext == ".json" && (stem == "tsconfig" || stem == "jsconfig" || path.Base(path.Dir(file)) == ".vscode"):
		return "jsonc"
	case ext == ".ts" && bytes.HasPrefix(content, []byte("<?xml")): // Qt's translations.
		return "xml"
	case marks()[ext] != "":
		return marks()[ext]
	case stem == "dockerfile" || stem == "makefile":
		return marks()["="+stem]
	case bytes.HasPrefix(content, []byte("<?php")):
		return "php"
	}
	return marks()["!"+interpreter(content)]
}

// IsProgram reports whether files of a language are run or compiled, and are not data, markup or prose.
func IsProgram(language string) bool {
	const others = " json jsonc jsonl yaml toml ini csv xml diff gettext gomod sql graphql css scss less html template " +
		"notebook markdown rst asciidoc latex text "
	return language != "" && !strings.Contains(others, " "+language+" ")
}

// interpreter returns the program that a "#!" line runs, without its version.
func interpreter(content []byte) string {
	line, _, _ := bytes.Cut(content[:min(len(content), 256)], []byte("\n"))
	command, ok := strings.CutPrefix(string(line), "#!")
	if !ok {
		return ""
	}
	for word := range strings.FieldsSeq(command) {
		if name := path.Base(word); name != "env" && word[0] != '-' && !strings.Contains(word, "=") {
			return strings.ToLower(strings.TrimRight(name, "0123456789."))
		}
	}
	return ""
}

// Family returns the one name under which a language, its dialects and its usual short names are filtered:
// "typescript" for "tsx" and "ts". A name that it does not know comes back in lower case.
func Family(name string) string {
	name = strings.ToLower(strings.TrimSpace(name))
	for _, mark := range []string{"~", ".", "=", "!"} {
		if language, ok := marks()[mark+strings.TrimPrefix(name, ".")]; ok {
			name = language
			break
		}
	}
	switch name {
	case "tsx":
		return "typescript"
	case "jsonc":
		return "json"
	}
	return name
}
