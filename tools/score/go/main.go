// Command go prints what go/types says each call in a module leads to, as score.py reads it. Usage: go REPO
package main

import (
	"encoding/json"
	"go/ast"
	"go/types"
	"log"
	"os"
	"path/filepath"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"
)

type site struct {
	Path    string  `json:"path"`
	First   int     `json:"first"`
	Last    int     `json:"last"`
	Name    string  `json:"name"`
	Known   bool    `json:"known"`
	Targets [][]any `json:"targets"`
}

func main() {
	repo := os.Args[1]
	loaded, err := packages.Load(&packages.Config{Mode: packages.LoadAllSyntax, Dir: repo, Tests: true}, "./...")
	if err != nil {
		log.Fatal(err)
	}
	out := json.NewEncoder(os.Stdout)
	for _, p := range loaded {
		for _, file := range p.Syntax {
			for node := range ast.Preorder(file) {
				if s := describe(repo, p, node); s != nil {
					if err := out.Encode(s); err != nil {
						log.Fatal(err)
					}
				}
			}
		}
	}
}

func describe(repo string, p *packages.Package, node ast.Node) *site {
	call, ok := node.(*ast.CallExpr)
	if !ok {
		return nil
	}
	at := p.Fset.PositionFor(call.Lparen, false)
	path, err := filepath.Rel(repo, at.Filename)
	if err != nil || !filepath.IsLocal(path) {
		return nil
	}
	s := &site{Path: path, First: at.Line, Last: at.Line, Targets: [][]any{}}
	if selector, ok := call.Fun.(*ast.SelectorExpr); ok {
		s.Name = selector.Sel.Name
	}
	if callee, ok := typeutil.Callee(p.TypesInfo, call).(*types.Func); ok {
		s.Name, s.Known = callee.Name(), true
		declared := p.Fset.PositionFor(callee.Origin().Pos(), false)
		if target, err := filepath.Rel(repo, declared.Filename); err == nil && filepath.IsLocal(target) {
			s.Targets = append(s.Targets, []any{target, declared.Line, callee.Name()})
		}
	}
	return s
}
