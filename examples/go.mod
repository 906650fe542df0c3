module github.com/fathom/fathom/examples

go 1.26.0
