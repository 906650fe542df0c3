package runner_test

import (
	"fmt"
	"strings"
	"testing"

	runnerv1 "github.com/fathom/fathom/gen/fathom/runner/v1"
	"github.com/fathom/fathom/internal/testenv"
)

func TestEnvironmentsOfToxAndNoxCanBeWrittenAndStayAsTheyWere(t *testing.T) {
	f := tree(pythonProject)
	dir := checkout(t, f, "")
	for _, env := range []string{".tox/py", ".nox/tests"} {
		virtualenv(t, dir+"/"+env, "-- shop.pth --\n"+dir+"/src\n")
	}
	const command = `for env in .tox/py .nox/tests; do $env/bin/total; mkdir $env/log; rm $env/lib/*/site-packages/shop.pth; done`
	inEach(t, func(_ *testing.T, s *service) {
		fix := write("src/shop/__init__.py", "TOTAL = 2\n")
		s.prints(f, &runnerv1.Job{Command: command, Checkout: dir, Changes: []*runnerv1.Change{fix}}, "2\n2")
		s.prints(f, &runnerv1.Job{Command: "ls -A", Checkout: dir}, ".git\npyproject.toml\nsrc\ntests")
	})
}

func TestPlugAndPlayFindsItsPackagesFromTheCopy(t *testing.T) {
	testenv.Need(t, "node")
	f := tree("-- .yarn/releases/yarn.cjs --\n")
	home := checkout(t, tree(""), "-- .yarn/berry/cache/global.zip/f --\nglobal\n-- .yarnrc.yml --\nplanted\n")
	t.Setenv("HOME", home)
	// The two folders are siblings.
	up := home[strings.LastIndexByte(home, '/')+1:] + "/.yarn/berry/cache/global.zip/"
	dir := checkout(t, f, `
-- .yarn/cache/local.zip/f --
local
-- .yarn/install-state.gz --
-- .pnp.cjs --
for (const {packageLocation} of [
  {"packageLocation": "./.yarn/cache/local.zip/"},
  {"packageLocation": "../`+up+`"},
  {"packageLocation": "./.yarn/__virtual__/a-virtual-1/2/`+up+`"},
  {"packageLocation": "./.yarn/__virtual__/a-virtual-1/0/cache/local.zip/"},
]) {
  const real = packageLocation.replace(/__virtual__\/[^/]+\/(\d+)\//, (_, steps) => '../'.repeat(steps))
  process.stdout.write(require('fs').readFileSync(require('path').resolve(real, 'f')))
}
`)
	job := &runnerv1.Job{Checkout: dir, Command: "node .pnp.cjs; ls .yarn | xargs; git status --porcelain; ls -A ~ | grep yarn"}
	inEach(t, func(_ *testing.T, s *service) {
		s.prints(f, job, "local\nglobal\nglobal\nlocal\ncache install-state.gz releases\n.yarn")
	})
}

func TestBundlerFindsItsGemsWithoutItsCredentials(t *testing.T) {
	testenv.Need(t, "bundle", "gem")
	gem := checkout(t, tree(`
-- lib/price.rb --
PRICE = 3
-- price.gemspec --
Gem::Specification.new { |s| s.name, s.version, s.summary, s.authors, s.files = "price", "1.0", "A price", ["a"], ["lib/price.rb"] }
`), "")
	shell(t, gem, "gem build price.gemspec")
	f := tree("-- Gemfile --\nsource 'https://gems.invalid'\ngem 'price'\n-- vendor/assets/a.js --\n")
	for _, place := range []string{"vendor/bundle", ".bundle"} {
		dir := checkout(t, f, "-- .bundle/config --\n---\nBUNDLE_PATH: \""+place+"\"\nBUNDLE_GEMS__INVALID: \"ci:planted\"\n")
		shell(t, dir, "mkdir vendor/cache && cp "+gem+"/*.gem vendor/cache && bundle install --local")
		job := &runnerv1.Job{Checkout: dir, Command: `bundle exec ruby -e 'require "price"; p PRICE'
			env | grep -c planted; test ! -e .bundle/config`}
		inEach(t, func(_ *testing.T, s *service) { s.prints(f, job, "3\n0") })
	}
}

func TestCachesOfCorepackAndNuGetAreInTheJobsHome(t *testing.T) {
	home := checkout(t, tree(""), `
-- .cache/node/corepack/v1/pnpm/9.0.0/f --
pnpm
-- .nuget/packages/xunit/f --
xunit
-- .nuget/NuGet/NuGet.Config --
`)
	for name, value := range map[string]string{"HOME": home, "XDG_CACHE_HOME": "", "COREPACK_HOME": "", "NUGET_PACKAGES": ""} {
		t.Setenv(name, value)
	}
	job := &runnerv1.Job{Command: "cat ~/.cache/node/corepack/v1/pnpm/*/f ~/.nuget/packages/xunit/f; ls ~/.nuget"}
	inEach(t, func(_ *testing.T, s *service) { s.prints(tree(""), job, "pnpm\nxunit\npackages") })
}

func TestCommittedVirtualenvIsNamed(t *testing.T) {
	result := start(t, "none").run(tree("-- .venv/pyvenv.cfg --\n"), &runnerv1.Job{Command: "true"})
	if gaps := fmt.Sprint(result.GetSandbox().GetGaps()); !strings.Contains(gaps, "git rm -r --cached .venv") {
		t.Errorf("the gaps are %s", gaps)
	}
}
