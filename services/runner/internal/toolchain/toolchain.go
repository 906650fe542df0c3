// Package toolchain finds the user's compilers, interpreters and package caches, so that a sandbox can show them
// without the rest of the home folder.
package toolchain

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fathom/fathom/internal/disk"
)

// passed names the variables that choose a toolchain, a locale or trusted certificates. None holds a secret.
const passed = `LANG LC_ALL LC_CTYPE TZ GOROOT GOTOOLCHAIN JAVA_HOME VIRTUAL_ENV CONDA_PREFIX
	PYENV_VERSION RBENV_VERSION NODENV_VERSION RUSTUP_TOOLCHAIN GEM_HOME GEM_PATH ` + certificates

const certificates = "SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE PIP_CERT GIT_SSL_CAINFO"

// Passes reports whether every command gets the variable of this name.
func Passes(name string) bool {
	return name == "PATH" || slices.Contains(strings.Fields(passed), name) ||
		slices.ContainsFunc(managers(), func(m manager) bool { return m.variable == name })
}

// manager is a program that installs toolchains into a folder of its own.
type manager struct {
	variable, underHome string
	// parts are globs for what a toolchain needs of the folder. The rest may hold credentials.
	parts string
}

func managers() []manager {
	const shimmed = "bin completions libexec plugins shims version versions *.d"
	return []manager{
		{"PYENV_ROOT", ".pyenv", shimmed},
		{"RBENV_ROOT", ".rbenv", shimmed},
		{"NODENV_ROOT", ".nodenv", shimmed},
		{"NVM_DIR", ".nvm", "alias versions nvm.sh nvm-exec"},
		{"VOLTA_HOME", ".volta", "bin tools layout.*"},
		{"ASDF_DATA_DIR", ".asdf", "bin installs lib libexec plugins shims"},
		{"MISE_DATA_DIR", ".local/share/mise", "installs shims"},
		{"UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", "."},
		{"RUSTUP_HOME", ".rustup", "toolchains settings.toml update-hashes"},
		{"PYTHONUSERBASE", ".local", "lib/python*/site-packages"},
	}
}

// Set is the toolchains of the user who runs this process.
type Set struct {
	// Home is the user's own home folder, or empty.
	Home string
	// Paths is what a sandbox must show.
	Paths []string
	// Bins is the absolute folders of PATH.
	Bins []string
	// Env is the variables that the toolchains need when HOME is another folder.
	Env map[string]string
	// HomeLinks maps paths below a private HOME to the user's package caches and version files.
	HomeLinks map[string]string
	// GoModules is the user's Go module cache, or empty.
	GoModules string
	// Sites is the folders where the user's Pythons have their packages.
	Sites []string

	seen map[string]bool
}

// Discover looks at PATH and at the usual variables and folders. It runs nothing.
func Discover() *Set {
	s := &Set{Env: map[string]string{"LANG": "C.UTF-8"}, HomeLinks: map[string]string{}, seen: map[string]bool{}}
	if home := os.Getenv("HOME"); filepath.IsAbs(home) {
		s.Home = disk.Real(home)
	}
	for name := range strings.FieldsSeq(passed) {
		if value := os.Getenv(name); value != "" {
			s.Env[name] = value
		}
	}
	for name := range strings.FieldsSeq(certificates + " GOROOT JAVA_HOME") {
		s.Paths = append(s.Paths, os.Getenv(name))
	}
	for _, dir := range filepath.SplitList(cmp.Or(os.Getenv("PATH"), "/usr/local/bin:/usr/bin:/bin")) {
		if dir = filepath.Clean(dir); filepath.IsAbs(dir) && !slices.Contains(s.Bins, dir) {
			s.Bins = append(s.Bins, dir)
			s.addBin(dir)
		}
	}
	s.addPrefix(os.Getenv("VIRTUAL_ENV"))
	for _, m := range managers() {
		if dir := s.folder(m.variable, m.underHome); dir != "" {
			s.Env[m.variable] = dir
			s.Paths = append(s.Paths, disk.Glob(dir, strings.Fields(m.parts)...)...)
			for _, prefix := range append(disk.Glob(dir, "versions/*", "installs/python/*"), dir) {
				s.Sites = append(s.Sites, Sites(prefix)...)
			}
		}
	}
	s.addPackageCaches()
	return s
}

// Sites returns the folders where the Python installed at prefix has its packages.
func Sites(prefix string) []string {
	return disk.Glob(prefix, "lib/python*/site-packages", "lib/python*/dist-packages")
}

// folder returns the first that exists of the folder that a variable names, the one below the home, and one of that
// name on PATH, which is where it is after sudo has changed HOME.
func (s *Set) folder(variable, underHome string) string {
	candidates := []string{os.Getenv(variable), filepath.Join(s.Home, underHome)}
	for _, bin := range s.Bins {
		if home, _, ok := strings.Cut(bin, "/"+underHome+"/"); ok {
			candidates = append(candidates, filepath.Join(home, underHome))
		}
	}
	for _, dir := range candidates {
		if filepath.IsAbs(dir) && disk.Exists(dir) {
			return dir
		}
	}
	return ""
}

func (s *Set) addPackageCaches() {
	cargo := s.folder("CARGO_HOME", ".cargo")
	links := map[string]string{
		".cargo/registry":       filepath.Join(cargo, "registry"),
		".cargo/git":            filepath.Join(cargo, "git"),
		".m2/repository":        filepath.Join(s.Home, ".m2/repository"),
		".m2/wrapper":           filepath.Join(s.Home, ".m2/wrapper"),
		".gem/ruby":             filepath.Join(s.Home, ".gem/ruby"),
		".local/share/gem/ruby": filepath.Join(s.Home, ".local/share/gem/ruby"),
		".tool-versions":        filepath.Join(s.Home, ".tool-versions"),
	}
	if gradle := s.folder("GRADLE_USER_HOME", ".gradle"); gradle != "" {
		links[".gradle/read-only/modules-2"] = filepath.Join(gradle, "caches/modules-2")
		// The wrapper takes a lock beside the installation that it finds, so the folder around that must be the job's own.
		for _, part := range disk.Glob(gradle, "wrapper/dists/*/*/*") {
			if filepath.Ext(part) != ".lck" {
				links[".gradle"+strings.TrimPrefix(part, filepath.Clean(gradle))] = part
			}
		}
	}
	for _, dir := range filepath.SplitList(os.Getenv("GEM_HOME") + ":" + os.Getenv("GEM_PATH") + ":/var/lib/gems") {
		// Not the whole folder, which may be ~/.gem with its credentials.
		if filepath.IsAbs(dir) {
			s.Paths = append(s.Paths, disk.Glob(dir, "[0-9]*", "bin", "bundler", "extensions", "gems", "plugins", "specifications")...)
		}
	}
	for link, target := range links {
		if filepath.IsAbs(target) && disk.Exists(target) {
			s.HomeLinks[link] = target
			s.Paths = append(s.Paths, target)
		}
	}
	gopath, _, _ := strings.Cut(cmp.Or(goSetting("GOPATH"), filepath.Join(s.Home, "go")), ":")
	if dir := cmp.Or(goSetting("GOMODCACHE"), filepath.Join(gopath, "pkg/mod")); filepath.IsAbs(dir) && disk.Exists(dir) {
		s.GoModules = dir
		// The rest of cache/ is clones, with their history and the addresses that they came from.
		parts := slices.DeleteFunc(disk.Glob(dir, "*"), func(part string) bool { return filepath.Base(part) == "cache" })
		s.Paths = slices.Concat(s.Paths, parts, disk.Glob(dir, "cache/download"))
	}
}

// goSetting reads a variable as the go command does: from the environment, or else from what `go env -w` stored.
func goSetting(name string) string {
	config, _ := os.UserConfigDir() // Without one there is no file to read.
	for line := range strings.Lines(string(disk.ReadSmall(cmp.Or(os.Getenv("GOENV"), filepath.Join(config, "go/env"))))) {
		if value, ok := strings.CutPrefix(line, name+"="); ok {
			return cmp.Or(os.Getenv(name), strings.TrimSpace(value))
		}
	}
	return os.Getenv(name)
}

// AddBasePython adds the Python that the virtual environment in dir was made from.
func (s *Set) AddBasePython(dir string) {
	for line := range strings.Lines(string(disk.ReadSmall(filepath.Join(dir, "pyvenv.cfg")))) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "home" {
			s.addPrefix(filepath.Dir(strings.TrimSpace(value)))
		}
	}
	link := filepath.Join(dir, "bin/python")
	if target, err := os.Readlink(link); err == nil && isProgram(target) {
		s.Paths = append(s.Paths, target)
	}
	if python := disk.Real(link); !disk.Within(python, dir) {
		s.addPrefix(filepath.Dir(filepath.Dir(python)))
	}
}

// addBin adds a folder of programs, and the installations that it and its links belong to.
func (s *Set) addBin(dir string) {
	s.Paths = append(s.Paths, dir)
	s.addPrefix(filepath.Dir(dir))
	if dir = disk.Real(dir); s.seen[dir+"/"] {
		return
	}
	s.seen[dir+"/"] = true
	entries, _ := os.ReadDir(dir) // PATH often names folders that are not there.
	for _, entry := range entries {
		if entry.Type() != fs.ModeSymlink {
			continue
		}
		link := filepath.Join(dir, entry.Name())
		target := disk.Real(link)
		if disk.Within(dir, "/usr") && disk.Within(target, "/usr") {
			continue
		}
		if isProgram(target) {
			s.Paths = append(s.Paths, link)
			s.addPrefix(filepath.Dir(filepath.Dir(target)))
			if before, _, ok := strings.Cut(target, "/node_modules/"); ok {
				s.Paths = append(s.Paths, before+"/node_modules")
			}
		}
	}
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// addPrefix adds the program folders of an installation. A folder that merely has a bin, such as the home, is none.
func (s *Set) addPrefix(dir string) {
	const (
		marks = "pyvenv.cfg conda-meta Cellar lib/python*/os.py lib/node_modules include/node lib/ruby lib/php " +
			"lib/rustlib lib/jvm.cfg lib/gcc lib/clang boot/plexus-classworlds* lib/gradle-*"
		parts = "bin sbin lib lib64 libexec include share pyvenv.cfg ssl boot Cellar opt release conf/security conf/logging " +
			"etc/php* *-linux-gnu"
	)
	if !filepath.IsAbs(dir) || s.seen[dir] {
		return
	}
	s.seen[dir] = true
	s.Sites = append(s.Sites, Sites(dir)...)
	switch resolved := disk.Real(dir); {
	case resolved == "/" || disk.Within(s.Home, resolved) || resolved == filepath.Join(s.Home, ".local"):
	case disk.Exists(filepath.Join(dir, "src/runtime")) && disk.Exists(filepath.Join(dir, "bin/go")):
		s.Paths = append(s.Paths, dir)
	case len(disk.Glob(dir, strings.Fields(marks)...)) > 0:
		s.Paths = append(s.Paths, disk.Glob(dir, strings.Fields(parts)...)...)
		s.AddBasePython(dir)
	default:
		// Composer's global packages lie beside their bin folder.
		if filepath.Base(dir) == "vendor" && disk.Exists(filepath.Join(dir, "autoload.php")) {
			s.Paths = append(s.Paths, dir)
		}
	}
}
