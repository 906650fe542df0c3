package php

import (
	"strings"

	"github.com/fathom/fathom/internal/ecosystem"
)

var phpunitSettings = []string{"phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"}

func layout() ecosystem.Layout {
	return ecosystem.Layout{
		Languages: map[string]string{".php": "PHP"},
		Manifests: append([]string{manifest, "codeception.yml", "codeception.dist.yml"}, phpunitSettings...),
		Frameworks: []ecosystem.Framework{
			{Name: "Laravel", Pattern: `"laravel/framework"`},
			{Name: "Yii", Pattern: `"yiisoft/yii`},
			{Name: "Symfony", Pattern: `"symfony/(framework-bundle|symfony)"`},
			{Name: "CakePHP", Pattern: `"cakephp/cakephp"`},
			{Name: "Slim", Pattern: `"slim/slim"`},
		},
		Module: module,
		Test:   testCommand,
	}
}

func module(f ecosystem.Folder) (ecosystem.Module, bool) {
	m := ecosystem.Module{Dir: f.Dir, Name: ecosystem.JSON(f.Read(manifest)).Text("name")}
	for _, r := range requirements(manifest, f.Read(manifest)) {
		m.Requires = append(m.Requires, r.Name)
	}
	// Frameworks keep a manifest in each component, for publishing, and test them all from the root.
	_, belowSuite := f.Tree.Nearest(f.Dir, phpunitSettings...)
	return m, !belowSuite
}

func testCommand(f ecosystem.Folder, _ []ecosystem.Module) string {
	// The project's own PHPUnit is in a folder that git ignores, so only the sandbox can tell whether it is there.
	const phpunit = `PATH="vendor/bin:$PATH" phpunit`
	if f.First("codeception.yml", "codeception.dist.yml") != "" {
		return `PATH="vendor/bin:$PATH" codecept run`
	}
	if strings.Contains(f.ReadAll(phpunitSettings...), "<phpunit") {
		return phpunit
	}
	for p := range f.Files {
		dir, _, nested := strings.Cut(p, "/")
		if !strings.HasSuffix(p, "Test.php") || dir == "vendor" {
			continue
		}
		if !nested {
			dir = "."
		}
		return phpunit + " " + ecosystem.Quote(dir)
	}
	return ""
}
