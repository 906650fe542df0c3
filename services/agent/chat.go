package agent

import (
	"context"

	"github.com/fathom/fathom/internal/retry"
	"github.com/fathom/fathom/services/agent/internal/model"
)

// chat is a model call outside any run, for a caller who is waiting.
func chat(ctx context.Context, client *model.Client, request model.Request) (reply model.Reply, err error) {
	const tries = 3
	err = retry.Do(ctx, tries, retry.FirstWait, func() (err error) {
		reply, err = client.Chat(ctx, request)
		return err
	})
	return reply, err
}
