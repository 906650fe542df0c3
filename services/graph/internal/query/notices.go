package query

import (
	"context"
	"fmt"
	"slices"
	"strings"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	"github.com/fathom/fathom/services/graph/internal/store"
)

const (
	maxExamples = 5
	// maxNamesakes bounds the names for which unresolved references are looked up.
	maxNamesakes = 500
)

// report collects what a reply must say about its own limits.
type report struct{ notices []*catalogv1.Notice }

func (r *report) add(kind catalogv1.NoticeKind, repo, format string, args ...any) {
	r.notices = append(r.notices, &catalogv1.Notice{Kind: kind, Repo: repo, Message: fmt.Sprintf(format, args...)})
}

func notices(ctx context.Context, target string, walks []*walk, empty, cut bool) ([]*catalogv1.Notice, error) {
	r := &report{}
	r.ambiguity(target, walks)
	if cut {
		r.add(catalogv1.NoticeKind_NOTICE_KIND_TRUNCATED, "", "Only the nearest %d edges are listed; use a narrower target or a lower depth.", maxEdges)
	}
	for _, w := range walks[:min(len(walks), maxTargets)] {
		for _, warning := range w.Summary.Warnings {
			r.add(catalogv1.NoticeKind_NOTICE_KIND_DEGRADED, w.Repo, "%s", warning)
		}
		if err := r.caveats(ctx, w); err != nil {
			return nil, err
		}
		if err := r.unresolved(ctx, w, empty); err != nil {
			return nil, err
		}
		if err := r.uses(ctx, w, empty); err != nil {
			return nil, err
		}
	}
	return r.notices, nil
}

func (r *report) ambiguity(target string, walks []*walk) {
	var labels []string
	for _, w := range walks {
		for _, n := range w.targets {
			if len(walks) > 1 {
				labels = append(labels, w.Repo+": "+label(n))
			} else if !strings.HasPrefix(n.Path, strings.Trim(target, "./")+"/") { // A folder's files are no surprise.
				labels = append(labels, label(n))
			}
		}
	}
	if len(labels) > 1 {
		r.add(catalogv1.NoticeKind_NOTICE_KIND_UNRESOLVED, "", "%q is ambiguous, and the answer covers all %d matches: %s.",
			target, len(labels), examples(labels, len(labels)))
	}
}

func (r *report) caveats(ctx context.Context, w *walk) error {
	files, err := w.files(ctx, w.targets[:min(len(w.targets), maxTargets)])
	files = filter(files, func(n store.Node) bool { return n.Caveat != "" })
	for _, file := range files[:min(len(files), maxExamples)] {
		r.add(catalogv1.NoticeKind_NOTICE_KIND_SKIPPED, w.Repo, "Edges of %s may be missing: %s.", file.Path, file.Caveat)
	}
	return err
}

// unresolved tells of the references that might have been edges of the answer.
func (r *report) unresolved(ctx context.Context, w *walk, empty bool) (err error) {
	edges, format := w.dangling, "Unresolved references that are not listed: %d (%s)."
	if w.direction == store.In && !w.ofFiles {
		format = "Unresolved references by the same name, which may also lead here: %d (%s)."
		if edges, err = w.namesakes(ctx); err != nil {
			return err
		}
	}
	if len(edges) == 0 {
		if empty && w.Summary.Unresolved > 0 {
			r.add(catalogv1.NoticeKind_NOTICE_KIND_UNRESOLVED, w.Repo, "Unresolved references in the repository, which the graph cannot follow: %d.", w.Summary.Unresolved)
		}
		return nil
	}
	places, err := w.places(ctx, edges)
	r.add(catalogv1.NoticeKind_NOTICE_KIND_UNRESOLVED, w.Repo, format, len(edges), places)
	return err
}

// uses explains a function that has no callers because it is passed around instead.
func (r *report) uses(ctx context.Context, w *walk, empty bool) error {
	if !empty || w.direction != store.In || w.ofFiles || w.kinds[0] != store.Calls {
		return nil
	}
	edges, err := w.Edges(ctx, ids(w.targets), store.In, []store.Kind{store.Uses}, maxEdges)
	if err != nil || len(edges) == 0 {
		return err
	}
	places, err := w.places(ctx, edges)
	r.add(catalogv1.NoticeKind_NOTICE_KIND_UNRESOLVED, w.Repo, "Uses that are not calls, which impact lists: %d (%s).", len(edges), places)
	return err
}

// namesakes returns the unresolved references that have the name of one of the walk's starts.
func (w *walk) namesakes(ctx context.Context) ([]store.Edge, error) {
	var found []store.Node
	asked := map[string]bool{}
	for _, start := range w.starts {
		name := store.LastName(start.Name)
		if name == "" || asked[name] || len(asked) >= maxNamesakes {
			continue
		}
		asked[name] = true
		named, err := w.Named(ctx, store.ShortName(name))
		if err != nil {
			return nil, err
		}
		found = append(found, filter(named, func(n store.Node) bool { return n.Role == store.Unresolved && store.LastName(n.Name) == name })...)
	}
	kinds := slices.DeleteFunc(slices.Clone(w.kinds), func(k store.Kind) bool { return k == store.Imports })
	return w.Edges(ctx, ids(found), store.In, kinds, maxMembers)
}

// places names where the first few edges are made.
func (g *Graph) places(ctx context.Context, edges []store.Edge) (string, error) {
	var places []string
	for _, e := range edges[:min(len(edges), maxExamples)] {
		ends, err := g.Nodes(ctx, []store.ID{e.From, e.To})
		if err != nil {
			return "", err
		}
		places = append(places, fmt.Sprintf("%s at %s:%d", ends[1].Name, ends[0].Path, e.Line))
	}
	return examples(places, len(edges)), nil
}

func examples(items []string, total int) string {
	list := strings.Join(items[:min(len(items), maxExamples)], ", ")
	if total > maxExamples {
		list += fmt.Sprintf(" and %d more", total-maxExamples)
	}
	return list
}
