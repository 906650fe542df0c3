package pack

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	graphv1 "github.com/fathom/fathom/gen/fathom/graph/v1"
	retrievalv1 "github.com/fathom/fathom/gen/fathom/retrieval/v1"
	"github.com/fathom/fathom/services/retrieval/internal/corpus"
	"github.com/fathom/fathom/services/retrieval/internal/index"
)

// piece is a run of a file's lines that may go into the context.
type piece struct {
	repo        *index.Repo
	file        *corpus.File
	content     *corpus.Content
	first, last int32
	// extracted stands in for lines that are markup, as in HTML and notebooks. Such a piece is never cut or merged.
	extracted string
	// symbols name what the piece holds, the most wanted first, and around has what the graph knows of them.
	symbols []string
	around  []*graphv1.Surroundings
	score   float64
	// partial says that the piece was cut to fit.
	partial bool
}

func chunkPiece(repo *index.Repo, f *corpus.File, content *corpus.Content, i int) *piece {
	c := content.GetChunks()[i]
	return &piece{
		repo: repo, file: f, content: content, first: c.GetStartLine(), last: c.GetEndLine(),
		extracted: c.GetText(), symbols: []string{c.GetSymbol()},
	}
}

func definitionPiece(repo *index.Repo, f *corpus.File, content *corpus.Content, d *catalogv1.Definition) *piece {
	return &piece{
		repo: repo, file: f, content: content, first: cmp.Or(d.GetDocLine(), d.GetStartLine()), last: d.GetEndLine(),
		symbols: []string{d.GetName()},
	}
}

func (p *piece) text() string {
	if p.extracted != "" {
		return p.extracted
	}
	return p.content.Span(p.first, p.last)
}

// chunk returns the first chunk that has any of the piece's lines, or nil.
func (p *piece) chunk() *catalogv1.Chunk {
	chunks := p.content.GetChunks()
	if i := sort.Search(len(chunks), func(i int) bool { return chunks[i].GetEndLine() >= p.first }); i < len(chunks) {
		return chunks[i]
	}
	return nil
}

func (p *piece) holds(q *piece) bool {
	return p.file == q.file && p.extracted == q.extracted && p.first <= q.first && q.last <= p.last
}

// touches reports whether the pieces overlap, or have only blank lines between them. Two pages of a PDF stay apart.
func (p *piece) touches(q *piece) bool {
	return p.file == q.file && p.extracted == "" && q.extracted == "" && p.chunk().GetPage() == q.chunk().GetPage() &&
		strings.TrimSpace(p.content.Span(min(p.last, q.last)+1, max(p.first, q.first)-1)) == ""
}

func (p *piece) merge(q *piece) *piece {
	m := *p
	m.first, m.last, m.score = min(p.first, q.first), max(p.last, q.last), max(p.score, q.score)
	m.symbols, m.around = distinct(slices.Concat(p.symbols, q.symbols)), slices.Concat(p.around, q.around)
	m.partial = p.partial && !q.holds(p) || q.partial && !p.holds(q)
	return &m
}

// cut returns the most lines around centre that take at most size bytes, or nil if that line alone takes more.
func (p *piece) cut(centre int32, size int) *piece {
	if p.extracted != "" {
		return nil
	}
	take := func(line int32) bool {
		n := len(p.content.Span(line, line)) + 1
		if line < p.first || line > p.last || n > size {
			return false
		}
		size -= n
		return true
	}
	if !take(centre) {
		return nil
	}
	c := *p
	c.first, c.last, c.partial = centre, centre, true
	for grew := true; grew; {
		grew = false
		if take(c.first - 1) {
			c.first, grew = c.first-1, true
		}
		if take(c.last + 1) {
			c.last, grew = c.last+1, true
		}
	}
	return &c
}

// distinct drops repeats and empty texts, and keeps the order.
func distinct(list []string) []string {
	seen := map[string]bool{"": true}
	return slices.DeleteFunc(list, func(s string) bool {
		repeat := seen[s]
		seen[s] = true
		return repeat
	})
}

func (p *piece) snippet() *retrievalv1.Snippet {
	s := &retrievalv1.Snippet{Hit: p.repo.Hit(p.file, p.chunk(), p.first, p.last)}
	s.Hit.Symbol, s.Hit.Text, s.Hit.Score = cmp.Or(p.symbols...), p.text(), p.score
	for _, around := range p.around {
		s.ParentClass = cmp.Or(s.GetParentClass(), around.GetOwner().GetName())
		for _, n := range around.GetParents() {
			s.BaseClasses = append(s.BaseClasses, n.GetName())
		}
		s.Dependencies = append(s.Dependencies, p.labels(around.GetDependencies(), around.GetForeignDependencies())...)
		callers := slices.DeleteFunc(slices.Concat(around.GetCallers(), around.GetForeignUsers()), (*graphv1.Node).GetTest)
		s.Callers, s.Tests = append(s.Callers, p.labels(callers)...), append(s.Tests, p.labels(around.GetTests())...)
		for _, n := range around.GetMethods() {
			s.Methods = append(s.Methods, corpus.LastName(n.GetName()))
		}
		s.RelatedFiles = append(s.RelatedFiles, around.GetRelatedFiles()...)
	}
	s.BaseClasses, s.Dependencies = distinct(s.BaseClasses), distinct(s.Dependencies)
	s.Methods, s.RelatedFiles = distinct(s.Methods), distinct(s.RelatedFiles)
	s.Callers, s.Tests = distinct(s.Callers), distinct(s.Tests)
	return s
}

func (p *piece) labels(lists ...[]*graphv1.Node) (labels []string) {
	for _, n := range slices.Concat(lists...) {
		label := strings.TrimSuffix(n.GetPath()+"::"+n.GetName(), "::")
		if n.GetRepo() != p.repo.Snapshot.GetRepo() {
			label = n.GetRepo() + ":" + label
		}
		labels = append(labels, label)
	}
	return labels
}
