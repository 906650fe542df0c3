package cmake

import "github.com/fathom/fathom/internal/ecosystem"

func install() ecosystem.Install {
	return ecosystem.Install{Marks: []string{"lib/gcc", "lib/clang", "share/cmake-*"}, Parts: []string{"*-linux-gnu"}}
}
