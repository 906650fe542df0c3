package corpus

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	"github.com/fathom/fathom/internal/text"
	"github.com/fathom/fathom/services/retrieval/internal/mapped"
	"github.com/fathom/fathom/services/retrieval/internal/postings"
	"github.com/fathom/fathom/services/retrieval/internal/segment"
	"github.com/fathom/fathom/services/retrieval/internal/terms"
)

const (
	// A commit that touches more files than this is a sweep, and says little about any of them.
	maxCommitFiles  = 30
	maxMessageBytes = 600
	maxSubjectBytes = 100
	// historiesKept covers the refs and the runs of a repository that are in use at once.
	historiesKept = 8
)

// HistoryFolder holds histories, which are made when a query first needs them.
const HistoryFolder = "history"

// The sections of a history.
const (
	sectionCommits = iota
	sectionSubjects
	sectionTouched
	sectionMessages
)

type commitRecord struct {
	subject, touched span
	length           uint32
}

// HistoryBuilder collects commits, newest first. The zero value is ready.
type HistoryBuilder struct {
	commits  []commitRecord
	subjects []byte
	touched  []uint64
	messages [][]terms.Freq
}

// Add takes one commit.
func (b *HistoryBuilder) Add(c *catalogv1.Commit) {
	if n := len(c.GetPaths()); n == 0 || n > maxCommitFiles {
		return
	}
	list := terms.Of(text.Head(c.GetMessage(), maxMessageBytes))
	r := commitRecord{subject: span{from: uint32(len(b.subjects))}, touched: span{from: uint32(len(b.touched))}, length: uint32(len(list))}
	subject, _, _ := strings.Cut(c.GetMessage(), "\n")
	b.subjects = append(b.subjects, text.Head(subject, maxSubjectBytes)...)
	for _, p := range c.GetPaths() {
		b.touched = append(b.touched, segment.Hash(p))
	}
	r.subject.to, r.touched.to = uint32(len(b.subjects)), uint32(len(b.touched))
	b.commits, b.messages = append(b.commits, r), append(b.messages, terms.Count(list))
}

func (r Repo) historyPath(commit string) string { return filepath.Join(r.Dir, HistoryFolder, commit) }

// WriteHistory stores the history up to commit, and deletes the oldest others.
func (r Repo) WriteHistory(commit string, b *HistoryBuilder) error {
	entries, _ := os.ReadDir(r.historyPath(""))
	newestFirst(entries)
	var err error
	for _, e := range entries[min(len(entries), historiesKept-1):] {
		err = errors.Join(err, os.RemoveAll(r.historyPath(e.Name())))
	}
	sections := append([][]byte{sectionCommits: mapped.Bytes(b.commits), sectionSubjects: b.subjects, sectionTouched: mapped.Bytes(b.touched)},
		postings.Encode(len(b.messages), func(i int) []terms.Freq { return b.messages[i] })...)
	return errors.Join(err, mapped.Write(r.historyPath(commit), Version, sections...))
}

// Commit is a past commit whose message matches a query.
type Commit struct {
	Subject string
	Score   float64
	// Files are those that it touched and that the view still has.
	Files []*File
}

// SearchHistory returns the best commits up to commit by BM25, the newer first among equals.
// It returns mapped.ErrDamaged if that history is not stored.
func (r Repo) SearchHistory(commit string, v *View, query []terms.Freq, limit int) (found []Commit, err error) {
	f, err := r.Pool.Open(r.historyPath(commit), Version)
	if err != nil {
		return nil, err
	}
	defer f.Release()
	err = mapped.Guard(func() error {
		commits, touched := mapped.Array[commitRecord](f, sectionCommits), mapped.Array[uint64](f, sectionTouched)
		scores := scoreCommits(commits, postings.Read(f, sectionMessages), query)
		var order []int
		for i, score := range scores {
			if score > 0 {
				order = append(order, i)
			}
		}
		slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), a-b) })
		for _, i := range order[:min(len(order), limit)] {
			c := commits[i]
			match := Commit{Subject: string(f.Range(sectionSubjects, int(c.subject.from), int(c.subject.to))), Score: scores[i]}
			for _, hash := range touched[c.touched.from:c.touched.to] {
				if file := v.byHash(hash); file != nil {
					match.Files = append(match.Files, file)
				}
			}
			found = append(found, match)
		}
		return nil
	})
	return found, err
}

func scoreCommits(commits []commitRecord, messages postings.Index, query []terms.Freq) []float64 {
	var length float64
	for _, c := range commits {
		length += float64(c.length)
	}
	q := weigh(query, len(commits), length, func(t terms.Term) (with int) {
		for range messages.Find(t) {
			with++
		}
		return with
	})
	scores := make([]float64, len(commits))
	for _, t := range q.Terms {
		for i, count := range messages.Find(t.Term) {
			scores[i] += t.Weight * terms.Saturate(count, commits[i].length, q.MeanLength)
		}
	}
	return scores
}
