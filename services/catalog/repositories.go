package catalog

import (
	"cmp"
	"context"
	"encoding/base64"
	"strings"
	"time"

	catalogv1 "github.com/fathom/fathom/gen/fathom/catalog/v1"
	"github.com/fathom/fathom/internal/fault"
	"github.com/fathom/fathom/services/catalog/internal/store"
)

// ListRepositories implements CatalogService.
func (s *Service) ListRepositories(ctx context.Context, req *catalogv1.ListRepositoriesRequest) (*catalogv1.ListRepositoriesResponse, error) {
	last, err := readToken(req.GetPageToken(), 1)
	if err != nil {
		return nil, err
	}
	size := int(cmp.Or(req.GetPageSize(), 100))
	repos, err := s.visible(ctx, store.After(req.GetListing(), last[0], size+1))
	if err != nil {
		return nil, err
	}
	reply := &catalogv1.ListRepositoriesResponse{Repositories: repos}
	if len(repos) > size {
		reply.Repositories, reply.NextPageToken = repos[:size], pageToken(repos[size-1].GetName())
	}
	return reply, s.addReaders(ctx, reply.GetRepositories()...)
}

// GetRepository implements CatalogService.
func (s *Service) GetRepository(ctx context.Context, req *catalogv1.GetRepositoryRequest) (*catalogv1.GetRepositoryResponse, error) {
	repos, err := s.byName(ctx, req.GetName())
	if err != nil {
		return nil, err
	}
	return &catalogv1.GetRepositoryResponse{Repository: repos[0]}, s.addReaders(ctx, repos[0])
}

// Pin implements CatalogService.
func (s *Service) Pin(ctx context.Context, req *catalogv1.PinRequest) (*catalogv1.PinResponse, error) {
	repo, err := s.byID(ctx, req.GetRepoId())
	if err != nil {
		return nil, err
	}
	return &catalogv1.PinResponse{}, s.rows.Pin(ctx, repo.GetId(), req.GetSnapshotId(), req.GetHolder())
}

// Unpin implements CatalogService. The pins of a removed repository went with it, so that is no error.
func (s *Service) Unpin(ctx context.Context, req *catalogv1.UnpinRequest) (*catalogv1.UnpinResponse, error) {
	repos, err := s.visible(ctx, store.WithID(req.GetRepoId()))
	if err == nil && len(repos) > 0 {
		err = s.rows.Unpin(ctx, repos[0].GetId(), req.GetHolder(), time.Now())
	}
	return &catalogv1.UnpinResponse{}, err
}

func pageToken(fields ...string) string {
	return base64.RawURLEncoding.EncodeToString([]byte(strings.Join(fields, "\x00") + "\x00"))
}

// readToken returns the n fields of a page token, which are empty for the first page.
func readToken(token string, n int) ([]string, error) {
	if token == "" {
		return make([]string, n), nil
	}
	data, err := base64.RawURLEncoding.DecodeString(token)
	fields := strings.Split(string(data), "\x00")
	if err != nil || len(fields) != n+1 || fields[n] != "" {
		return nil, fault.Invalid("page_token is not one that this call returned")
	}
	return fields[:n], nil
}
