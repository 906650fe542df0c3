// Package locate ranks the files and functions that a ticket is likely to change, with no chat model.
//
// Cheap signals are computed for every file from the index. The best files are then read, for the signals that need
// their text and for their functions.
package locate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strings"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	retrievalv1 "github.com/fathom/fathom/gen/fathom/retrieval/v1"
	"github.com/fathom/fathom/internal/pathspec"
	"github.com/fathom/fathom/services/retrieval/internal/corpus"
	"github.com/fathom/fathom/services/retrieval/internal/embed"
	"github.com/fathom/fathom/services/retrieval/internal/index"
	"github.com/fathom/fathom/services/retrieval/internal/search"
	"github.com/fathom/fathom/services/retrieval/internal/terms"
)

const (
	// shortlist is how many files are read, at the least.
	shortlist     = 40
	commitsUsed   = 30
	nearestChunks = 100
	// maxRelated bounds the tests and the docs of a reply.
	maxRelated = 5
)

// suspect is a file with its evidence.
type suspect struct {
	*corpus.File
	evidence
	repo   *index.Repo
	frames []frame
}

type locator struct {
	reader *index.Reader
	ticket *ticket
	// files is in the order of repository and path, and byRepo holds the same by File.ID.
	files     []*suspect
	byRepo    map[*index.Repo][]*suspect
	directory directory
	// called holds the names that the ticket's tests use, each with the test.
	called map[string]string
}

// Locate returns up to limit files, and as many functions.
func Locate(ctx context.Context, r *index.Reader, text string, limit int) (*retrievalv1.LocateResponse, error) {
	l := &locator{reader: r, ticket: parseTicket(text), byRepo: map[*index.Repo][]*suspect{}, called: map[string]string{}}
	for _, repo := range r.Repos {
		suspects := make([]suspect, len(repo.Files))
		for i := range suspects {
			suspects[i] = suspect{File: &repo.Files[i], repo: repo}
			l.files = append(l.files, &suspects[i])
		}
		l.byRepo[repo] = l.files[len(l.files)-len(suspects):]
	}
	l.directory = newDirectory(l.files)
	l.readText()
	l.readPlaces()
	l.readNames()
	l.readHistory(ctx)
	if err := l.readMeaning(ctx); err != nil {
		return nil, err
	}
	l.scaleSignals()
	tests := rank(slices.DeleteFunc(slices.Clone(l.files), func(s *suspect) bool { return s.Role != corpus.Test }), min(limit, maxRelated))
	if err := l.readTests(tests); err != nil {
		return nil, err
	}
	files := rank(l.files, max(shortlist, limit))
	functions, err := l.readFiles(ctx, files)
	if err != nil {
		return nil, err
	}
	files = rank(files, len(files))
	docs, err := search.Search(ctx, r, l.ticket.gist, &retrievalv1.Filter{Collection: catalogv1.Collection_COLLECTION_DOCS}, min(limit, maxRelated))
	if err != nil {
		return nil, err
	}
	reply := &retrievalv1.LocateResponse{
		Files: describe(files[:min(len(files), limit)]), Symbols: rankFunctions(files, functions, limit), Tests: describe(tests),
		Snapshots: r.Snapshots(), Notices: r.Notices,
	}
	reply.Docs, err = search.Hits(docs)
	return reply, err
}

// Gist is the part of a ticket that is searched for as a query.
func Gist(text string) string { return parseTicket(text).gist }

// rank returns the best of the files that anything points to.
func rank(files []*suspect, limit int) (best []*suspect) {
	w := fileWeights()
	for _, s := range files {
		if s.found() {
			s.weigh(w)
			best = append(best, s)
		}
	}
	slices.SortFunc(best, func(a, b *suspect) int {
		if a.score != b.score {
			return cmp.Compare(b.score, a.score)
		}
		return cmp.Or(strings.Compare(a.repo.Snapshot.GetRepo(), b.repo.Snapshot.GetRepo()), a.ID-b.ID)
	})
	return best[:min(len(best), limit)]
}

func describe(files []*suspect) (list []*retrievalv1.SuspectFile) {
	for _, s := range files {
		list = append(list, &retrievalv1.SuspectFile{Repo: s.repo.Snapshot.GetRepo(), Path: s.Path, Score: s.score, Reasons: s.reasons(fileWeights())})
	}
	return list
}

func (l *locator) readText() {
	for _, use := range []struct {
		signal signal
		field  corpus.Field
		query  []terms.Freq
		share  float64
	}{
		{titleText, corpus.Body, l.ticket.title, 1}, {ticketText, corpus.Body, l.ticket.full, 1},
		{pathWords, corpus.Path, l.ticket.title, 1}, {pathWords, corpus.Path, l.ticket.full, 0.5},
		{definedNames, corpus.Names, l.ticket.title, 1}, {definedNames, corpus.Names, l.ticket.full, 0.25},
	} {
		q := l.reader.Weigh(use.field, use.query)
		for repo, suspects := range l.byRepo {
			for id, score := range repo.Score(use.field, q) {
				suspects[id].values[use.signal] += use.share * score
			}
		}
	}
	for _, s := range l.files {
		const hugeFile = 50_000 // terms
		s.values[size], s.values[notSource] = min(math.Log1p(float64(s.Length()))/math.Log(hugeFile), 1), remoteness(s.File)
	}
}

// remoteness is how seldom a fix goes into a file of this kind.
func remoteness(f *corpus.File) float64 {
	switch f.Role {
	case corpus.Source:
		// A file of declarations has all the names of its implementation and none of its faults.
		if strings.HasSuffix(f.Path, ".d.ts") || strings.HasSuffix(f.Path, ".pyi") {
			return 0.2
		}
		return 0
	case corpus.Data:
		return 0.3
	case corpus.Test:
		// An ordinary name in a nested test folder may be a product's own testing tools.
		if top, _, _ := strings.Cut(f.Path, "/"); pathspec.IsTest(top + "/" + path.Base(f.Path)) {
			return 1
		}
	default:
	}
	return 0.5
}

// definers returns the tests, or else the other files, that define a name, unless they are too many to tell anything.
func (l *locator) definers(name string, tests bool) (files []*suspect) {
	term := terms.Defines(name)
	if !terms.IsCompound(name) && !strings.Contains(name, ".") {
		term = terms.DefinesExactly(name)
	}
	for repo, suspects := range l.byRepo {
		for f := range repo.Find(corpus.Names, term) {
			if tests == (f.Role == corpus.Test) {
				files = append(files, suspects[f.ID])
			}
		}
	}
	if len(files) > maxNamesakes {
		return nil
	}
	return files
}

func (l *locator) readNames() {
	// The order is fixed because a sum of floats depends on it.
	for _, name := range slices.Sorted(maps.Keys(l.ticket.names)) {
		for _, tests := range []bool{false, true} {
			files := l.definers(name, tests)
			for _, s := range files {
				s.add(quotedSymbol, l.ticket.names[name]/float64(len(files)), fmt.Sprintf("it defines %s, which the ticket names", name))
			}
		}
	}
}

// readHistory credits the files that commits with messages like the title touched.
func (l *locator) readHistory(ctx context.Context) {
	for _, repo := range l.reader.Repos {
		commits, err := l.reader.History(ctx, repo, l.ticket.title, commitsUsed)
		if err != nil {
			l.reader.Notify(catalogv1.NoticeKind_NOTICE_KIND_DEGRADED, repo.Snapshot.GetRepo(), "The commit history was not used: %v.", err)
		}
		for i, c := range commits {
			for _, f := range c.Files {
				credit := c.Score / math.Sqrt(float64(len(c.Files)*(i+2)))
				l.byRepo[repo][f.ID].add(history, credit, fmt.Sprintf("it was changed by the commit %q", c.Subject))
			}
		}
	}
}

// readMeaning credits each file with how far its nearest chunk stands out among the nearest.
func (l *locator) readMeaning(ctx context.Context) error {
	vector := l.reader.Embed(ctx, l.ticket.gist)
	isSource := func(f *corpus.File) bool { return f.Role == corpus.Source }
	cosines, floor := map[*suspect]float64{}, 1.0
	for _, repo := range l.reader.Repos {
		keys, err := l.reader.Dense(ctx, repo, vector, repo.Select(nearestChunks, isSource, corpus.UsualPriors()))
		if err != nil {
			return err
		}
		vectors, err := l.reader.Vectors(ctx, repo, keys)
		if err != nil {
			return err
		}
		for i, key := range keys {
			for f := range repo.Chunks(key) {
				s, cosine := l.byRepo[repo][f.ID], embed.Dot(vector, vectors[i])
				cosines[s], floor = max(cosines[s], cosine), min(floor, cosine)
			}
		}
	}
	for s, cosine := range cosines {
		s.values[meaning] = cosine - max(floor, 0)
	}
	return nil
}

// scaleSignals measures source files against the best source file, and every other file against the best of all.
func (l *locator) scaleSignals() {
	var sources, others []*evidence
	for _, s := range l.files {
		if s.Role == corpus.Source {
			sources = append(sources, &s.evidence)
		} else {
			others = append(others, &s.evidence)
		}
	}
	all := slices.Concat(sources, others)
	for s, floor := range map[signal]float64{titleText: 4, ticketText: 4, pathWords: 3, definedNames: 3, quotedSymbol: 1, history: 2, meaning: 0} {
		scale(s, floor, all, others)
		scale(s, floor, sources, sources)
	}
}
